#pragma once

#include <optional>

#include <wharf/device/scheduler.hpp>

namespace wharf::pool_detail {

/// A `Scheduler` without its type.
class any_scheduler {
 public:
  virtual void announce(device_id device) = 0;
  virtual void push(const ready_task& task) = 0;
  virtual std::optional<task_id> next(device_id device, const device_view& devices) = 0;

  bool sees_devices = false;
  bool rehearses = false;
  bool oldest_first = false;

 protected:
  ~any_scheduler() = default;
};

}  // namespace wharf::pool_detail
