#pragma once

#include <deque>
#include <optional>

#include <wharf/device/scheduler.hpp>

namespace wharf {

/// Gives the oldest ready task to whichever device asks first.
class greedy {
 public:
  static void add_device(device_id) {}
  void push(ready_task task) { ready_.push_back(task.id); }

  std::optional<task_id> next(device_id) {
    if (ready_.empty()) return std::nullopt;
    const task_id oldest = ready_.front();
    ready_.pop_front();
    return oldest;
  }

 private:
  std::deque<task_id> ready_;
};

static_assert(Scheduler<greedy>);

}  // namespace wharf
