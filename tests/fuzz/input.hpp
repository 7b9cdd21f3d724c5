#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <span>

#include <wharf/core/bytes.hpp>
#include <wharf/core/error.hpp>

namespace fuzz {

inline void require(bool holds) {
  if (!holds) std::abort();
}

/// Nothing if `action` throws a `wharf::error`. Any other exception ends the run.
template <class Action>
auto unless_refused(const Action& action) -> std::optional<decltype(action())> try {
  return action();
} catch (const wharf::error&) {
  return std::nullopt;
}

/// Hands out a fuzzer's bytes from the front, and zeros after the last.
struct input {
  wharf::const_bytes rest;

  wharf::const_bytes take(std::size_t size) {
    const wharf::const_bytes taken = rest.first(std::min(size, rest.size()));
    rest = rest.subspan(taken.size());
    return taken;
  }

  std::uint64_t number(std::size_t width = 1) {
    std::uint64_t value = 0;
    for (const std::byte digit : take(width)) value = value << 8 | std::to_integer<unsigned>(digit);
    return value;
  }
};

/// Defined by each fuzzer.
void run(input given);

}  // namespace fuzz

// NOLINTNEXTLINE(readability-identifier-naming,misc-definitions-in-headers): libFuzzer's entry.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  fuzz::run({std::as_bytes(std::span(data, size))});
  return 0;
}
