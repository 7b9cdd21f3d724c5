#pragma once

#include <queue>

#include <wharf/device/detail/ordered_scheduler.hpp>
#include <wharf/device/scheduler.hpp>

namespace wharf {

namespace pool_detail {
struct younger {
  bool operator()(const queued_task& a, const queued_task& b) const {
    return a.arrival > b.arrival;
  }
};
}  // namespace pool_detail

/// Gives the oldest ready task to whichever device asks first.
class greedy : public pool_detail::ordered_scheduler<std::queue<pool_detail::queued_task>,
                                                     pool_detail::younger> {
 public:
  /// Lets the pool put off pushing the later tasks of a long queue.
  static constexpr bool oldest_first = true;
};

static_assert(Scheduler<greedy>);

}  // namespace wharf
