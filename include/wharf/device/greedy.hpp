#pragma once

#include <optional>
#include <queue>

#include <wharf/device/detail/queues_by_kind.hpp>
#include <wharf/device/scheduler.hpp>

namespace wharf {

/// Gives the oldest ready task to whichever device asks first.
class greedy {
 public:
  /// Lets the pool put off pushing the later tasks of a long queue.
  static constexpr bool oldest_first = true;

  static void add_device(device_id) {}
  void push(const ready_task& task) { ready_.push(task); }
  std::optional<task_id> next(device_id device, const device_view& devices) {
    return ready_.pop(devices.kind(device));
  }

 private:
  struct younger {
    bool operator()(const pool_detail::queued_task& a, const pool_detail::queued_task& b) const {
      return a.arrival > b.arrival;
    }
  };
  pool_detail::queues_by_kind<std::queue<pool_detail::queued_task>, younger> ready_;
};

static_assert(Scheduler<greedy>);

}  // namespace wharf
