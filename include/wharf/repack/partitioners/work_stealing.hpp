#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <numeric>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include <wharf/atomic/global_atomic.hpp>
#include <wharf/atomic/global_heap.hpp>
#include <wharf/atomic/strategies/compressed_pointer.hpp>
#include <wharf/atomic/strategies/remote_execution.hpp>
#include <wharf/repack/partitioners/size_balanced.hpp>

namespace wharf {

struct stealing_options {
  /// Starts each rank with a run of neighbouring units, in place of its `size_balanced` share.
  bool in_blocks = false;
  atomic_way way = atomic_way::automatic;
};

namespace detail {

/// Fills `order` with all shares, back to back, and returns where that of `port`'s rank starts and
/// ends.
inline std::pair<std::size_t, std::size_t> first_deal(work_list units, const basic_port& port,
                                                      bool in_blocks, std::vector<unit_id>& order) {
  const auto rank = static_cast<std::size_t>(port.rank());
  const auto ranks = static_cast<std::size_t>(port.size());
  order.clear();
  if (in_blocks) {
    order.resize(units.size());
    std::ranges::iota(order, unit_id{0});
    return {units.size() * rank / ranks, units.size() * (rank + 1) / ranks};
  }
  const auto shares = balanced_shares(units, port.size());
  std::pair<std::size_t, std::size_t> mine;
  for (std::size_t each = 0; each < ranks; ++each) {
    if (each == rank) mine = {order.size(), order.size() + shares[each].size()};
    order.insert(order.end(), shares[each].begin(), shares[each].end());
  }
  return mine;
}

}  // namespace detail

/// Each rank works from the front of a range of units. One that runs out takes the back half of the
/// longest range among up to 32 others, so it evens out what sizes do not show: data that is slow
/// to encode, and ranks that are slow. A range is a global atomic object; `Strategy` packs it.
/// Destroy it before its port, and after a barrier, such as the end of a repack.
template <AtomicStrategy Strategy = descriptor_table>
class work_stealing {
  /// Places in `order_`. As a member, it has no handlers compiled until the class is used.
  struct range {
    std::size_t first = 0;
    std::size_t end = 0;

    std::size_t size() const { return end - first; }
  };
  using variable = global_atomic_object<range, Strategy>;

 public:
  work_stealing() = default;
  explicit work_stealing(const stealing_options& options) : options_(options) {}

  void start(work_list units, basic_port& port) {
    std::tie(own_.first, own_.end) = detail::first_deal(units, port, options_.in_blocks, order_);
    stolen_ = 0;
    if (port.size() == 1) return heap_.reset();
    // Nothing is freed, so no pointer can come round again. A take makes one range, a theft two,
    // and every theft is followed by a take.
    auto heap = std::make_unique<global_heap>(
        port, heap_options{.capacity = mib + units.size() * 3 * 64, .way = options_.way});
    heap_ = std::move(heap);  // Only now has every rank done with the last.
    spare_ = nullptr;
    ranges_ = on_every_rank<variable>(*heap_, heap_->make<range>(own_));
  }

  std::optional<unit_id> next() {
    if (!heap_) return own_.size() > 0 ? std::optional(order_[own_.first++]) : std::nullopt;
    const variable& mine = ranges_[static_cast<std::size_t>(heap_->port().rank())];
    for (global_ptr<range> seen = mine.load();;) {
      const range left = heap_->read(seen);
      if (left.size() == 0) return steal(mine);
      if (replace(mine, seen, {left.first + 1, left.end})) return order_[left.first];
    }
  }

  /// The units that this rank has taken from others since `start`.
  std::size_t stolen() const { return stolen_; }

 private:
  static constexpr std::size_t most_victims = 32;

  /// On failure, `seen` becomes what the variable holds.
  bool replace(const variable& place, global_ptr<range>& seen, const range& next) {
    if (!spare_) spare_ = heap_->make<range>();
    *heap_->local(spare_) = next;
    if (!place.compare_exchange_strong(seen, spare_)) return false;
    spare_ = nullptr;
    return true;
  }

  std::optional<unit_id> steal(const variable& mine) {
    const std::size_t others = ranges_.size() - 1;
    const std::size_t count = std::min(others, most_victims);
    const auto victim = [&](std::size_t number) -> const variable& {
      const auto rank = static_cast<std::size_t>(heap_->port().rank());
      return ranges_[(rank + 1 + number * others / count) % ranges_.size()];
    };
    for (;;) {
      std::vector<future<std::pair<global_ptr<range>, range>>> looks;
      looks.reserve(count);
      for (std::size_t number = 0; number < count; ++number)
        looks.push_back(look_at(*heap_, victim(number)));
      std::size_t best = 0;
      std::pair<global_ptr<range>, range> longest;
      for (std::size_t number = 0; number < count; ++number) {
        const auto found = looks[number].get();
        if (found.second.size() > longest.second.size()) {
          best = number;
          longest = found;
        }
      }
      auto [seen, theirs] = longest;
      if (theirs.size() == 0) return std::nullopt;
      const std::size_t middle = theirs.first + theirs.size() / 2;
      if (!replace(victim(best), seen, {theirs.first, middle})) continue;
      stolen_ += theirs.end - middle;
      mine.store(heap_->make<range>(range{middle + 1, theirs.end}));  // Nobody robs an empty one.
      return order_[middle];
    }
  }

  static future<std::pair<global_ptr<range>, range>> look_at(const global_heap& heap,
                                                             variable place) {
    const global_ptr<range> seen = co_await place.load(async);
    const range left = co_await heap.read(seen, async);
    co_return std::pair(seen, left);
  }

  stealing_options options_;
  std::vector<unit_id> order_;
  range own_;  // Kept up only on a single rank.
  std::unique_ptr<global_heap> heap_;
  std::vector<variable> ranges_;
  global_ptr<range> spare_;
  std::size_t stolen_ = 0;
};

static_assert(ObjectPartitioner<work_stealing<>>);

}  // namespace wharf
