#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include <wharf/device/detail/outcome.hpp>
#include <wharf/device/task.hpp>

namespace wharf::pool_detail {

/// For locks that are held for less time than it takes to sleep and be woken.
inline std::unique_lock<std::mutex> lock_briefly_spinning(std::mutex& mutex) {
  for (int tries = 0; tries < 1000; ++tries)
    if (mutex.try_lock()) return {mutex, std::adopt_lock};
  return std::unique_lock(mutex);
}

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
    const auto lock = lock_briefly_spinning(mutex_);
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
      const auto lock = lock_briefly_spinning(mutex_);
      std::swap(posted_, collected_);
      may_hold_more_ = open_;
    }
  }

  std::size_t undelivered() const { return collected_.size() - taken_; }

  /// Letters that were posted before it closed must still be delivered.
  void set_open(bool open) {
    if (open == is_open_) return;
    const auto lock = lock_briefly_spinning(mutex_);
    open_ = is_open_ = open;
    may_hold_more_ = open || !posted_.empty();
  }

 private:
  static bool is_plain(const task& work) {
    return !work.kernel && work.data.empty() && !work.callback && work.name.empty() &&
           work.family == 0 && !work.device && work.where == placement::one_device &&
           !work.sync_before && !work.sync_after;
  }

  std::mutex mutex_;
  bool open_ = false;
  std::vector<letter> posted_;
  outcome_source outcomes_;

  alignas(128) std::vector<letter> collected_;
  std::size_t taken_ = 0;
  bool is_open_ = false;
  bool may_hold_more_ = false;
};

}  // namespace wharf::pool_detail
