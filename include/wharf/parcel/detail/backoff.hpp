#pragma once

#include <algorithm>
#include <chrono>
#include <thread>

#include <wharf/parcel/detail/clock.hpp>

namespace wharf::detail {

/// Paces a loop that polls: it spins briefly, then yields, since ranks often outnumber cores, and
/// then sleeps.
class backoff {
 public:
  using span = std::chrono::microseconds;

  void reset() { polls_ = 0; }

  /// Call it after each idle poll. Returns false when the caller should sleep.
  bool keep_polling(span for_how_long) {
    if (polls_ < spins) return ++polls_, true;
    const port_clock::time_point now = port_clock::now();
    if (polls_ == spins) ++polls_, since_ = now;
    idle_ = std::chrono::duration_cast<span>(now - since_);
    if (idle_ >= for_how_long) return false;
    std::this_thread::yield();
    return true;
  }

  span idle() const { return idle_; }
  /// How long to sleep if nothing will ring: little beside the time already spent idle.
  span nap() const { return std::clamp(idle_ / 16, span(50), span(1000)); }

 private:
  static constexpr unsigned spins = 100;

  unsigned polls_ = 0;
  port_clock::time_point since_;
  span idle_{};
};

}  // namespace wharf::detail
