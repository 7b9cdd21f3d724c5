#pragma once

#include <chrono>

namespace wharf::detail {

using port_clock = std::chrono::steady_clock;
inline constexpr port_clock::time_point never = port_clock::time_point::max();

inline port_clock::time_point deadline_after(std::chrono::duration<double> limit) {
  if (limit > std::chrono::years(100)) return never;
  return port_clock::now() + std::chrono::duration_cast<port_clock::duration>(limit);
}

}  // namespace wharf::detail
