#pragma once

#include <chrono>
#include <utility>

namespace wharf::detail {

/// Measures wall-clock time in laps.
class stopwatch {
 public:
  /// The seconds since the last lap, or since construction.
  double lap() {
    const auto before = std::exchange(start_, std::chrono::steady_clock::now());
    return std::chrono::duration<double>(start_ - before).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace wharf::detail
