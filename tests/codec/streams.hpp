#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include <zlib.h>

#include <wharf/codec/bitshuffle.hpp>
#include <wharf/codec/deflate.hpp>
#include <wharf/codec/lz4.hpp>
#include <wharf/codec/shuffle.hpp>

// Whole-buffer forms of wharf's and zlib's calls, and filters written from their definitions.
// Outputs get no more room than is promised.
namespace codec_test {

using buffer = std::vector<std::byte>;

inline buffer shuffled(wharf::const_bytes data, std::size_t element_size) {
  buffer planes(data.size());
  wharf::codec::shuffle(data, planes, element_size);
  return planes;
}

inline buffer deflated(wharf::codec::deflater& coder, wharf::const_bytes data,
                       const wharf::codec::deflate_options& options) {
  buffer stream(wharf::codec::deflater::bound(data.size()));
  stream.resize(coder.compress(data, stream, options));
  return stream;
}

inline buffer deflated_in_pieces(wharf::codec::deflater& coder, wharf::const_bytes data,
                                 std::size_t piece_size,
                                 const wharf::codec::deflate_options& options) {
  std::vector<buffer> storage;
  std::vector<wharf::codec::deflate_piece> pieces;
  std::size_t room = 0;
  for (std::size_t offset = 0; offset <= data.size(); offset += piece_size) {
    const std::size_t size = std::min(piece_size, data.size() - offset);
    buffer& out = storage.emplace_back(wharf::codec::deflater::bound(size));
    pieces.push_back(coder.compress_piece(data, offset, size, out, options));
    room += out.size();
  }
  buffer stream(room);
  stream.resize(wharf::codec::join_pieces(pieces, stream));
  return stream;
}

inline buffer zlib_deflated(wharf::const_bytes data, int level) {
  uLongf size = compressBound(data.size());
  buffer stream(size);
  compress2(reinterpret_cast<Bytef*>(stream.data()), &size,
            reinterpret_cast<const Bytef*>(data.data()), data.size(), level);
  stream.resize(size);
  return stream;
}

/// Nothing if zlib refuses the stream, or it decodes to more than `room`.
inline std::optional<buffer> zlib_inflated(wharf::const_bytes stream, std::size_t room) {
  buffer data(room + 1);
  uLongf size = data.size();
  const int status = uncompress(reinterpret_cast<Bytef*>(data.data()), &size,
                                reinterpret_cast<const Bytef*>(stream.data()), stream.size());
  if (status != Z_OK || size > room) return std::nullopt;
  data.resize(size);
  return data;
}

inline buffer plainly_shuffled(const buffer& data, std::size_t element_size) {
  buffer planes = data;
  const std::size_t count = data.size() / element_size;
  for (std::size_t i = 0; i < count * element_size; ++i)
    planes[i % element_size * count + i / element_size] = data[i];
  return planes;
}

inline buffer bitshuffled(wharf::const_bytes data,
                          const wharf::codec::bitshuffle_options& options) {
  buffer frame(wharf::codec::bitshuffle_bound(data.size(), options));
  frame.resize(wharf::codec::bitshuffle_compress(data, frame, options));
  return frame;
}

inline buffer plainly_bitshuffled(const buffer& data, std::size_t width, std::size_t block_size) {
  buffer planes = data;
  const std::size_t end = data.size() / width / 8 * 8;
  std::fill_n(planes.begin(), end * width, std::byte{});
  for (std::size_t i = 0; i < end; ++i) {
    const std::size_t first = i / block_size * block_size;
    const std::size_t count = std::min(block_size, end - first);
    for (std::size_t bit = 0; bit < 8 * width; ++bit) {
      const std::byte value = data[i * width + bit / 8] >> bit % 8 & std::byte{1};
      planes[first * width + (bit * count + i - first) / 8] |= value << i % 8;
    }
  }
  return planes;
}

inline std::uint32_t plain_fletcher32(const buffer& data) {
  const auto add = [](std::uint32_t a, std::uint32_t b) {
    return ((a + b) & 0xffff) + ((a + b) >> 16);
  };
  std::uint32_t low = 0;
  std::uint32_t high = 0;
  for (std::size_t i = 0; i < data.size(); i += 2) {
    const std::byte second = i + 1 < data.size() ? data[i + 1] : std::byte{};
    low = add(
        low, std::to_integer<std::uint32_t>(data[i]) << 8 | std::to_integer<std::uint32_t>(second));
    high = add(high, low);
  }
  return high << 16 | low;
}

inline buffer lz4_frame(wharf::const_bytes data, std::size_t block_size) {
  buffer frame(wharf::codec::lz4_bound(data.size(), block_size));
  frame.resize(wharf::codec::lz4_compress(data, frame, block_size));
  return frame;
}

}  // namespace codec_test
