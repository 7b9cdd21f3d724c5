#pragma once

#include <algorithm>
#include <iterator>
#include <optional>
#include <string>
#include <vector>

#include "support/statistics.hpp"

namespace bench {

/// One input's result, in a unit where more is better.
struct sample {
  std::string name;
  double ours = 0;
  std::optional<double> baseline;
  std::vector<std::string> details;  ///< Cells for a table's further columns.

  double ratio() const { return ours / baseline.value(); }
};

/// The ratios to reach.
struct goal {
  std::optional<double> mean = std::nullopt;
  std::optional<double> each = std::nullopt;
};

struct row {
  std::string id;
  std::string unit;
  goal target;
  std::vector<sample> samples;  ///< At least one. Either all have a baseline, or none has.

  bool has_baseline() const { return samples.front().baseline.has_value(); }

  /// Geometric means, whose ratio is the geometric mean of the ratios. Needs a baseline.
  sample mean() const {
    const auto baselines = each([](const sample& one) { return one.baseline.value(); });
    return {id, geometric_mean(each(&sample::ours)), geometric_mean(baselines), {}};
  }

  double median_ratio() const { return median(each(&sample::ratio)); }

 private:
  template <class Projection>
  std::vector<double> each(Projection projection) const {
    std::vector<double> values;
    std::ranges::transform(samples, std::back_inserter(values), projection);
    return values;
  }
};

}  // namespace bench
