#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

#include <wharf/codec/detail/memory.hpp>
#include <wharf/codec/detail/simd.hpp>
#include <wharf/codec/detail/tokens.hpp>

// An edge is a byte that differs from the one before it.

namespace wharf::codec::detail {

/// The first byte counts as an edge.
inline u32 count_edges(std::span<const u8> data) {
  u32 edges = 1;
  std::size_t i = 1;
  while (i + 16 <= data.size()) {
    u8x16 sums{};
    for (const std::size_t stop = std::min(data.size(), i + std::size_t{255} * 16); i + 16 <= stop;
         i += 16)
      sums -= std::bit_cast<u8x16>(load<u8x16>(&data[i]) != load<u8x16>(&data[i - 1]));
    for (int lane = 0; lane < 16; ++lane) edges += sums[lane];
  }
  for (; i < data.size(); ++i) edges += static_cast<u32>(data[i] != data[i - 1]);
  return edges;
}

/// More than it takes to code data with this many edges as runs.
inline float run_bits(std::size_t edges) { return 24 * static_cast<float>(edges); }

/// Writes `count` more copies of `value`, the byte just written.
inline token* put_repeats(token* out, u8 value, std::size_t count) {
  for (; count > max_match; count -= max_match) out = put_match(out, {max_match, 1});
  const u32 as_match = -static_cast<u32>(count >= min_match);
  out[0] = length_tokens[count] | (value & ~as_match);
  out[1] = (first_distance & as_match) | (value & ~as_match);
  return out + std::min<std::size_t>(count, 2);
}

/// Parses with no matches but those at distance 1, which need no index.
inline parsed parse_runs(std::span<const u8> data, std::size_t begin, std::size_t end, token* out) {
  const u8* text = data.data();
  std::size_t done = begin;
  const auto end_run = [&](std::size_t edge) {
    out = put_repeats(out, text[done - 1], edge - done);
    *out++ = text[edge];
    done = edge + 1;
  };
  if (done == 0) *out++ = text[done++];
  std::size_t at = done;
  for (; at + 64 <= end; at += 64) {
    u64 same = 0;
#pragma GCC unroll 4
    for (std::size_t i = 0; i < 64; i += 16)
      same |= u64{equal_mask(text + at + i, text + at + i - 1)} << i;
    for (u64 edges = ~same; edges != 0; edges &= edges - 1) end_run(at + lowest_bit(edges));
  }
  for (; at < end; ++at)
    if (text[at] != text[at - 1]) end_run(at);
  // The last run goes on to fill its match.
  while (at < data.size() && (at - done) % max_match != 0 && text[at] == text[at - 1]) ++at;
  return {put_repeats(out, text[done - 1], at - done), at};
}

}  // namespace wharf::codec::detail
