#pragma once

#include <optional>
#include <queue>
#include <vector>

#include <wharf/device/detail/queues_by_kind.hpp>
#include <wharf/device/scheduler.hpp>

namespace wharf {

/// Gives the costliest ready task, and the oldest among equals, to whichever device asks first.
class largest_first {
 public:
  static void add_device(device_id) {}
  void push(const ready_task& task) { ready_.push(task); }
  std::optional<task_id> next(device_id device, const device_view& devices) {
    return ready_.pop(devices.kind(device));
  }

 private:
  struct cheaper {
    bool operator()(const pool_detail::queued_task& a, const pool_detail::queued_task& b) const {
      return a.cost != b.cost ? a.cost < b.cost : a.arrival > b.arrival;
    }
  };
  using heap =
      std::priority_queue<pool_detail::queued_task, std::vector<pool_detail::queued_task>, cheaper>;
  pool_detail::queues_by_kind<heap, cheaper> ready_;
};

static_assert(Scheduler<largest_first>);

}  // namespace wharf
