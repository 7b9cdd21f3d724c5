#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "support/results.hpp"
#include "support/timing.hpp"

namespace bench {

struct device_case {
  std::string id;
  std::string unit;
  std::optional<double> target;
  /// Takes the factor by which to lengthen its rounds.
  std::function<sample(double)> measure;
};

inline sample per_second(double count, const medians& seconds) {
  return {"", count / seconds.ours, count / seconds.baseline, {}};
}

/// The cost of a kernel, against StarPU and OpenCL itself.
std::vector<device_case> kernel_cases(bool on_gpu);
/// The cost of a host task, against oneTBB.
std::vector<device_case> host_cases();
/// How near several devices come to their summed speed.
std::vector<device_case> balance_cases();

}  // namespace bench
