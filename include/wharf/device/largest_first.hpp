#pragma once

#include <queue>
#include <vector>

#include <wharf/device/detail/ordered_scheduler.hpp>
#include <wharf/device/scheduler.hpp>

namespace wharf {

namespace pool_detail {
struct cheaper {
  bool operator()(const queued_task& a, const queued_task& b) const {
    return a.cost != b.cost ? a.cost < b.cost : a.arrival > b.arrival;
  }
};
using cost_heap = std::priority_queue<queued_task, std::vector<queued_task>, cheaper>;
}  // namespace pool_detail

/// Gives the costliest ready task, and the oldest among equals, to whichever device asks first.
class largest_first
    : public pool_detail::ordered_scheduler<pool_detail::cost_heap, pool_detail::cheaper> {};

static_assert(Scheduler<largest_first>);

}  // namespace wharf
