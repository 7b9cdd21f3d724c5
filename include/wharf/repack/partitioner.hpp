#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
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

}  // namespace wharf
