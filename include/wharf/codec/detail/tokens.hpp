#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>

#include <wharf/codec/detail/memory.hpp>
#include <wharf/codec/detail/simd.hpp>

// Deflate's two alphabets (RFC 1951) are numbered here as one, so that counting and writing treat
// literals, lengths and distances alike and need no branch.

namespace wharf::codec::detail {

inline constexpr u32 min_match = 3;
inline constexpr u32 max_match = 258;
inline constexpr u32 window_size = 32768;

inline constexpr u32 end_of_block = 256;
inline constexpr u32 first_length = 257;
inline constexpr u32 first_distance = 288;
inline constexpr u32 alphabet_size = 320;

/// A symbol in the low half and the value of its extra bits in the high half. A match is two.
using token = u32;
using symbol_counts = std::array<u32, alphabet_size>;

inline constexpr auto extra_bits = [] {
  std::array<u8, alphabet_size> bits{};
  for (u32 i = 4; i < 28; ++i) bits[first_length + i] = static_cast<u8>(i / 4 - 1);
  for (u32 i = 2; i < 30; ++i) bits[first_distance + i] = static_cast<u8>(i / 2 - 1);
  return bits;
}();

inline constexpr auto length_tokens = [] {
  std::array<token, max_match + 1> tokens{};
  u32 length = min_match;
  for (u32 symbol = first_length; length < max_match; ++symbol)
    for (u32 extra = 0; extra < 1U << extra_bits[symbol]; ++extra)
      tokens[length++] = symbol | extra << 16;
  tokens[max_match] = first_length + 28;
  return tokens;
}();

/// The least input that each symbol stands for.
inline constexpr auto least_bytes = [] {
  std::array<u32, alphabet_size> sizes{};
  std::fill_n(sizes.begin(), end_of_block, 1);
  for (u32 length = max_match; length >= min_match; --length)
    sizes[static_cast<u16>(length_tokens[length])] = length;
  return sizes;
}();

struct match {
  u32 length = 0;
  u32 distance = 0;
};

/// Where a parse has stopped, in its output and in its input.
struct parsed {
  token* tokens_end;
  std::size_t input_end;
};

inline token* put_match(token* out, match found) {
  const u32 offset = found.distance - 1;
  const u32 bits = highest_bit(offset | 2) - 1;
  out[0] = length_tokens[found.length];
  out[1] = (first_distance + 2 * bits + (offset >> bits)) | (offset & ((1U << bits) - 1)) << 16;
  return out + 2;
}

/// Adds the symbols of `items`, which are tokens or literal bytes, to `counts`.
template <class Item>
void count_symbols(std::span<const Item> items, symbol_counts& counts) {
  std::size_t i = 0;
  if (items.size() >= kib) {
    // With one table, each repeat of a symbol would wait for the increment before it.
    std::array<symbol_counts, 4> tables{};
    for (; i + 8 <= items.size(); i += 8) {
#pragma GCC unroll 8
      for (std::size_t j = 0; j < 8; ++j) ++tables[j % 4][static_cast<u16>(items[i + j])];
    }
    for (u32 s = 0; s < alphabet_size; ++s)
      counts[s] += tables[0][s] + tables[1][s] + tables[2][s] + tables[3][s];
  }
  for (; i < items.size(); ++i) ++counts[static_cast<u16>(items[i])];
}

}  // namespace wharf::codec::detail
