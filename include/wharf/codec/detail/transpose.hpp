#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstring>
#include <type_traits>

#include <wharf/codec/detail/memory.hpp>
#include <wharf/codec/detail/simd.hpp>

namespace wharf::codec::detail {

enum class direction : u8 { to_planes, to_elements };

/// Each round of zips rotates the bits of every byte's index by one place. So four rounds turn 16
/// elements of `Width` bytes into `Width` planes, and log2(`Width`) more turn them back.
template <int Rounds, std::size_t Width>
[[gnu::always_inline]] inline std::array<u8x16, Width> rotate_index(
    const std::array<u8x16, Width>& in) {
  if constexpr (Rounds == 0) {
    return in;
  } else {
    std::array<u8x16, Width> out;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < Width / 2; ++i) {
      out[2 * i] = zip<0>(in[i], in[i + Width / 2]);
      out[2 * i + 1] = zip<1>(in[i], in[i + Width / 2]);
    }
    return rotate_index<Rounds - 1>(out);
  }
}

/// Moves `count` elements to or from byte planes, a tile of elements and up to 16 planes at a time.
template <direction Way>
struct transposer {
  const u8* in;
  u8* out;
  std::size_t element_size;
  std::size_t count;

  void run() const {
    // An element narrower than its column is read or written together with bytes of the next.
    const std::size_t spare = element_size < 16 && !std::has_single_bit(element_size) ? 1 : 0;
    const std::size_t vectorised = (count - spare) / 16 * 16;
    for (std::size_t first = 0; first < vectorised; first += tile) {
      const std::size_t size = std::min(tile, vectorised - first);
      for (std::size_t byte = 0; byte < element_size; byte += 16) {
        const std::size_t width =
            std::bit_ceil(std::clamp<std::size_t>(element_size - byte, 2, 16));
        // The last column of a wide element overlaps the one before it.
        const std::size_t start = byte == 0 ? 0 : std::min(byte, element_size - width);
        if (width == 2) move_column<2>(first, size, start);
        if (width == 4) move_column<4>(first, size, start);
        if (width == 8) move_column<8>(first, size, start);
        if (width == 16) move_column<16>(first, size, start);
      }
    }
    for (std::size_t i = vectorised; i < count; ++i) {
      for (std::size_t byte = 0; byte < element_size; ++byte) {
        const std::size_t in_element = i * element_size + byte;
        const std::size_t in_plane = byte * count + i;
        out[to_planes ? in_plane : in_element] = in[to_planes ? in_element : in_plane];
      }
    }
  }

 private:
  static constexpr bool to_planes = Way == direction::to_planes;
  static constexpr std::size_t tile = 256;

  /// Planes pass through a buffer: they often lie a power of two apart, where moving a vector at a
  /// time would evict each cache line before it is done with.
  template <std::size_t Width>
  void move_column(std::size_t first, std::size_t size, std::size_t byte) const {
    std::array<std::array<u8x16, tile / 16>, Width> planes;
    const std::size_t stride = element_size;
    const std::size_t used = std::min(Width, stride);
    if constexpr (to_planes) {
      const u8* elements = in + first * stride + byte;
      for (std::size_t i = 0; i < size / 16; ++i) {
        const auto rows = rotate_index<4>(gather<Width>(elements + 16 * i * stride, stride));
#pragma GCC unroll 16
        for (std::size_t p = 0; p < Width; ++p) planes[p][i] = rows[p];
      }
      for (std::size_t p = 0; p < used; ++p)
        copy_row(out + (byte + p) * count + first, planes[p].data(), size);
    } else {
      for (std::size_t p = 0; p < Width; ++p)
        copy_row(planes[p].data(), in + (byte + std::min(p, used - 1)) * count + first, size);
      u8* elements = out + first * stride + byte;
      for (std::size_t i = 0; i < size / 16; ++i) {
        std::array<u8x16, Width> rows;
#pragma GCC unroll 16
        for (std::size_t p = 0; p < Width; ++p) rows[p] = planes[p][i];
        scatter(rotate_index<std::countr_zero(Width)>(rows), elements + 16 * i * stride, stride);
      }
    }
  }

  static void copy_row(void* to, const void* from, std::size_t size) {
    if (size == tile) {
#pragma GCC unroll 16
      for (std::size_t i = 0; i < tile; i += 16)
        store(static_cast<u8*>(to) + i, load<u8x16>(static_cast<const u8*>(from) + i));
    } else {
      std::memcpy(to, from, size);
    }
  }

  template <std::size_t Width>
  using word = std::conditional_t<Width == 2, u16, std::conditional_t<Width == 4, u32, u64>>;

  /// The first `Width` bytes of each of 16 elements.
  template <std::size_t Width>
  [[gnu::always_inline]] static std::array<u8x16, Width> gather(const u8* from,
                                                                std::size_t stride) {
    constexpr std::size_t per_row = 16 / Width;
    std::array<u8x16, Width> rows;
#pragma GCC unroll 16
    for (std::size_t r = 0; r < Width; ++r) {
      const u8* row = from + r * per_row * stride;
      if (per_row == 1 || stride == Width) {
        rows[r] = load<u8x16>(row);
      } else {
        vec<word<Width>, 16 / sizeof(word<Width>)> words{};
#pragma GCC unroll 8
        for (std::size_t i = 0; i < per_row; ++i) words[i] = load<word<Width>>(row + i * stride);
        rows[r] = std::bit_cast<u8x16>(words);
      }
    }
    return rows;
  }

  template <std::size_t Width>
  [[gnu::always_inline]] static void scatter(const std::array<u8x16, Width>& rows, u8* to,
                                             std::size_t stride) {
    constexpr std::size_t per_row = 16 / Width;
#pragma GCC unroll 16
    for (std::size_t r = 0; r < Width; ++r) {
      u8* row = to + r * per_row * stride;
      if (per_row == 1 || stride == Width) {
        store(row, rows[r]);
      } else {
        const auto words = std::bit_cast<vec<word<Width>, 16 / sizeof(word<Width>)>>(rows[r]);
#pragma GCC unroll 8
        for (std::size_t i = 0; i < per_row; ++i) store<word<Width>>(row + i * stride, words[i]);
      }
    }
  }
};

}  // namespace wharf::codec::detail
