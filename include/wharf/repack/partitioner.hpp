#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include <wharf/parcel/basic_port.hpp>

namespace wharf {

using unit_id = std::size_t;

/// A batch of small datasets, one dataset, or a hyperslab of a large one.
struct work_unit {
  std::uint64_t bytes = 0;
};

/// The same on every rank, in the order in which the datasets are created. A unit's id is its
/// place.
using work_list = std::span<const work_unit>;

/// Hands this rank its next unit of work, or nothing once no work is left for it. Over all ranks,
/// every unit is handed out exactly once. `start` is collective and begins afresh; its arguments
/// outlive the calls of `next`. Both run on the port's thread, and may communicate.
/// Models: round_robin, size_balanced, work_stealing.
template <class P>
concept ObjectPartitioner = requires(P& partitioner, work_list units, basic_port& port) {
  partitioner.start(units, port);
  { partitioner.next() } -> std::same_as<std::optional<unit_id>>;
};

namespace detail {

using unit_source = std::function<std::optional<unit_id>()>;

/// A partitioner without its type: given the units, it returns this rank's.
using unit_dealer = std::function<unit_source(work_list)>;

unit_dealer dealer_of(ObjectPartitioner auto& partitioner, basic_port& port) {
  return [&](work_list units) -> unit_source {
    partitioner.start(units, port);
    return [&] { return partitioner.next(); };
  };
}

}  // namespace detail
}  // namespace wharf
