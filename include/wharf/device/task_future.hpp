#pragma once

#include <exception>
#include <memory>
#include <utility>

#include <wharf/device/detail/outcome.hpp>

namespace wharf {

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
