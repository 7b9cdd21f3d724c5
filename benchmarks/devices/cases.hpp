#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "support/results.hpp"

namespace bench {

struct device_case {
  std::string id;
  std::string unit;
  std::optional<double> target;
  /// Takes the factor by which to lengthen its rounds.
  std::function<sample(double)> measure;
};

/// The cost of a task, against StarPU, OpenCL itself and oneTBB.
std::vector<device_case> overhead_cases();
/// How near several devices come to their summed speed.
std::vector<device_case> balance_cases();

}  // namespace bench
