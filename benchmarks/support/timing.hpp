#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <vector>

#include "support/statistics.hpp"

namespace bench {

class stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(clock::now() - start_).count(); }

 private:
  using clock = std::chrono::steady_clock;
  clock::time_point start_ = clock::now();
};

/// Does the work once and returns the seconds that count, so that it can leave out its set-up.
using contender = std::function<double()>;

struct medians {
  double ours;
  double baseline;
  std::size_t rounds;
};

/// Runs `ours`, then rounds of `baseline` and `ours`: one round, and more while they fit in
/// `seconds`. With `ours` at both ends, a steady drift in the machine's speed favours neither.
inline medians alternate(const contender& ours, const contender& baseline, double seconds) {
  constexpr std::size_t most_rounds = 101;
  const stopwatch total;
  std::vector<double> our_times{ours()};
  std::vector<double> baseline_times;
  while (baseline_times.size() < most_rounds) {
    const stopwatch round;
    baseline_times.push_back(baseline());
    our_times.push_back(ours());
    if (total.seconds() + round.seconds() > seconds) break;
  }
  return {median(our_times), median(baseline_times), baseline_times.size()};
}

}  // namespace bench
