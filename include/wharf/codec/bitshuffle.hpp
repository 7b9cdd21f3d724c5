#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include <wharf/codec/detail/simd.hpp>
#include <wharf/codec/lz4.hpp>
#include <wharf/codec/shuffle.hpp>

// HDF5 filter 32008. Elements go in blocks of a multiple of 8, each stored as its bit planes, and
// up to 7 that are left over follow as they are. With LZ4, the frame is that of lz4.hpp, but every
// block is encoded.

namespace wharf::codec {

struct bitshuffle_options {
  std::size_t element_size = 1;
  std::size_t block_size = 0;  ///< In elements, a multiple of 8; 0 is the filter's own choice.
  bool lz4 = true;
};

namespace detail {

/// Takes each 8 bytes as a square of bits, and turns its rows into columns.
inline void transpose_bits(bytes data) {
  const auto transposed = [](auto square) {
    const auto swap_corners = [&](int distance, u64 mask) {
      const auto differ = (square ^ square >> distance) & mask;
      square ^= differ ^ differ << distance;
    };
    swap_corners(7, 0x00aa00aa00aa00aa);
    swap_corners(14, 0x0000cccc0000cccc);
    swap_corners(28, 0x00000000f0f0f0f0);
    return square;
  };
  std::size_t at = 0;
  for (; at + 16 <= data.size(); at += 16)
    store(&data[at], transposed(load<vec<u64, 2>>(&data[at])));
  if (at < data.size()) store(&data[at], transposed(load<u64>(&data[at])));
}

/// Cuts `size` bytes into blocks, and moves each to or from its bit planes.
class bit_blocks {
 public:
  bit_blocks(std::size_t size, const bitshuffle_options& options) : width_(options.element_size) {
    if (width_ == 0 || size % width_ != 0)
      fail("bitshuffle cannot take {} bytes as elements of {}", size, width_);
    const std::size_t count = options.block_size > 0
                                  ? options.block_size
                                  : std::max<std::size_t>(8 * kib / width_ / 8 * 8, 128);
    if (count % 8 != 0 || count > LZ4_MAX_INPUT_SIZE / width_)
      fail("bitshuffle cannot take blocks of {} elements", count);
    step = count * width_;
    end = size / width_ / 8 * 8 * width_;
  }

  /// The block of `all` that starts at `at`.
  template <class Bytes>
  Bytes of(Bytes all, std::size_t at) const {
    return all.subspan(at, std::min(step, end - at));
  }

  void to_planes(const_bytes block, bytes out) {
    const bytes squares = room(block.size());
    codec::shuffle(block, squares, width_);
    transpose_bits(squares);
    const std::size_t count = block.size() / width_;
    for (std::size_t at = 0; at < block.size(); at += count)
      codec::shuffle(squares.subspan(at, count), out.subspan(at), 8);
  }

  /// `planes` may be `block` itself.
  void from_planes(const_bytes planes, bytes block) {
    const bytes squares = room(block.size());
    const std::size_t count = block.size() / width_;
    for (std::size_t at = 0; at < block.size(); at += count)
      unshuffle(planes.subspan(at, count), squares.subspan(at), 8);
    transpose_bits(squares);
    unshuffle(squares, block, width_);
  }

  std::size_t step = 0;
  std::size_t end = 0;  ///< Of the last block.

 private:
  bytes room(std::size_t size) {
    squares_.resize(size);
    return squares_;
  }

  std::size_t width_;
  std::vector<std::byte> squares_;
};

}  // namespace detail

/// The room that `bitshuffle_compress` needs.
inline std::size_t bitshuffle_bound(std::size_t size, const bitshuffle_options& options) {
  if (!options.lz4) return size;
  const std::size_t blocks = size / detail::bit_blocks(0, options).step + 1;
  return detail::lz4_header_size + size + size / 255 +
         blocks * (detail::lz4_prefix_size + LZ4_COMPRESSBOUND(0));
}

/// Returns the size written.
inline std::size_t bitshuffle_compress(const_bytes in, bytes out,
                                       const bitshuffle_options& options) {
  detail::bit_blocks blocks(in.size(), options);
  detail::require_room(out, bitshuffle_bound(in.size(), options), "bitshuffle");
  std::vector<std::byte> planes;
  std::size_t written = options.lz4 ? detail::put_lz4_header(out, in.size(), blocks.step) : 0;
  for (std::size_t at = 0; at < blocks.end; at += blocks.step) {
    const const_bytes block = blocks.of(in, at);
    if (options.lz4) {
      planes.resize(block.size());
      blocks.to_planes(block, planes);
      const std::size_t stored =
          detail::lz4_encode_block(planes, out.subspan(written + detail::lz4_prefix_size));
      detail::store_big_endian(&out[written], detail::lz4_prefix_size, stored);
      written += detail::lz4_prefix_size + stored;
    } else {
      blocks.to_planes(block, out.subspan(written));
      written += block.size();
    }
  }
  copy_bytes(in.subspan(blocks.end), out.data() + written);
  return written + in.size() - blocks.end;
}

/// Returns the size written. A frame with LZ4 names its own block size.
inline std::size_t bitshuffle_decompress(const_bytes in, bytes out, bitshuffle_options options) {
  detail::lz4_reader frame{in};
  const std::size_t size = options.lz4 ? frame.number(8) : in.size();
  if (options.lz4)
    options.block_size = frame.number(4) / std::max<std::size_t>(options.element_size, 1);
  detail::require_room(out, size, "the bitshuffle frame");
  detail::bit_blocks blocks(size, options);
  for (std::size_t at = 0; at < blocks.end; at += blocks.step) {
    const bytes block = blocks.of(out, at);
    if (options.lz4) detail::lz4_decode_block(frame.block(), block);
    blocks.from_planes(options.lz4 ? block : frame.take(block.size()), block);
  }
  copy_bytes(frame.take(size - blocks.end), out.data() + blocks.end);
  return size;
}

}  // namespace wharf::codec
