// Feeds the encoder, checked by zlib's inflate, and the decoders of zlib streams and LZ4 frames.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <span>

#include <wharf/codec.hpp>

#include "codec/streams.hpp"

namespace {

namespace codec = wharf::codec;
using namespace codec_test;
using wharf::const_bytes;
using wharf::kib;

void require(bool holds) {
  if (!holds) std::abort();
}

/// Reads `script` as orders to append noise, few-valued bytes, runs and copies. A short script can
/// so reach the sizes at which the encoder samples.
buffer expand(std::span<const std::uint8_t> script) {
  buffer data;
  std::uint32_t state = 1;
  for (; script.size() >= 3 && data.size() < 200 * kib; script = script.subspan(3)) {
    const std::size_t count = std::size_t{script[1]} << (script[0] >> 2 & 7);
    const std::size_t distance = 1 + (std::size_t{script[2]} << (script[0] >> 5));
    const int order = script[0] & 3;
    for (std::size_t i = 0; i < count; ++i) {
      state = state * 1664525 + 1013904223;
      const auto noise = static_cast<std::uint8_t>(state >> 24);
      if (order == 0) {
        data.push_back(static_cast<std::byte>(noise & script[2]));
      } else if (distance > data.size() || (order == 1 && noise < 8) ||
                 (order == 2 && noise < 80)) {
        data.push_back(static_cast<std::byte>(state >> 16));
      } else {
        data.push_back(data[data.size() - distance]);
      }
    }
  }
  return {data.begin(), data.end()};
}

void encode(codec::deflater& coder, const_bytes data, std::uint8_t level, std::uint8_t shape) {
  const codec::deflate_options options{level % 10, std::size_t{1} + shape % 64, level % 20 >= 10};
  const buffer in = shuffled(data, options.shuffled ? options.element_size : 1);
  const buffer stream = shape < 192 ? deflated(coder, in, options)
                                    : deflated_in_pieces(coder, in, in.size() / 3 + 1, options);
  require(zlib_inflated(stream, in.size()) == in);
}

/// Overlapping chunks are alike, so the deflater comes to follow precedents.
void encode_series(const_bytes data, std::uint8_t level, std::uint8_t shape) {
  constexpr std::size_t count = 24;
  codec::deflater coder;
  const std::size_t size = std::min(data.size() * 3 / 4, std::size_t{3100} << level / 64);
  const std::size_t step = std::min(data.size() - size, size) / count;
  for (std::size_t i = 0; i < count; ++i)
    encode(coder, data.subspan(i * step, size), level, shape % 64);
}

template <class Decode>
std::optional<buffer> try_decoding(std::size_t room, const Decode& decode) try {
  buffer out(room);
  const std::size_t size = decode(out);
  require(size <= room);
  out.resize(size);
  return out;
} catch (const wharf::error&) {
  return std::nullopt;
}

/// Wraps any blocks that zlib decodes in a header and a right checksum, which mutation would miss.
void inflate_as_zlib_does(const_bytes blocks) {
  buffer data(4 * kib);
  buffer stream{std::byte{0x78}, std::byte{0x9c}};
  stream.insert(stream.end(), blocks.begin(), blocks.end());
  z_stream zlib{};
  inflateInit2(&zlib, -15);
  zlib.next_in = reinterpret_cast<Bytef*>(stream.data()) + 2;
  zlib.avail_in = static_cast<uInt>(blocks.size());
  zlib.next_out = reinterpret_cast<Bytef*>(data.data());
  zlib.avail_out = static_cast<uInt>(data.size());
  const bool valid = inflate(&zlib, Z_FINISH) == Z_STREAM_END;
  data.resize(zlib.total_out);
  stream.resize(2 + zlib.total_in);
  inflateEnd(&zlib);
  const uLong adler = adler32_z(1, reinterpret_cast<const Bytef*>(data.data()), data.size());
  for (const int shift : {24, 16, 8, 0}) stream.push_back(static_cast<std::byte>(adler >> shift));
  const auto ours = try_decoding(
      data.size(), [&](buffer& out) { return codec::inflater().decompress(stream, out); });
  require(!valid || ours == data);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer fixes the name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* input, std::size_t size) {
  if (size < 3) return 0;
  const std::span rest(input + 3, size - 3);
  const const_bytes data = std::as_bytes(rest);
  codec::deflater coder;
  switch (input[0] % 5) {
    case 0:
      encode(coder, buffer(data.begin(), data.end()), input[1], input[2]);
      break;
    case 1:
      encode(coder, expand(rest), input[1], input[2]);
      break;
    case 2:
      encode_series(expand(rest), input[1], input[2]);
      break;
    case 3:
      inflate_as_zlib_does(data);
      break;
    default:
      try_decoding(std::size_t{input[1]} * input[2],
                   [&](buffer& out) { return codec::lz4_decompress(data, out); });
  }
  return 0;
}
