#pragma once

#include <cstdint>

#include <wharf/core/bytes.hpp>

namespace wharf::codec {

inline std::uint32_t fletcher32(const_bytes in) {
  std::uint64_t low = 0;
  std::uint64_t high = 0;
  const auto fold = [](std::uint64_t sum) { return sum == 0 ? 0 : (sum - 1) % 65535 + 1; };
  for (std::size_t i = 0; i < in.size(); i += 2) {
    low += std::to_integer<unsigned>(in[i]) << 8;
    if (i + 1 < in.size()) low += std::to_integer<unsigned>(in[i + 1]);
    high += low;
    if (i % 4096 == 0) {
      low = fold(low);
      high = fold(high);
    }
  }
  return static_cast<std::uint32_t>(fold(high) << 16 | fold(low));
}

}  // namespace wharf::codec
