#pragma once

#include <concepts>
#include <cstddef>
#include <optional>

namespace wharf {

using device_id = std::size_t;
using task_id = std::size_t;

/// What a scheduler sees of a task. An id is reused once its task has been handed out.
struct ready_task {
  task_id id = 0;
  double cost = 1;
};

/// Pairs ready tasks with devices. `add_device` announces devices 0, 1, 2 and so on, and `push` a
/// task that may start. `next` is asked for a device that is idle; it hands out each task exactly
/// once, and may keep one for another device, but not from all of them. Calls never overlap.
/// Models: greedy.
template <class S>
concept Scheduler = requires(S& scheduler, device_id device, ready_task task) {
  scheduler.add_device(device);
  scheduler.push(task);
  { scheduler.next(device) } -> std::same_as<std::optional<task_id>>;
};

}  // namespace wharf
