#pragma once

#include <concepts>
#include <filesystem>
#include <utility>

#include <wharf/device.hpp>
#include <wharf/parcel/endpoints/inproc.hpp>
#include <wharf/parcel/parcelport.hpp>
#include <wharf/repack/engine.hpp>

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
    return detail::run_session(port_, pool_, in, out, options,
                               detail::dealer_of(partitioner_, port_));
  }

 private:
  Partitioner partitioner_;
  Port& port_;
  Pool& pool_;
};

}  // namespace wharf
