#pragma once

#include <algorithm>
#include <cstddef>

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

inline void lz4_decode_block(const_bytes block, bytes out) {
  if (block.size() == out.size()) {
    copy_bytes(block, out.data());
    return;
  }
  if (out.size() > LZ4_MAX_INPUT_SIZE || block.size() > LZ4_COMPRESSBOUND(out.size()))
    fail("the LZ4 frame is damaged: a block of {} bytes cannot decode to {}", block.size(),
         out.size());
  const int size = static_cast<int>(out.size());
  if (LZ4_decompress_safe(reinterpret_cast<const char*>(block.data()),
                          reinterpret_cast<char*>(out.data()), static_cast<int>(block.size()),
                          size) != size)
    fail("the LZ4 frame is damaged: a block does not decode to its {} bytes", size);
}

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
  detail::store_big_endian(out.data(), 8, in.size());
  detail::store_big_endian(out.data() + 8, 4, block_size);
  std::size_t written = detail::lz4_header_size;
  for (std::size_t done = 0; done < in.size(); done += block_size) {
    const int size = static_cast<int>(std::min(block_size, in.size() - done));
    std::byte* block = out.data() + written + detail::lz4_prefix_size;
    auto stored = static_cast<std::size_t>(
        LZ4_compress_default(reinterpret_cast<const char*>(in.data() + done),
                             reinterpret_cast<char*>(block), size, size - 1));
    if (stored == 0) {
      stored = static_cast<std::size_t>(size);
      copy_bytes(in.subspan(done, stored), block);
    }
    detail::store_big_endian(out.data() + written, detail::lz4_prefix_size, stored);
    written += detail::lz4_prefix_size + stored;
  }
  return written;
}

/// Returns the size written. Bytes after the last block are ignored.
inline std::size_t lz4_decompress(const_bytes in, bytes out) {
  const auto take = [&in](std::size_t size) {
    if (in.size() < size) fail("the LZ4 frame is cut short by {} bytes", size - in.size());
    const const_bytes taken = in.first(size);
    in = in.subspan(size);
    return taken;
  };
  const auto take_number = [&](std::size_t size) {
    return detail::load_big_endian(take(size).data(), size);
  };
  const std::size_t size = take_number(8);
  const std::size_t block_size = take_number(4);
  detail::require_room(out, size, "the LZ4 frame");
  if (block_size == 0 && size != 0) fail("the LZ4 frame is damaged: its block size is 0");
  for (std::size_t done = 0; done < size; done += block_size)
    detail::lz4_decode_block(take(take_number(detail::lz4_prefix_size)),
                             out.subspan(done, std::min(block_size, size - done)));
  return size;
}

}  // namespace wharf::codec
