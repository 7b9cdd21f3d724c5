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

namespace detail {

/// Each rank's units under `size_balanced`, in list order.
inline std::vector<std::vector<unit_id>> balanced_shares(work_list units, rank_id ranks) {
  std::vector<unit_id> largest_first(units.size());
  std::ranges::iota(largest_first, unit_id{0});
  std::ranges::sort(largest_first, [&](unit_id a, unit_id b) {
    return std::pair(units[b].bytes, a) < std::pair(units[a].bytes, b);
  });
  std::vector<std::vector<unit_id>> shares(static_cast<std::size_t>(ranks));
  using load = std::pair<std::uint64_t, std::size_t>;
  std::priority_queue<load, std::vector<load>, std::greater<>> lightest;
  for (std::size_t rank = 0; rank < shares.size(); ++rank) lightest.emplace(0, rank);
  for (const unit_id unit : largest_first) {
    const auto [total, rank] = lightest.top();
    lightest.pop();
    lightest.emplace(total + units[unit].bytes, rank);
    shares[rank].push_back(unit);
  }
  for (std::vector<unit_id>& share : shares) std::ranges::sort(share);
  return shares;
}

}  // namespace detail

/// Deals the units, largest first, each to the rank with the fewest bytes so far. The heaviest
/// share is within a third of the best possible. A rank does its units in list order.
class size_balanced {
 public:
  void start(work_list units, const basic_port& port) {
    mine_ = std::move(
        detail::balanced_shares(units, port.size())[static_cast<std::size_t>(port.rank())]);
    next_ = 0;
  }

  std::optional<unit_id> next() {
    if (next_ == mine_.size()) return std::nullopt;
    return mine_[next_++];
  }

 private:
  std::vector<unit_id> mine_;
  std::size_t next_ = 0;
};

static_assert(ObjectPartitioner<size_balanced>);

}  // namespace wharf
