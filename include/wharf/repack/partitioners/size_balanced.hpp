#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <numeric>
#include <optional>
#include <queue>
#include <utility>
#include <vector>

#include <wharf/repack/partitioner.hpp>

namespace wharf {

/// Deals the units, largest first, each to the rank with the fewest bytes so far. The heaviest
/// share is within a third of the best possible. A rank does its units in list order.
class size_balanced {
 public:
  void start(work_list units, const basic_port& port) {
    std::vector<unit_id> largest_first(units.size());
    std::iota(largest_first.begin(), largest_first.end(), unit_id{0});
    std::ranges::sort(largest_first, [&](unit_id a, unit_id b) {
      return std::pair(units[b].bytes, a) < std::pair(units[a].bytes, b);
    });
    using load = std::pair<std::uint64_t, rank_id>;
    std::priority_queue<load, std::vector<load>, std::greater<>> lightest;
    for (rank_id rank = 0; rank < port.size(); ++rank) lightest.emplace(0, rank);
    mine_.clear();
    for (const unit_id unit : largest_first) {
      const auto [total, rank] = lightest.top();
      lightest.pop();
      lightest.emplace(total + units[unit].bytes, rank);
      if (rank == port.rank()) mine_.push_back(unit);
    }
    std::ranges::sort(mine_, std::greater());
  }

  std::optional<unit_id> next() {
    if (mine_.empty()) return std::nullopt;
    const unit_id unit = mine_.back();
    mine_.pop_back();
    return unit;
  }

 private:
  std::vector<unit_id> mine_;  // The next one last.
};

static_assert(ObjectPartitioner<size_balanced>);

}  // namespace wharf
