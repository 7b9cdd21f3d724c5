#pragma once

#include <cstdint>

namespace wharf {

/// A pointer, and how often the variable that held it had been written. A compare-exchange that
/// expects both fails if the pointer has changed and changed back.
template <class Pointer>
struct counted {
  Pointer pointer{};
  std::uint64_t count = 0;

  friend bool operator==(const counted&, const counted&) = default;
};

}  // namespace wharf
