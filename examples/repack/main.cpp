// wharf-repack: h5repack's command line on the repack pipeline.

#include <algorithm>
#include <cstdlib>
#include <exception>
#include <string_view>

#include <hdf5.h>

#include <wharf/parcel/endpoints/inproc.hpp>
#include <wharf/parcel/parcelport.hpp>

#ifdef WHARF_HAS_MPI
#include <wharf/parcel/endpoints/mpi.hpp>
#endif

#include "display.hpp"
#include "run.hpp"
#include "signals.hpp"

namespace {

int run_on_mpi([[maybe_unused]] int argc, [[maybe_unused]] char** argv) {
#ifdef WHARF_HAS_MPI
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  command::clean_up_on_signals();  // MPI has set handlers of its own.
  int status = 1;
  {
    wharf::parcelport<wharf::mpi_endpoint> port;
    status = command::run_launched(port, argc, argv);
  }
  MPI_Finalize();
  return status;
#else
  wharf::fail("the launcher started several tasks, but this wharf-repack was built without MPI");
#endif
}

}  // namespace

int main(int argc, char** argv) {
  try {
    H5dont_atexit();
    const bool alone =
        std::ranges::find(argv, argv + argc, std::string_view("--no-mpi")) != argv + argc;
    if (!alone && command::has_peers()) return run_on_mpi(argc, argv);
    command::clean_up_on_signals();
    wharf::parcelport<wharf::inproc_endpoint> port;
    // Every file is closed and synced by then. Unloading fifty libraries would take longer than
    // repacking a small file.
    std::_Exit(command::run(port, argc, argv));
  } catch (const std::exception& cause) {
    command::say(cause.what());
    return 1;
  }
}
