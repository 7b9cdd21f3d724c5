// Included by engine.hpp, or compiled as a source file.

#include <wharf/device/device_pool.hpp>
#include <wharf/device/greedy.hpp>
#include <wharf/device/host_backend.hpp>
#include <wharf/parcel/endpoints/inproc.hpp>
#include <wharf/parcel/parcelport.hpp>
#include <wharf/repack/partitioners/size_balanced.hpp>
#include <wharf/repack/session.hpp>

#ifdef WHARF_SEPARATE_ENGINE
#include <wharf/repack/engine.hpp>
#endif

namespace wharf {

WHARF_ENGINE_LINKAGE repack_report detail::run_session(basic_port& port, basic_pool& pool,
                                                       const std::filesystem::path& in,
                                                       const std::filesystem::path& out,
                                                       const repack_options& options,
                                                       const unit_dealer& deal) {
  return session(port, pool, in, out, options).run(deal);
}

WHARF_ENGINE_LINKAGE repack_report repack(const std::filesystem::path& in,
                                          const std::filesystem::path& out,
                                          const repack_options& options) {
  parcelport<inproc_endpoint> port;
  device_pool<greedy, host_backend> pool{host_backend(options.threads)};
  size_balanced partitioner;
  return detail::run_session(port, pool, in, out, options, detail::dealer_of(partitioner, port));
}

}  // namespace wharf
