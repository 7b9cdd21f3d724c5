#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include <wharf/device/detail/outcome.hpp>
#include <wharf/device/task.hpp>

namespace wharf::pool_detail {

/// For a lock that is held for nanoseconds. It costs half of what a mutex does.
class spin_lock {
 public:
  void lock() {
    while (held_.exchange(true, std::memory_order_acquire)) {
      for (int tries = 0; held_.load(std::memory_order_relaxed); ++tries)
        if (tries > 2000) std::this_thread::sleep_for(std::chrono::microseconds(10));
    }
  }
  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> held_ = false;
};

/// Takes plain host tasks while every host thread is busy, so that a thread which submits many
/// shares no cache lines with those that run them. The next thread to ask for work admits them.
class alignas(128) inbox {
 public:
  struct letter {
    std::function<void()> host;
    double cost;
    outcome* result;
  };

  explicit inbox(const void* pool) : outcomes_(pool) {}

  /// Thread-safe. Null, with `work` unchanged, if the task must go straight to the pool.
  std::shared_ptr<outcome> try_post(task& work) {
    if (!is_plain(work)) return nullptr;
    const std::scoped_lock lock(mutex_);
    if (!open_) return nullptr;
    std::shared_ptr<outcome> result = outcomes_.make();
    letter& posted = posted_.emplace_back();
    posted.host.swap(work.host);
    posted.cost = work.cost;
    posted.result = result.get();
    return result;
  }

  // The rest need the pool's lock.

  /// Passes on the oldest letters: `most` of them, or all that were posted before the call.
  template <class Admit>
  void deliver(std::size_t most, Admit admit) {
    for (bool collected = false; most > 0;) {
      if (taken_ < collected_.size()) {
        admit(collected_[taken_++]);
        --most;
        continue;
      }
      if (!may_hold_more_ || std::exchange(collected, true)) return;
      collected_.clear();
      taken_ = 0;
      const std::scoped_lock lock(mutex_);
      std::swap(posted_, collected_);
      may_hold_more_ = open_;
    }
  }

  std::size_t undelivered() const { return collected_.size() - taken_; }

  /// Letters that were posted before it closed must still be delivered.
  void set_open(bool open) {
    if (open == is_open_) return;
    const std::scoped_lock lock(mutex_);
    open_ = is_open_ = open;
    may_hold_more_ = open || !posted_.empty();
  }

 private:
  static bool is_plain(const task& work) {
    return !work.kernel && work.data.empty() && !work.callback && work.name.empty() &&
           work.family == 0 && !work.device && work.where == placement::one_device &&
           !work.sync_before && !work.sync_after;
  }

  spin_lock mutex_;
  bool open_ = false;
  std::vector<letter> posted_;
  outcome_source outcomes_;

  alignas(128) std::vector<letter> collected_;
  std::size_t taken_ = 0;
  bool is_open_ = false;
  bool may_hold_more_ = false;
};

}  // namespace wharf::pool_detail
