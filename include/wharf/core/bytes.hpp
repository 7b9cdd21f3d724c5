#pragma once

#include <cstddef>
#include <span>

namespace wharf {

using bytes = std::span<std::byte>;
using const_bytes = std::span<const std::byte>;

inline constexpr std::size_t kib = 1024;
inline constexpr std::size_t mib = 1024 * kib;

}  // namespace wharf
