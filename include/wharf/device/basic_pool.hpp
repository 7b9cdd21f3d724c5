#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <exception>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include <wharf/core/error.hpp>
#include <wharf/device/scheduler.hpp>
#include <wharf/device/task.hpp>

namespace wharf {

/// The part of a device pool that depends on neither its scheduler nor its back ends: take one by
/// reference to accept any pool. Thread-safe.
class basic_pool {
 public:
  basic_pool(const basic_pool&) = delete;
  basic_pool& operator=(const basic_pool&) = delete;

  /// The task starts as soon as the scheduler gives it to a device.
  void submit(task work) {
    if (!work.host) fail("a task needs a body");
    const std::scoped_lock lock(mutex_);
    if (free_ids_.empty()) {
      free_ids_.push_back(tasks_.size());
      tasks_.emplace_back();
    }
    const task_id id = free_ids_.back();
    free_ids_.pop_back();
    tasks_[id] = std::move(work);
    ++unfinished_;
    ++waiting_;
    push({id, tasks_[id].cost});
    feed_idle_devices();
  }

  /// Waits until no task is left, then throws the first exception that one has thrown since the
  /// last call. A task must not call it.
  void finish() {
    std::unique_lock lock(mutex_);
    all_finished_.wait(lock, [&] { return unfinished_ == 0; });
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

  std::size_t device_count() const {
    const std::scoped_lock lock(mutex_);
    return devices_.size();
  }

  /// For back ends: adds a device, which must then call `take` until that returns nothing.
  device_id add_device() {
    const std::scoped_lock lock(mutex_);
    devices_.emplace_back();
    announce(devices_.size() - 1);
    return devices_.size() - 1;
  }

  /// For back ends: sleeps until there is a task for `device`, or the pool has closed.
  std::optional<task> take(device_id device) {
    std::unique_lock lock(mutex_);
    device_state& state = devices_[device];
    if (!assign(device)) idle_.push_back(device);
    feed_idle_devices();
    state.assigned.wait(lock, [&] { return state.next || closed_; });
    return std::exchange(state.next, std::nullopt);
  }

  /// For back ends: reports the end of a task from `take`, and what it threw, if anything.
  void complete(std::exception_ptr failure) {
    const std::scoped_lock lock(mutex_);
    if (!failure_) failure_ = std::move(failure);
    if (--unfinished_ == 0) all_finished_.notify_all();
  }

  /// For back ends: lets the tasks finish, then makes `take` return nothing.
  void close() noexcept {
    std::unique_lock lock(mutex_);
    all_finished_.wait(lock, [&] { return unfinished_ == 0; });
    closed_ = true;
    for (device_state& device : devices_) device.assigned.notify_one();
  }

 protected:
  basic_pool() = default;
  ~basic_pool() = default;

 private:
  virtual void announce(device_id device) = 0;
  virtual void push(ready_task task) = 0;
  virtual std::optional<task_id> next(device_id device) = 0;

  struct device_state {
    std::condition_variable assigned;
    std::optional<task> next;
  };

  bool assign(device_id device) {
    const std::optional<task_id> id = waiting_ > 0 ? next(device) : std::nullopt;
    if (!id) return false;
    devices_[device].next = std::exchange(tasks_[*id], {});
    free_ids_.push_back(*id);
    --waiting_;
    return true;
  }

  /// The device that fell idle last is asked first: its caches are the warmest.
  void feed_idle_devices() {
    for (std::size_t place = idle_.size(); place-- > 0 && waiting_ > 0;) {
      if (!assign(idle_[place])) continue;
      devices_[idle_[place]].assigned.notify_one();
      idle_.erase(idle_.begin() + static_cast<std::ptrdiff_t>(place));
    }
  }

  mutable std::mutex mutex_;
  std::condition_variable all_finished_;
  std::deque<device_state> devices_;
  std::vector<device_id> idle_;
  std::vector<task> tasks_;
  std::vector<task_id> free_ids_;
  std::size_t waiting_ = 0;  // Tasks that the scheduler holds.
  std::size_t unfinished_ = 0;
  std::exception_ptr failure_;
  bool closed_ = false;
};

}  // namespace wharf
