#pragma once

#include <atomic>
#include <chrono>
#include <climits>
#include <cstdint>
#include <ctime>
#include <thread>

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace wharf {

/// Lets threads sleep until another has something for them. A ring is never lost, and costs no
/// system call while nobody sleeps. It also works in memory that processes share.
class doorbell {
 public:
  void ring() {
    // One write, since a sleeper may destroy the bell as soon as it sees the ring.
    std::uint32_t before = word_.load(std::memory_order_relaxed);
    while (!word_.compare_exchange_weak(before, (before | asleep) + 1)) {
    }
    if ((before & asleep) != 0) syscall(SYS_futex, &word_, FUTEX_WAKE, INT_MAX);
  }

  /// For a single sleeper. Returns at once if the bell has rung since the last wait.
  void wait(std::chrono::microseconds limit) {
    wait_since(heard_, limit);
    heard_ = rings();
  }

  /// For any number of sleepers: take `rings()`, look for work, and then call `wait_since`.
  std::uint32_t rings() const { return word_.load() & ~asleep; }

  void wait_since(std::uint32_t rings, std::chrono::microseconds limit) {
    if (limit.count() <= 0) return std::this_thread::yield();
    if ((word_.fetch_or(asleep) & ~asleep) != rings) return;
    const timespec span{limit.count() / 1'000'000, limit.count() % 1'000'000 * 1000};
    syscall(SYS_futex, &word_, FUTEX_WAIT, rings | asleep, &span);
  }

 private:
  static constexpr std::uint32_t asleep = 1;  // The other bits count rings.

  std::atomic<std::uint32_t> word_ = 0;
  std::atomic<std::uint32_t> heard_ = 0;
};

}  // namespace wharf
