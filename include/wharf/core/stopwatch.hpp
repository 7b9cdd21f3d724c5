#pragma once

#include <chrono>
#include <utility>

namespace wharf::detail {

/// Measures wall-clock time in laps.
class stopwatch {
 public:
  /// Since the last lap, or since construction.
  double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

  /// Like `seconds`, and starts a new lap.
  double lap() {
    const auto before = std::exchange(start_, std::chrono::steady_clock::now());
    return std::chrono::duration<double>(start_ - before).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace wharf::detail
