#pragma once

#include <atomic>
#include <mutex>
#include <thread>

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace wharf::detail {

/// Tells apart the threads that are alive.
inline const void* this_thread() {
  static thread_local const char tag = 0;
  return &tag;
}

/// A mutex that one thread can come to hold without an atomic instruction, which would cost more
/// than the rest of a small parcel. Another thread ends that with a process-wide memory barrier.
class biased_mutex {
 public:
  class guard {
   public:
    explicit guard(biased_mutex& mutex) : mutex_(mutex), biased_(mutex.lock()) {}
    guard(const guard&) = delete;
    guard& operator=(const guard&) = delete;
    ~guard() { mutex_.unlock(biased_); }

    /// Runs `action` without the lock.
    template <class Action>
    void without(Action&& action) {
      struct relock {
        guard& owner;
        ~relock() { owner.biased_ = owner.mutex_.lock(); }
      };
      mutex_.unlock(biased_);
      const relock afterwards{*this};
      action();
    }

    /// Counts toward the bias, which goes to a thread that has voted often with no other between.
    void vote() {
      if (!biased_) [[unlikely]]
        mutex_.vote();
    }

   private:
    biased_mutex& mutex_;
    bool biased_;
  };

 private:
  static constexpr unsigned votes_needed = 4096;

  bool lock() {
    const void* const me = this_thread();
    if (favoured_.load(std::memory_order_relaxed) == me) [[likely]] {
      inside_.store(true, std::memory_order_relaxed);
      std::atomic_signal_fence(std::memory_order_seq_cst);
      if (favoured_.load(std::memory_order_acquire) == me) [[likely]]
        return true;
      inside_.store(false, std::memory_order_release);
    }
    lock_plainly();
    return false;
  }

  void unlock(bool biased) {
    if (biased) [[likely]]
      inside_.store(false, std::memory_order_release);
    else
      plain_.unlock();
  }

  [[gnu::noinline]] void lock_plainly() {
    plain_.lock();
    if (last_ == this_thread()) return;
    last_ = this_thread();
    votes_ = 0;
    if (!favoured_.exchange(nullptr)) return;
    syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0);
    while (inside_.load(std::memory_order_acquire)) std::this_thread::yield();
  }

  [[gnu::noinline]] void vote() {
    // Only one thread ever has the bias: a former one might still write `inside_`.
    if (++votes_ != votes_needed || (eligible_ && eligible_ != last_)) return;
    if (syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) != 0) return;
    eligible_ = last_;
    favoured_.store(last_, std::memory_order_release);
  }

  std::atomic<const void*> favoured_ = nullptr;
  std::atomic<bool> inside_ = false;
  std::mutex plain_;
  const void* last_ = nullptr;
  const void* eligible_ = nullptr;
  unsigned votes_ = 0;
};

}  // namespace wharf::detail
