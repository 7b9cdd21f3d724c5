#pragma once

#include <cstddef>

#include <wharf/codec/detail/parse.hpp>
#include <wharf/codec/detail/zlib_size.hpp>

// The sizes and records that the host and the kernels share.

namespace wharf::offload::detail {

using codec::detail::u16;
using codec::detail::u32;

/// The work-items in a work-group.
inline constexpr u32 lanes = 256;
/// The bytes of a chunk that one work-group parses.
inline constexpr u32 tile_size = 32 * kib;
inline constexpr u32 block_tokens = codec::detail::zlib_size::items_per_block;
/// Holds the longest description of a dynamic code.
inline constexpr u32 header_words = 72;
inline constexpr u32 text_padding = 12;

/// The sizes of the kernels' `tile_totals` and `block`.
inline constexpr std::size_t tile_record_size = 3 * sizeof(u32);
inline constexpr std::size_t block_record_size =
    (7 + header_words) * sizeof(u32) + codec::detail::alphabet_size;

constexpr u32 parts_in(std::size_t whole, std::size_t part) {
  return static_cast<u32>((whole + part - 1) / part);
}

/// Where a chunk lies in a batch. A table of them ends with one where the next chunk would start.
struct chunk_record {
  u32 begin = 0;
  u32 size = 0;
  u32 element_size = 1;  ///< To shuffle by.
  u32 first_tile = 0;
  u32 first_block = 0;
  codec::detail::search_limits search{};

  chunk_record successor() const {
    return {.begin = begin + size,
            .first_tile = first_tile + parts_in(size, tile_size),
            .first_block = first_block + parts_in(size, block_tokens)};
  }
};

struct stream_facts {
  u32 word = 0;  ///< Where it starts, among the streams of its batch.
  u32 size = 0;
  u32 tokens = 0;
  u32 adler = 0;
};

/// The most of everything in a batch of some capacity.
struct batch_limits {
  /// The least of the capacity that a chunk takes up, for its records.
  static constexpr std::size_t least_chunk = 2 * kib;

  explicit batch_limits(std::size_t capacity)
      : bytes(capacity),
        chunks(capacity / least_chunk),
        tiles(capacity / tile_size + chunks),
        blocks(capacity / block_tokens + chunks),
        heads(std::size_t{parts_in(capacity, codec::detail::window_size)} *
              codec::detail::window_size),
        // A block adds at most 42 bits to its input; a stream adds 6 bytes and fills its last word.
        stream_words(parts_in(capacity + 6 * blocks + 10 * chunks, sizeof(u32))) {}

  std::size_t bytes;
  std::size_t chunks;
  std::size_t tiles;
  std::size_t blocks;
  std::size_t heads;
  std::size_t stream_words;
};

}  // namespace wharf::offload::detail
