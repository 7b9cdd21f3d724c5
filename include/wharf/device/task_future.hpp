#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <memory>
#include <utility>

#include <wharf/core/error.hpp>
#include <wharf/device/detail/host_access.hpp>

namespace wharf {

namespace pool_detail {

/// One that has not failed holds nothing but its atomic state, so it can be used again.
class outcome {
 public:
  explicit outcome(const void* pool) : pool_(pool) {}

  void restart() { state_.store(pending, std::memory_order_relaxed); }

  void set(const std::exception_ptr& failure) {
    if (failure) failure_ = failure;
    if (state_.exchange(failure ? failed : succeeded) == awaited) state_.notify_all();
  }

  bool ready() const { return state_ >= succeeded; }
  bool has_failed() const { return state_ == failed; }
  const std::exception_ptr& failure() const { return failure_; }

  void wait() {
    if (ready()) return;
    if (this_task.pool == pool_) fail("a task or callback cannot wait for a task of its own pool");
    int expected = pending;
    state_.compare_exchange_strong(expected, awaited);
    state_.wait(awaited);
  }

 private:
  static constexpr int pending = 0, awaited = 1, succeeded = 2, failed = 3;

  const void* const pool_;
  std::atomic<int> state_ = pending;
  std::exception_ptr failure_;
};

}  // namespace pool_detail

/// The end of one task, callback included. It may be copied, dropped, or kept beyond its pool.
class task_future {
 public:
  /// One that is ready.
  task_future() = default;
  explicit task_future(std::shared_ptr<pool_detail::outcome> state) : state_(std::move(state)) {}

  bool ready() const { return !state_ || state_->ready(); }

  void wait() const {
    if (state_) state_->wait();
  }

  /// Waits, then throws what the task, its callback or a task that it depended on threw.
  void get() const {
    wait();
    if (state_ && state_->has_failed()) std::rethrow_exception(state_->failure());
  }

 private:
  std::shared_ptr<pool_detail::outcome> state_;
};

}  // namespace wharf
