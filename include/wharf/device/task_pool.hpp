#pragma once

#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include <wharf/core/error.hpp>
#include <wharf/device/detail/validate.hpp>
#include <wharf/device/task.hpp>

namespace wharf {

/// A list of tasks, which a device pool can enqueue any number of times. Not thread-safe.
class task_pool {
 public:
  /// Tasks that run on one device.
  struct range {
    std::size_t begin = 0;
    std::size_t end = 0;
    bool serial = false;
    device_kind kinds = device_kind::any;
  };

  /// Throws, and changes nothing, if the task is malformed or does not suit the open range.
  void feed(task work) {
    pool_detail::validate(work);
    if (open_) {
      range& current = ranges_.back();
      if (work.where != placement::one_device || work.device)
        fail("a task in a range cannot be a broadcast, be split or name a device");
      if ((current.kinds & work.kinds()) == device_kind::none)
        fail("no device can run a range with both host-only and kernel-only tasks");
      current.kinds = current.kinds & work.kinds();
      ++current.end;
    }
    tasks_.push_back(std::move(work));
  }

  /// The tasks fed until `end_range` run on one device, which the scheduler chooses.
  void begin_same_device() { begin_range(false); }
  /// Likewise, and each starts after the one before has finished, and fails if that has failed.
  void begin_serial() { begin_range(true); }

  void end_range() {
    if (!open_) fail("end_range() without an open range");
    open_ = false;
    if (ranges_.back().begin == ranges_.back().end) ranges_.pop_back();
  }

  /// Steps through the tasks, to run them one by one; null after the last. `enqueue` ignores it.
  const task* next() { return position_ < tasks_.size() ? &tasks_[position_++] : nullptr; }
  /// Takes `next` back to the first task.
  void reset() { position_ = 0; }
  void clear() { *this = {}; }

  std::size_t size() const { return tasks_.size(); }
  std::span<const task> tasks() const { return tasks_; }
  std::span<const range> ranges() const {
    if (open_) fail("a range is still open: call end_range()");
    return ranges_;
  }

 private:
  void begin_range(bool serial) {
    if (open_) fail("ranges cannot overlap: the one from task {} is open", ranges_.back().begin);
    ranges_.push_back({tasks_.size(), tasks_.size(), serial});
    open_ = true;
  }

  std::vector<task> tasks_;
  std::vector<range> ranges_;
  std::size_t position_ = 0;
  bool open_ = false;
};

}  // namespace wharf
