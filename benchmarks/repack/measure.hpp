#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "repack/plan.hpp"
#include "support/timing.hpp"

namespace bench {

struct workbench {
  std::string our_command;
  std::string collective_command;
  std::filesystem::path folder;
  std::uint64_t seed;
};

struct measurement {
  double input_megabytes = 0;
  medians seconds{};  ///< Against `rival::nobody`, only `ours` is set.
  std::optional<double> size_ratio;
  std::optional<double> peak_mib;
};

/// Generates the input if need be, times the two sides for about `seconds`, and throws if either
/// fails or the output is wrong.
measurement measure(const workbench& bench, const trial& work, rival against, double seconds);

}  // namespace bench
