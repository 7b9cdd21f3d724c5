#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <utility>

#include <wharf/codec/detail/memory.hpp>

// Vectors are the compilers' own extension, which builds for every CPU and needs no header.

namespace wharf::codec::detail {

template <class T, std::size_t Lanes>
using vec [[gnu::vector_size(sizeof(T) * Lanes)]] = T;

using u8x16 = vec<u8, 16>;
using u16x8 = vec<u16, 8>;
using u32x4 = vec<u32, 4>;

/// Bit `i` is set where lane `i` of a comparison of 16 bytes holds.
template <class Comparison>
u32 portable_lane_mask(Comparison lanes) {
  const auto halves = std::bit_cast<vec<u64, 2>>(lanes) & 0x8040201008040201U;
  const auto gather = [](u64 half) { return static_cast<u32>(half * 0x0101010101010101U >> 56); };
  return gather(halves[0]) | gather(halves[1]) << 8;
}

template <class Comparison>
u32 lane_mask(Comparison lanes) {
#ifdef __SSE2__
  return static_cast<u32>(__builtin_ia32_pmovmskb128(std::bit_cast<vec<char, 16>>(lanes)));
#else
  return portable_lane_mask(lanes);
#endif
}

inline u32 lowest_bit(u64 bits) { return static_cast<u32>(__builtin_ctzll(bits)); }
inline u32 highest_bit(u32 bits) { return static_cast<u32>(31 ^ __builtin_clz(bits)); }

/// Bit `i` is set where `a[i] == b[i]`, for 16 bytes.
inline u32 equal_mask(const u8* a, const u8* b) {
  return lane_mask(load<u8x16>(a) == load<u8x16>(b));
}

/// How many bytes agree, up to `limit`. Reads up to 32 bytes past the limit.
inline u32 common_length(const u8* a, const u8* b, u32 limit) {
  for (u32 length = 0;; length += 32) {
    const u32 differ =
        ~(equal_mask(a + length, b + length) | equal_mask(a + length + 16, b + length + 16) << 16);
    if (differ != 0) return std::min(limit, length + lowest_bit(differ));
    if (length + 32 >= limit) return limit;
  }
}

/// The low (`Half` 0) or high (1) halves of `a` and `b`, alternating lane by lane.
template <std::size_t Half, class Vector>
Vector zip(Vector a, Vector b) {
  constexpr std::size_t lanes = sizeof(a) / sizeof(a[0]);
  return [&]<std::size_t... I>(std::index_sequence<I...>) {
    return __builtin_shufflevector(a, b, (Half * lanes / 2 + I / 2 + I % 2 * lanes)...);
  }(std::make_index_sequence<lanes>{});
}

}  // namespace wharf::codec::detail
