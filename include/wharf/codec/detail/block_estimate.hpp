#pragma once

#include <algorithm>
#include <array>
#include <bit>

#include <wharf/codec/detail/block_code.hpp>
#include <wharf/codec/detail/memory.hpp>
#include <wharf/codec/detail/simd.hpp>
#include <wharf/codec/detail/tokens.hpp>

namespace wharf::codec::detail {

using f32x4 = vec<float, 4>;

/// Within 0.0002 of the logarithm, for positive lanes.
inline f32x4 rough_log2(f32x4 x) {
  const auto bits = std::bit_cast<vec<int, 4>>(x);
  const f32x4 m = std::bit_cast<f32x4>((bits & 0x7fffff) | 0x3f800000) - 1.0F;
  // NOLINTNEXTLINE(modernize-use-std-numbers): a fitted coefficient happens to be near 1 / pi.
  const f32x4 of_mantissa = m * (1.438068F + m * (-0.674667F + m * (0.317970F - m * 0.081371F)));
  return __builtin_convertvector((bits >> 23) - 127, f32x4) + of_mantissa;
}

/// The bits that a block would take, found without building a code for it.
struct block_estimate {
  float symbols = 0;  ///< In a dynamic block.
  float header = 80;
  float fixed = 0;  ///< The whole block in the fixed code.

  block_estimate() = default;
  explicit block_estimate(const symbol_counts& counts) {
    add(counts, 0, first_distance);
    add(counts, first_distance, alphabet_size);
  }

 private:
  static float sum_lanes(f32x4 x) { return x[0] + x[1] + x[2] + x[3]; }

  static constexpr auto as_floats = [](const code_lengths& lengths) {
    std::array<float, alphabet_size> floats{};
    std::ranges::copy(lengths, floats.begin());
    return floats;
  };

  void add(const symbol_counts& counts, u32 first, u32 last) {
    static constexpr auto extra = as_floats(extra_bits);
    static constexpr auto fixed_length = as_floats(fixed_lengths);
    f32x4 total{};
    f32x4 most{};
    f32x4 weighted_logs{};
    f32x4 extras{};
    f32x4 fixed_bits{};
    u32 header_bits = 0;
    for (u32 s = first; s < last; s += 4) {
      const auto whole = load<vec<int, 4>>(&counts[s]);
      const u32 used = lane_mask(whole > 0);
      if (used == 0) continue;
      const f32x4 count = __builtin_convertvector(whole, f32x4);
      total += count;
      most = most > count ? most : count;
      weighted_logs += count * rough_log2(count);
      extras += count * load<f32x4>(&extra[s]);
      fixed_bits += count * load<f32x4>(&fixed_length[s]);
      header_bits += used == 0xffff ? 10 : 13;
    }
    // No symbol takes less than a bit, which leaves the others half of the code space.
    const float all = sum_lanes(total);
    const float top = std::max({most[0], most[1], most[2], most[3]});
    const f32x4 terms{all, top, all - top};
    const f32x4 logs = terms * rough_log2(terms);
    symbols += (2 * top > all ? all + logs[1] + logs[2] : logs[0]) - sum_lanes(weighted_logs) +
               sum_lanes(extras);
    header += static_cast<float>(header_bits);
    fixed += sum_lanes(fixed_bits + extras);
  }
};

}  // namespace wharf::codec::detail
