#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include <wharf/device/scheduler.hpp>

namespace wharf::pool_detail {

struct queued_task {
  task_id id;
  double cost;
  std::uint64_t arrival;
};

/// Gives a device the first task that it can run. There is a `Queue` for each set of kinds, so that
/// no device searches past the tasks of another. `Later` orders the heads of two queues.
template <class Queue, class Later>
class ordered_scheduler {
 public:
  static void add_device(device_id) {}
  void push(const ready_task& task) { of(task.kinds).push({task.id, task.cost, arrivals_++}); }

  std::optional<task_id> next(device_id device, const device_view& devices) {
    return pop(earlier(of(devices.kind(device)), of(device_kind::any)));
  }

  /// For devices that are all of one kind.
  std::optional<task_id> next(device_id) {
    return pop(earlier(earlier(queues_[0], queues_[1]), queues_[2]));
  }

 private:
  Queue& of(device_kind kinds) { return queues_[static_cast<std::size_t>(kinds) - 1]; }

  static const queued_task& head(const Queue& queue) {
    if constexpr (requires { queue.top(); })
      return queue.top();
    else
      return queue.front();
  }

  static Queue& earlier(Queue& a, Queue& b) {
    return a.empty() || (!b.empty() && Later{}(head(a), head(b))) ? b : a;
  }

  static std::optional<task_id> pop(Queue& queue) {
    if (queue.empty()) return std::nullopt;
    const task_id id = head(queue).id;
    queue.pop();
    return id;
  }

  std::array<Queue, 3> queues_;
  std::uint64_t arrivals_ = 0;
};

}  // namespace wharf::pool_detail
