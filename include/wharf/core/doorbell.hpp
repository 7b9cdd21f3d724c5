#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <utility>

namespace wharf {

/// Lets one thread sleep until another has something for it. A ring is never lost.
class doorbell {
 public:
  void ring() {
    const std::scoped_lock lock(mutex_);
    rung_ = true;
    changed_.notify_one();  // Under the lock: the sleeper may destroy the bell once it wakes.
  }

  /// Returns whether the bell has rung since the last wait.
  bool wait(std::chrono::microseconds limit) {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, limit, [&] { return rung_; });
    return std::exchange(rung_, false);
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  bool rung_ = false;
};

}  // namespace wharf
