#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include <unistd.h>

#include <wharf/core/cores.hpp>
#include <wharf/parcel/basic_port.hpp>

namespace wharf {

struct core_share {
  unsigned threads = 1;     ///< How many this rank should run.
  unsigned job_cores = 1;   ///< The cores that the ranks are bound to, together.
  unsigned host_cores = 1;  ///< The cores that the launcher could have given them.
};

/// Collective, for ranks on one host. Divides each core among the ranks that may run on it, and
/// the CPU quota among all.
inline core_share share_cores(basic_port& port) {
  const std::vector<unsigned> mine = allowed_cores();
  std::vector<unsigned> users(mine.back() + 1);
  for (const unsigned core : mine) users[core] = 1;
  users = port.all_reduce(users, [](std::vector<unsigned> sum, const std::vector<unsigned>& more) {
    sum.resize(std::max(sum.size(), more.size()));
    for (std::size_t core = 0; core < more.size(); ++core) sum[core] += more[core];
    return sum;
  });
  double share = 0;
  for (const unsigned core : mine) share += 1.0 / users[core];
  const unsigned quota = core_quota();
  share = std::min(share, static_cast<double>(quota) / port.size());
  const auto job_cores = std::ranges::count_if(users, [](unsigned count) { return count > 0; });
  return {std::max(1U, static_cast<unsigned>(share + 0.75)), static_cast<unsigned>(job_cores),
          std::min(quota, static_cast<unsigned>(allowed_cores(getppid()).size()))};
}

}  // namespace wharf
