#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include <wharf/core/stopwatch.hpp>

#include "support/statistics.hpp"

namespace bench {

using wharf::detail::stopwatch;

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
