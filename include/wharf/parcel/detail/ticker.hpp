#pragma once

#include <chrono>
#include <ctime>

namespace wharf::detail {

/// Paces a chore inside a polling loop, at a few nanoseconds a look.
class ticker {
 public:
  explicit ticker(std::chrono::milliseconds period) : period_(period.count()) {}

  bool due() {
    timespec now{};
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    const long ms = now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
    if (ms < next_) return false;
    next_ = ms + period_;
    return true;
  }

 private:
  long period_;
  long next_ = 0;
};

}  // namespace wharf::detail
