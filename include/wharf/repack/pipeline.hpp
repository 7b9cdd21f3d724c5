#pragma once

#include <concepts>
#include <filesystem>
#include <utility>

#include <wharf/device.hpp>
#include <wharf/parcel/endpoints/inproc.hpp>
#include <wharf/parcel/parcelport.hpp>
#include <wharf/repack/options.hpp>
#include <wharf/repack/partitioners/size_balanced.hpp>
#include <wharf/repack/report.hpp>
#include <wharf/repack/session.hpp>

namespace wharf {

/// Repacks HDF5 files on the ranks of `port` and the devices of `pool`, which it borrows.
template <class Partitioner, std::derived_from<basic_port> Port, std::derived_from<basic_pool> Pool>
class repack_pipeline {
  // As a constraint, it would be lost among the candidates for deducing the class's arguments.
  static_assert(ObjectPartitioner<Partitioner>);

 public:
  repack_pipeline(Partitioner partitioner, Port& port, Pool& pool)
      : partitioner_(std::move(partitioner)), port_(port), pool_(pool) {}

  /// Collective, on the port's thread. `out` appears whole or not at all. An error on any rank is
  /// thrown on all of them, as `wharf::error`, and leaves the pipeline fit to run again.
  repack_report run(const std::filesystem::path& in, const std::filesystem::path& out,
                    const repack_options& options = {}) {
    return detail::session(port_, pool_, in, out, options)
        .run([&](work_list units) -> detail::unit_source {
          partitioner_.start(units, port_);
          return [&] { return partitioner_.next(); };
        });
  }

 private:
  Partitioner partitioner_;
  Port& port_;
  Pool& pool_;
};

/// Repacks `in` to `out` on the threads of this process.
inline repack_report repack(const std::filesystem::path& in, const std::filesystem::path& out,
                            const repack_options& options = {}) {
  parcelport<inproc_endpoint> port;
  device_pool<greedy, host_backend> pool{host_backend(options.threads)};
  return repack_pipeline(size_balanced(), port, pool).run(in, out, options);
}

}  // namespace wharf
