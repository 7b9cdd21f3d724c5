#pragma once

#include <wharf/atomic/strategy.hpp>

namespace wharf {

/// The whole 128-bit pointer, which sets no limit on ranks or offsets. No network updates so wide a
/// word, so every operation is a call on the variable's home rank.
struct remote_execution {
  using word = global_address;
  static constexpr unsigned generation_bits = global_address::generation_bits;

  static constexpr word encode(global_address address) { return address; }
  static constexpr global_address decode(word whole) { return whole; }
};

static_assert(AtomicStrategy<remote_execution>);

}  // namespace wharf
