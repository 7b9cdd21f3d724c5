#pragma once

#include <cstdint>
#include <string>

// A layer over any libfabric provider that demands what verbs, EFA and CXI do and those here do
// not: contexts, local registration, provider keys, virtual addresses and, except on connected
// endpoints, regions bound to their endpoint. Some calls fail as if a signal had come. It takes
// over fi_getinfo and fi_fabric at link time, and serves one thread.
namespace test::strict_fabric {

struct findings {
  std::string violations;
  std::uint64_t transfers = 0;  ///< The sends and receives that were checked.
  std::uint64_t reads = 0;
  std::uint64_t atomics = 0;
};

/// Applies to the fabrics that this process opens from now on.
void enable();
const findings& so_far();

}  // namespace test::strict_fabric
