#pragma once

#include <algorithm>
#include <cstddef>
#include <fstream>
#include <limits>
#include <string>
#include <vector>

#include <sched.h>
#include <sys/types.h>

#include <wharf/core/error.hpp>

namespace wharf {

/// The cores in the affinity mask of a process; 0 means the calling thread.
inline std::vector<unsigned> allowed_cores(pid_t process = 0) {
  std::vector<cpu_set_t> mask(8);  // 8,192 cores, the most that Linux supports.
  const std::size_t size = mask.size() * sizeof(cpu_set_t);
  if (sched_getaffinity(process, size, mask.data()) != 0) fail_errno("cannot count the cores");
  std::vector<unsigned> cores;
  for (unsigned core = 0; core < size * 8; ++core)
    if (CPU_ISSET_S(core, size, mask.data())) cores.push_back(core);
  return cores;
}

/// The tightest CPU quota on this process's control groups, in whole cores, rounded up.
inline unsigned core_quota(const std::string& memberships = "/proc/self/cgroup",
                           const std::string& mount = "/sys/fs/cgroup") {
  long long cores = std::numeric_limits<unsigned>::max();
  std::ifstream lines(memberships);
  for (std::string line; std::getline(lines, line);) {  // id:controllers:path
    const std::size_t first = line.find(':');
    const std::size_t second = line.find(':', first + 1);
    const std::string controllers = "," + line.substr(first + 1, second - first - 1) + ",";
    const bool unified = second == first + 1;
    if (!unified && !controllers.contains(",cpu,")) continue;
    for (std::string path = line.substr(second + 1);; path.resize(path.rfind('/'))) {
      long long quota = 0;  // Stays 0 for "max" or a missing file.
      long long period = 0;
      if (unified) {
        std::ifstream(mount + path + "/cpu.max") >> quota >> period;
      } else {
        std::ifstream(fmt::format("{}/cpu{}/cpu.cfs_quota_us", mount, path)) >> quota;
        std::ifstream(fmt::format("{}/cpu{}/cpu.cfs_period_us", mount, path)) >> period;
      }
      if (quota > 0 && period > 0) cores = std::min(cores, (quota + period - 1) / period);
      if (!path.contains('/')) break;
    }
  }
  return static_cast<unsigned>(cores);
}

/// How many threads this process can keep busy.
inline unsigned usable_cores() {
  return std::min(static_cast<unsigned>(allowed_cores().size()), core_quota());
}

}  // namespace wharf
