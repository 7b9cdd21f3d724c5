#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>

#include <wharf/atomic/gmp/global_big_integer.hpp>

namespace wharf {

namespace detail {

// A sum is one integer. Every finite double is a whole number of units of 2^-1074, and those lie
// above three counts of 64 bits: of NaNs, of +infinity and of -infinity.
inline constexpr int unit_exponent = -1074;
inline constexpr unsigned count_bits = 3 * 64;

inline mpz_class fixed_point_sum(std::span<const double> values) {
  // Each bin takes 32 exponents, which leaves its 128 bits room for 2^42 terms.
  std::array<__int128_t, 64> bins{};
  std::array<std::uint64_t, 3> counts{};
  for (const double value : values) {
    const auto bits = std::bit_cast<std::uint64_t>(value);
    const std::uint64_t exponent = bits >> 52 & 2047;
    const std::uint64_t fraction = bits << 12 >> 12;
    if (exponent == 2047) [[unlikely]] {
      ++counts[fraction != 0 ? 0 : 1 + (bits >> 63)];
      continue;
    }
    const std::uint64_t normal = exponent == 0 ? 0 : 1;
    const std::int64_t sign = std::bit_cast<std::int64_t>(bits) >> 63 | 1;
    const std::uint64_t place = exponent - normal;
    const std::int64_t scale = sign * (std::int64_t{1} << place % 32);
    bins[place / 32] += __int128_t{static_cast<std::int64_t>(fraction | normal << 52)} * scale;
  }
  mpz_class sum;
  for (std::size_t index = 0; index < bins.size(); ++index) {
    if (bins[index] == 0) continue;
    const mpz_class high(static_cast<long>(bins[index] >> 64));
    sum += ((high << 64) + static_cast<unsigned long>(bins[index])) << 32 * index;
  }
  for (const std::uint64_t count : counts) sum = (sum << 64) + count;
  return sum;
}

/// To the nearest, and ties to even. GMP's own conversion truncates.
inline double rounded(const mpz_class& sum) {
  using limits = std::numeric_limits<double>;
  const auto has = [&](unsigned which) {
    return mpz_scan1(sum.get_mpz_t(), 64UL * which) < 64UL * (which + 1);
  };
  if (has(2) || (has(1) && has(0))) return limits::quiet_NaN();
  if (has(1) || has(0)) return has(1) ? limits::infinity() : -limits::infinity();

  const mpz_class size = abs(sum >> count_bits);
  const std::size_t dropped =
      std::max<std::size_t>(mpz_sizeinbase(size.get_mpz_t(), 2), limits::digits) - limits::digits;
  std::uint64_t kept = mpz_class(size >> dropped).get_ui();
  if (dropped > 0 && mpz_tstbit(size.get_mpz_t(), dropped - 1) != 0 &&
      (kept % 2 != 0 || mpz_scan1(size.get_mpz_t(), 0) < dropped - 1))
    ++kept;
  const double magnitude =
      std::ldexp(static_cast<double>(kept), static_cast<int>(dropped) + unit_exponent);
  return sum < 0 ? -magnitude : magnitude;
}

}  // namespace detail

/// A sum of doubles without rounding error, so that it does not depend on their order or on how
/// they are spread over threads and ranks. Copies name the same sum.
template <AtomicStrategy Strategy = descriptor_table>
class exact_sum {
 public:
  /// Collective.
  explicit exact_sum(global_heap& heap, rank_id home = 0) : total_(heap, home) {}

  /// One atomic update, however many values there are.
  void add(std::span<const double> values) const {
    if (const mpz_class part = detail::fixed_point_sum(values); part != 0) total_.fetch_add(part);
  }

  void add(double value) const { add(std::span(&value, 1)); }

  /// The nearest double, with IEEE's rules for ties, overflow, infinities and NaN. Zero is +0.
  double value() const { return detail::rounded(total_.load()); }

  /// The sum of the finite values.
  mpq_class exact() const {
    return mpq_class(total_.load() >> detail::count_bits) >> -detail::unit_exponent;
  }

  /// Retires all that it holds. For one rank to call, once all have finished with it.
  void destroy() const { total_.destroy(); }

 private:
  global_big_integer<Strategy> total_;
};

}  // namespace wharf
