#pragma once

#include <cstdint>

namespace wharf::detail {

/// FNV-1a over a range of bytes or characters: the same in every process and on every platform.
template <class Range>
constexpr std::uint64_t stable_hash(const Range& range) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const auto item : range) hash = (hash ^ static_cast<std::uint8_t>(item)) * 0x100000001b3;
  return hash;
}

}  // namespace wharf::detail
