#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>

namespace wharf {

using device_id = std::size_t;
using task_id = std::size_t;

/// A kind of device, or the kinds that can run a task.
enum class device_kind : std::uint8_t { none = 0, host = 1, opencl = 2, any = 3 };

constexpr device_kind operator&(device_kind a, device_kind b) {
  return static_cast<device_kind>(static_cast<unsigned>(a) & static_cast<unsigned>(b));
}

/// What a scheduler sees of a task. An id is reused once its task has been handed out.
struct ready_task {
  task_id id = 0;
  double cost = 1;
  device_kind kinds = device_kind::any;
  /// The tasks of a family take time in proportion to their costs.
  std::size_t family = 0;

  bool runs_on(device_kind kind) const { return (kinds & kind) != device_kind::none; }
};

/// What the pool knows of its devices. Times are in seconds, and learned from finished tasks.
class device_view {
 public:
  virtual std::size_t count() const = 0;
  virtual device_kind kind(device_id device) const = 0;
  /// The time left of the work that the device has been given.
  virtual double busy_for(device_id device) const = 0;
  /// Nothing until the device has been timed on the family, and again when that was long ago.
  virtual std::optional<double> run_time(const ready_task& task, device_id device) const = 0;
  /// For the bytes that the task would move, given where its arrays are now.
  virtual double transfer_time(const ready_task& task, device_id device) const = 0;

 protected:
  ~device_view() = default;
};

namespace pool_detail {

template <class S>
concept SeesDevices = requires(S& scheduler, device_id device, const device_view& devices) {
  { scheduler.next(device, devices) } -> std::same_as<std::optional<task_id>>;
};

template <class S>
concept SeesTasksOnly = requires(S& scheduler, device_id device) {
  { scheduler.next(device) } -> std::same_as<std::optional<task_id>>;
};

}  // namespace pool_detail

/// Pairs ready tasks with devices. `add_device` announces devices 0, 1, 2 and so on, and `push` a
/// task that may start. `next(device, devices)`, or `next(device)`, is asked for a device with room
/// for work. It hands out each task once for each push, to a device that can run it, and may keep
/// one for another device, but not from all of them. Calls never overlap, and must not throw.
/// Models: greedy, largest_first, earliest_finish.
template <class S>
concept Scheduler = requires(S& scheduler, device_id device, ready_task task) {
  scheduler.add_device(device);
  scheduler.push(task);
} && (pool_detail::SeesDevices<S> || pool_detail::SeesTasksOnly<S>);

}  // namespace wharf
