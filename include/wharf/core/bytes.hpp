#pragma once

#include <cstddef>
#include <cstring>
#include <span>

namespace wharf {

using bytes = std::span<std::byte>;
using const_bytes = std::span<const std::byte>;

inline constexpr std::size_t kib = 1024;
inline constexpr std::size_t mib = 1024 * kib;
inline constexpr std::size_t huge_page = 2 * mib;

/// Returns the end of the copy. In libstdc++ 12, `std::ranges::copy` would go byte by byte.
inline std::byte* copy_bytes(const_bytes from, std::byte* to) {
  if (!from.empty()) std::memcpy(to, from.data(), from.size());
  return to + from.size();
}

}  // namespace wharf
