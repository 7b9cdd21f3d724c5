// wharf-repack-fabric: the same command over shared memory and libfabric. It is a program of its
// own because loading libfabric takes longer than many a repack.

#include <algorithm>
#include <cstdlib>
#include <exception>
#include <string_view>

#include <hdf5.h>

#include <wharf/core/text.hpp>
#include <wharf/fabric.hpp>
#include <wharf/parcel/mpi_bootstrap.hpp>

#include "display.hpp"
#include "run.hpp"
#include "signals.hpp"

namespace {

const char* setting(const char* name, const char* otherwise = "") {
  const char* const value = std::getenv(name);
  return value ? value : otherwise;
}

wharf::rank_id number(const char* name, const char* otherwise) {
  const auto value =
      wharf::detail::number_in<wharf::rank_id>(wharf::detail::trimmed(setting(name, otherwise)));
  if (!value) wharf::fail("{} must be a whole number, not '{}'", name, setting(name));
  return *value;
}

template <wharf::Bootstrap Bootstrap>
int run_on(const Bootstrap& job, int argc, char** argv) {
  wharf::parcelport<wharf::routed<wharf::shm_endpoint, wharf::fabric_rdm>> port(
      job, wharf::fabric_options{setting("WHARF_PROVIDER"), setting("WHARF_DOMAIN"),
                                 setting("WHARF_INTERFACE")});
  command::clean_up_on_signals();  // MPI and libfabric have set handlers of their own.
  return command::run_launched(port, argc, argv);
}

}  // namespace

int main(int argc, char** argv) try {
  H5dont_atexit();
  if (std::ranges::find(argv, argv + argc, std::string_view("--no-mpi")) != argv + argc)
    wharf::fail("--no-mpi is for wharf-repack: this program always shares its work");
  if (std::getenv("WHARF_SIZE") || !command::has_peers()) {
    const wharf::rank_id size = number("WHARF_SIZE", "1");
    return run_on(wharf::tcp_bootstrap{number("WHARF_RANK", size == 1 ? "0" : ""), size,
                                       setting("WHARF_ROOT", "127.0.0.1")},
                  argc, argv);
  }
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  const int status = run_on(wharf::mpi_bootstrap{}, argc, argv);
  MPI_Finalize();
  return status;
} catch (const std::exception& cause) {
  command::say(cause.what());
  return 1;
}
