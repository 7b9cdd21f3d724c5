// Feeds the encoder, checked by zlib's inflate.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include <wharf/codec/deflate.hpp>

#include "codec/streams.hpp"
#include "fuzz/input.hpp"

namespace {

namespace codec = wharf::codec;
using namespace codec_test;
using fuzz::require;
using wharf::const_bytes;
using wharf::kib;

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

}  // namespace

void fuzz::run(input given) {
  const std::uint64_t mode = given.number() % 3;
  const auto level = static_cast<std::uint8_t>(given.number());
  const auto shape = static_cast<std::uint8_t>(given.number());
  const std::span script(codec::detail::raw(given.rest), given.rest.size());
  codec::deflater coder;
  if (mode == 0) encode(coder, buffer(given.rest.begin(), given.rest.end()), level, shape);
  if (mode == 1) encode(coder, expand(script), level, shape);
  if (mode == 2) encode_series(expand(script), level, shape);
}
