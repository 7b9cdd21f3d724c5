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

/// A `Queue` for each set of kinds, so that no device searches past tasks that it cannot run.
/// `Later` orders the heads of two queues.
template <class Queue, class Later>
class queues_by_kind {
 public:
  void push(const ready_task& task) { of(task.kinds).push({task.id, task.cost, arrivals_++}); }

  std::optional<task_id> pop(device_kind kind) {
    Queue* queue = &of(kind);
    Queue& shared = of(device_kind::any);
    if (queue->empty() || (!shared.empty() && Later{}(head(*queue), head(shared)))) queue = &shared;
    if (queue->empty()) return std::nullopt;
    const task_id id = head(*queue).id;
    queue->pop();
    return id;
  }

 private:
  Queue& of(device_kind kinds) { return queues_[static_cast<std::size_t>(kinds) - 1]; }

  static const queued_task& head(const Queue& queue) {
    if constexpr (requires { queue.top(); })
      return queue.top();
    else
      return queue.front();
  }

  std::array<Queue, 3> queues_;
  std::uint64_t arrivals_ = 0;
};

}  // namespace wharf::pool_detail
