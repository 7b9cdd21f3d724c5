#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include <wharf/core/error.hpp>

/// The tiny kernel, which every contender runs. Task `i` adds `i` to each element of an array.
namespace bench::tiny {

inline constexpr std::uint32_t tasks = 20'000;
inline constexpr std::size_t items = 64;
inline constexpr std::size_t bytes = items * sizeof(std::uint32_t);
inline constexpr const char* source =
    "kernel void add(global uint* values, uint amount) { values[get_global_id(0)] += amount; }";

/// Throws unless `values` started at 1 and was used by tasks `first`, `first + step` and so on.
inline void check(std::span<const std::uint32_t> values, std::uint32_t first, std::uint32_t step,
                  std::uint32_t count = tasks) {
  std::uint32_t expected = 1;
  for (std::uint32_t task = first; task < count; task += step) expected += task;
  for (const std::uint32_t value : values)
    if (value != expected) wharf::fail("a tiny kernel gave {}, not {}", value, expected);
}

}  // namespace bench::tiny
