#pragma once

#include <algorithm>
#include <chrono>

#include <wharf/atomic/global_heap.hpp>

namespace wharf::detail {

/// Paces the retries of a compare-exchange. In shared memory the loser stands back, so that the
/// winner does many operations with the cache lines that it has. A message is pause enough.
class contention {
 public:
  explicit contention(atomic_way way) : pauses_(way == atomic_way::shared_memory) {}

  [[gnu::noinline]] void lost() {
    if (!pauses_) return;
    const auto end = std::chrono::steady_clock::now() + pause_;
    while (std::chrono::steady_clock::now() < end) {
    }
    pause_ = std::min<std::chrono::nanoseconds>(2 * pause_, std::chrono::microseconds(64));
  }

  /// So that a thread that keeps losing does not hold up reclamation.
  void lost(heap_guard& guard) {
    lost();
    guard.renew();
  }

 private:
  bool pauses_;
  std::chrono::nanoseconds pause_ = std::chrono::microseconds(4);
};

}  // namespace wharf::detail
