#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include <unistd.h>

#include <wharf/core/cores.hpp>
#include <wharf/parcel/basic_port.hpp>
#include <wharf/parcel/rendezvous.hpp>

namespace wharf {

struct core_share {
  unsigned threads = 1;     ///< How many this rank should run.
  unsigned job_cores = 1;   ///< The cores that the machine's ranks are bound to, together.
  unsigned host_cores = 1;  ///< The cores that the launcher could have given them.
};

/// Collective. Divides each core among the ranks that may run on it, and the CPU quota among all
/// those of this machine.
inline core_share share_cores(basic_port& port) {
  using machine = std::pair<unsigned, std::vector<unsigned>>;  // Its ranks, and those on each core.
  using machines = std::map<std::string, machine>;
  const std::vector<unsigned> mine = allowed_cores();
  const std::string key = port.size() > 1 ? detail::kernel_key() : "";
  machine own{1, std::vector<unsigned>(mine.back() + 1)};
  for (const unsigned core : mine) own.second[core] = 1;
  machines all = port.all_reduce(machines{{key, own}}, [](machines sum, const machines& one) {
    const auto& [name, more] = *one.begin();
    auto& [ranks, users] = sum[name];
    ranks += more.first;
    users.resize(std::max(users.size(), more.second.size()));
    for (std::size_t core = 0; core < more.second.size(); ++core) users[core] += more.second[core];
    return sum;
  });
  const auto& [ranks, users] = all[key];
  double share = 0;
  for (const unsigned core : mine) share += 1.0 / users[core];
  const unsigned quota = core_quota();
  share = std::min(share, static_cast<double>(quota) / ranks);
  const auto job_cores = std::ranges::count_if(users, [](unsigned count) { return count > 0; });
  return {std::max(1U, static_cast<unsigned>(share + 0.75)), static_cast<unsigned>(job_cores),
          std::min(quota, static_cast<unsigned>(allowed_cores(getppid()).size()))};
}

}  // namespace wharf
