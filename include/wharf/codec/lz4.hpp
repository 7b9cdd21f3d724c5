#pragma once

#include <algorithm>
#include <climits>
#include <cstddef>
#include <utility>

#include <lz4.h>

#include <wharf/codec/detail/memory.hpp>
#include <wharf/core/bytes.hpp>
#include <wharf/core/error.hpp>

// The frame of HDF5 filter 32004, all big-endian: the decoded size (8 bytes), the block size (4),
// then each block as its stored size (4) and its bytes. A block stored at full size is not encoded.

namespace wharf::codec {
namespace detail {

inline constexpr std::size_t lz4_header_size = 12;
inline constexpr std::size_t lz4_prefix_size = 4;

inline std::size_t lz4_block_size(std::size_t size, std::size_t requested) {
  const std::size_t block_size = requested == 0 ? 1024 * mib : requested;
  return std::min({size, block_size, std::size_t{LZ4_MAX_INPUT_SIZE}});
}

/// Returns the size written.
inline std::size_t put_lz4_header(bytes out, std::size_t size, std::size_t block_size) {
  store_big_endian(out.data(), 8, size);
  store_big_endian(out.data() + 8, 4, block_size);
  return lz4_header_size;
}

/// Returns the size written, or 0 if `out` is too short.
inline std::size_t lz4_encode_block(const_bytes block, bytes out) {
  return static_cast<std::size_t>(
      LZ4_compress_default(reinterpret_cast<const char*>(block.data()),
                           reinterpret_cast<char*>(out.data()), static_cast<int>(block.size()),
                           static_cast<int>(std::min<std::size_t>(out.size(), INT_MAX))));
}

inline void lz4_decode_block(const_bytes block, bytes out) {
  if (out.size() > LZ4_MAX_INPUT_SIZE || block.size() > LZ4_COMPRESSBOUND(out.size()))
    fail("the LZ4 frame is damaged: a block of {} bytes cannot decode to {}", block.size(),
         out.size());
  const int size = static_cast<int>(out.size());
  if (LZ4_decompress_safe(reinterpret_cast<const char*>(block.data()),
                          reinterpret_cast<char*>(out.data()), static_cast<int>(block.size()),
                          size) != size)
    fail("the LZ4 frame is damaged: a block does not decode to its {} bytes", size);
}

/// Takes the parts of a frame off its front.
struct lz4_reader {
  const_bytes rest;

  const_bytes take(std::size_t size) {
    if (rest.size() < size) fail("the LZ4 frame is cut short by {} bytes", size - rest.size());
    return std::exchange(rest, rest.subspan(size)).first(size);
  }
  std::size_t number(std::size_t size) { return load_big_endian(take(size).data(), size); }
  const_bytes block() { return take(number(lz4_prefix_size)); }
};

}  // namespace detail

/// The room that `lz4_compress` needs. A `block_size` of 0 is the filter's default, 1 GiB.
inline std::size_t lz4_bound(std::size_t size, std::size_t block_size) {
  const std::size_t blocks =
      size == 0 ? 0 : (size - 1) / detail::lz4_block_size(size, block_size) + 1;
  return detail::lz4_header_size + blocks * detail::lz4_prefix_size + size;
}

/// Returns the size written.
inline std::size_t lz4_compress(const_bytes in, bytes out, std::size_t block_size) {
  detail::require_room(out, lz4_bound(in.size(), block_size), "LZ4");
  block_size = detail::lz4_block_size(in.size(), block_size);
  std::size_t written = detail::put_lz4_header(out, in.size(), block_size);
  for (std::size_t done = 0; done < in.size(); done += block_size) {
    const const_bytes block = in.subspan(done, std::min(block_size, in.size() - done));
    const bytes room = out.subspan(written + detail::lz4_prefix_size);
    std::size_t stored = detail::lz4_encode_block(block, room.first(block.size() - 1));
    if (stored == 0) {
      stored = block.size();
      copy_bytes(block, room.data());
    }
    detail::store_big_endian(out.data() + written, detail::lz4_prefix_size, stored);
    written += detail::lz4_prefix_size + stored;
  }
  return written;
}

/// Returns the size written. Bytes after the last block are ignored.
inline std::size_t lz4_decompress(const_bytes in, bytes out) {
  detail::lz4_reader frame{in};
  const std::size_t size = frame.number(8);
  const std::size_t block_size = frame.number(4);
  detail::require_room(out, size, "the LZ4 frame");
  if (block_size == 0 && size != 0) fail("the LZ4 frame is damaged: its block size is 0");
  for (std::size_t done = 0; done < size; done += block_size) {
    const const_bytes stored = frame.block();
    const bytes block = out.subspan(done, std::min(block_size, size - done));
    if (stored.size() == block.size())
      copy_bytes(stored, block.data());
    else
      detail::lz4_decode_block(stored, block);
  }
  return size;
}

}  // namespace wharf::codec
