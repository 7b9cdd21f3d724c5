#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include <wharf/codec/detail/memory.hpp>
#include <wharf/codec/detail/simd.hpp>
#include <wharf/core/bytes.hpp>

namespace wharf::codec {
namespace detail {

/// Fletcher's two sums of little-endian 16-bit words.
class fletcher_sums {
 public:
  /// More would overflow a lane.
  static constexpr std::size_t max_vectors = 256;

  void add_word(u32 word) { weighted_ += plain_ += word; }

  void add_vectors(const u8* data, std::size_t count) {
    u32x4 even{};
    u32x4 odd{};
    u32x4 even_weighted{};
    u32x4 odd_weighted{};
#pragma GCC unroll 4
    for (std::size_t i = 0; i < count; ++i) {
      const auto pairs = load<u32x4>(data + 16 * i);
      even_weighted += even += pairs & 0xffff;
      odd_weighted += odd += pairs >> 16;
    }
    weighted_ += 8 * count * plain_;
    for (u64 lane = 0; lane < 4; ++lane) {
      plain_ += u64{even[lane]} + odd[lane];
      weighted_ += 8 * (u64{even_weighted[lane]} + odd_weighted[lane]) - 2 * lane * even[lane] -
                   (2 * lane + 1) * odd[lane];
    }
    plain_ = reduce(plain_);
    weighted_ = reduce(weighted_);
  }

  /// HDF5 sums big-endian words. Modulo 65535, swapping a word's bytes multiplies it by 256.
  u32 checksum() const { return reduce(256 * weighted_) << 16 | reduce(256 * plain_); }

 private:
  /// As in HDF5, a multiple of 65535 other than 0 stays 65535.
  static u32 reduce(u64 sum) { return sum == 0 ? 0 : static_cast<u32>((sum - 1) % 65535 + 1); }

  u64 plain_ = 0;
  u64 weighted_ = 0;
};

}  // namespace detail

/// The checksum of HDF5's Fletcher32 filter, which appends it to a chunk in little-endian order.
inline std::uint32_t fletcher32(const_bytes in) {
  detail::fletcher_sums sums;
  while (in.size() >= 16) {
    const std::size_t count = std::min(in.size() / 16, detail::fletcher_sums::max_vectors);
    sums.add_vectors(detail::raw(in), count);
    in = in.subspan(16 * count);
  }
  for (; in.size() >= 2; in = in.subspan(2)) sums.add_word(detail::load<detail::u16>(in.data()));
  if (!in.empty()) sums.add_word(*detail::raw(in));
  return sums.checksum();
}

}  // namespace wharf::codec
