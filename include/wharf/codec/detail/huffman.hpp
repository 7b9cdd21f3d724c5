#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <utility>

#include <wharf/codec/detail/memory.hpp>
#include <wharf/codec/detail/simd.hpp>
#include <wharf/codec/detail/tokens.hpp>

namespace wharf::codec::detail {

inline constexpr u32 max_code_length = 15;

/// A symbol in the low bits and its count above them, so that leaves sort by count.
using leaf = u32;
inline constexpr u32 leaf_symbol_bits = 9;
inline constexpr u32 max_symbol_count = (1U << (32 - leaf_symbol_bits)) - 1;

using length_census = std::array<u32, max_code_length + 1>;

inline void sort_leaves(std::span<leaf> leaves) {
  std::array<leaf, first_distance> unsorted;
  const u32 largest = *std::ranges::max_element(leaves);
  for (u32 shift = leaf_symbol_bits; shift < 32 && largest >> shift != 0; shift += 6) {
    std::array<u16, 64> places{};
    for (const leaf item : leaves) ++places[item >> shift & 63];
    u16 place = 0;
    for (u16& entry : std::span(places).first(std::min(largest >> shift, 63U) + 1))
      place = static_cast<u16>(place + std::exchange(entry, place));
    std::ranges::copy(leaves, unsorted.begin());
    for (const leaf item : std::span(unsorted).first(leaves.size()))
      leaves[places[item >> shift & 63]++] = item;
  }
}

/// How many of the sorted `leaves` get each code length, none longer than `limit`.
inline length_census census_of_tree(std::span<const leaf> leaves, u32 limit) {
  // Inner nodes are made in order of weight, so the lightest node heads one of two queues.
  constexpr u32 none = ~0U;
  const std::size_t nodes = leaves.size() - 1;
  std::array<u32, first_distance + 1> leaf_weight;
  std::array<u32, first_distance> node_weight;
  std::array<u16, first_distance> parent;
  for (std::size_t i = 0; i <= nodes; ++i) leaf_weight[i] = leaves[i] >> leaf_symbol_bits;
  leaf_weight[nodes + 1] = none;
  for (std::size_t node = 0, next_leaf = 0, next_node = 0; node < nodes; ++node) {
    node_weight[node] = none;
    u32 weight = 0;
    for (int child = 0; child < 2; ++child) {
      const bool is_leaf = leaf_weight[next_leaf] <= node_weight[next_node];
      weight += std::min(leaf_weight[next_leaf], node_weight[next_node]);
      parent[next_node] = static_cast<u16>(node);
      next_leaf += static_cast<std::size_t>(is_leaf);
      next_node += static_cast<std::size_t>(!is_leaf);
    }
    node_weight[node] = weight;
  }

  // From the root down, each inner node splits a leaf at its depth, or the deepest within limit.
  length_census census{0, 2};
  std::array<u16, first_distance> depth;
  depth[nodes - 1] = 0;
  for (std::size_t node = nodes - 1; node-- > 0;) {
    depth[node] = static_cast<u16>(depth[parent[node]] + 1);
    u32 split = std::min<u32>(depth[node], limit - 1);
    while (census[split] == 0) --split;
    --census[split];
    census[split + 1] += 2;
  }
  return census;
}

/// Sets the lengths of a complete prefix code for `counts`; unused symbols get 0.
inline void choose_code_lengths(std::span<const u32> counts, u32 limit, std::span<u8> lengths) {
  std::array<leaf, first_distance + 1> buffer;
  std::size_t used = 0;
  for (u32 symbol = 0; symbol < counts.size(); ++symbol) {
    buffer[used] = counts[symbol] << leaf_symbol_bits | symbol;
    used += static_cast<std::size_t>(counts[symbol] != 0);
  }
  // Some decoders refuse a code of fewer than two symbols.
  for (u32 symbol = 0; used < 2; ++symbol)
    if (counts[symbol] == 0) buffer[used++] = symbol;

  const std::span leaves = std::span(buffer).first(used);
  sort_leaves(leaves);
  const length_census census = census_of_tree(leaves, limit);
  std::ranges::fill(lengths, u8{0});
  for (u32 length = 1; length <= limit; ++length)
    for (u32 i = 0; i < census[length]; ++i)
      lengths[leaves[--used] % (1U << leaf_symbol_bits)] = static_cast<u8>(length);
}

/// Sets the canonical code of each used symbol, bit-reversed as deflate sends it.
inline void assign_codes(std::span<const u8> lengths, std::span<u16> codes) {
  static constexpr auto reversed = [] {
    std::array<u8, 256> table{};
    for (u32 i = 1; i < 256; ++i) table[i] = static_cast<u8>(table[i / 2] / 2 | (i & 1) << 7);
    return table;
  }();
  std::array<u16, first_distance + 1> buffer;
  std::size_t count = 0;
  for (std::size_t symbol = 0; symbol < lengths.size(); ++symbol) {
    buffer[count] = static_cast<u16>(symbol);
    count += static_cast<std::size_t>(lengths[symbol] != 0);
  }
  const std::span used = std::span(buffer).first(count);

  // Codes are counted from the top of 16 bits, where one of length n takes up 2^(16 - n).
  length_census next{};
  for (const u16 symbol : used) next[lengths[symbol]] += 0x10000U >> lengths[symbol];
  u32 taken = 0;
  for (u32& first : next) taken += std::exchange(first, taken);
  for (const u16 symbol : used) {
    const u32 code = next[lengths[symbol]];
    next[lengths[symbol]] += 0x10000U >> lengths[symbol];
    codes[symbol] = static_cast<u16>(reversed[code >> 8] | reversed[code & 255] << 8);
  }
}

}  // namespace wharf::codec::detail
