#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <wharf/device/array_use.hpp>
#include <wharf/device/scheduler.hpp>

namespace wharf {

struct task;

/// What a task does on an OpenCL device. `program::task` makes one.
class device_body {
 public:
  virtual ~device_body() = default;

  /// The part of `whole` that runs `count` of its `layers`, from `first`.
  virtual task piece(const task& whole, std::size_t first, std::size_t count) const = 0;

  std::string name;
  std::size_t family = 0;
  std::size_t arrays = 0;  ///< How many entries of the task's `data` it refers to.
  std::size_t layers = 0;  ///< Work-groups along the last axis; 0 if it cannot be split.
};

struct completion {
  device_id device = 0;
  std::exception_ptr failure;  ///< Null if the task succeeded.
};

enum class placement : std::uint8_t {
  one_device,
  broadcast,  ///< Whole, on every device that can run it.
  split,      ///< Its range is shared among the OpenCL devices by their speed.
};

/// A piece of work, with a body for host threads, for OpenCL devices, or for either. It is a value:
/// a pool runs a copy. Its arrays are shared, and read when it runs.
struct task {
  /// Runs on a host thread. It may submit tasks, and must not wait for any.
  std::function<void()> host = {};
  /// Its size beside the others of its family, in any one unit.
  double cost = 1;
  /// The arrays that it touches. These order it among the other tasks.
  std::vector<array_use> data = {};
  std::shared_ptr<const device_body> kernel = {};
  /// Runs once, on a thread of the pool, when the task has succeeded or failed.
  std::function<void(const completion&)> callback = {};
  /// For the timeline.
  std::string name = {};
  /// Speeds are learned for each family. 0 groups by kernel, or else by the host body's type.
  std::size_t family = 0;
  /// Runs there, whatever the scheduler would choose.
  std::optional<device_id> device = {};
  placement where = placement::one_device;
  /// It and all later tasks start after all earlier ones have finished.
  bool sync_before = false;
  /// Later tasks start after it and all earlier ones have finished.
  bool sync_after = false;

  device_kind kinds() const {
    if (!kernel) return host ? device_kind::host : device_kind::none;
    return host && where != placement::split ? device_kind::any : device_kind::opencl;
  }
};

}  // namespace wharf
