#pragma once

#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include <wharf/core/error.hpp>

// What both sides of a comparison do with their data.
namespace bench {

/// Pieces of bulk data that may be on their way at once.
inline constexpr long bulk_window = 4;

inline void require(bool right) {
  if (!right) wharf::fail("a benchmark got a wrong result");
}

inline std::uint64_t sum_below(long count) {
  return static_cast<std::uint64_t>(count) * static_cast<std::uint64_t>(count - 1) / 2;
}

inline std::vector<std::uint64_t> bulk_data(std::size_t size) {
  std::vector<std::uint64_t> words(size / 8);
  std::ranges::iota(words, 0);
  return words;
}

/// Reads every word of `bulk_data`, and checks them.
[[gnu::noinline]] inline void read_bulk(std::span<const std::uint64_t> words) {
  require(std::reduce(words.begin(), words.end()) == sum_below(std::ssize(words)));
}

}  // namespace bench
