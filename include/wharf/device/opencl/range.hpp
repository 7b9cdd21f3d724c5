#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <utility>

#include <wharf/core/error.hpp>

namespace wharf {

/// Sizes along up to three axes.
struct extent {
  extent() = default;

  template <std::integral... Sizes>
    requires(sizeof...(Sizes) >= 1 && sizeof...(Sizes) <= 3)
  extent(Sizes... each) : axes(sizeof...(Sizes)), sizes{static_cast<std::size_t>(each)...} {
    if ((std::cmp_less(each, 0) || ...)) fail("a kernel's range cannot be negative");
  }

  unsigned axes = 0;
  std::array<std::size_t, 3> sizes{};
};

/// The work-items of a kernel: `{n}`, `{n, 64}`, `{n, 64, first}` or `{{width, height}, {8, 8}}`.
struct kernel_range {
  extent global;
  extent local = {};  ///< Left out, the driver chooses.
  extent offset = {};

  std::size_t items() const { return items_per_row() * global.sizes[last_axis()]; }
  unsigned last_axis() const { return global.axes - 1; }

  /// The items that share one index on the last axis.
  std::size_t items_per_row() const {
    std::size_t count = 1;
    for (unsigned axis = 0; axis < last_axis(); ++axis) count *= global.sizes[axis];
    return count;
  }

  void validate() const {
    if (global.axes == 0) fail("a kernel needs a global size");
    if ((local.axes != 0 && local.axes != global.axes) ||
        (offset.axes != 0 && offset.axes != global.axes))
      fail("a kernel's global size, local size and offset must have the same number of axes");
    std::size_t reach = 1;
    for (unsigned axis = 0; axis < global.axes; ++axis) {
      const std::size_t size = global.sizes[axis];
      if (local.axes != 0 && (local.sizes[axis] == 0 || size % local.sizes[axis] != 0))
        fail("the global size {} is not a multiple of the local size {}", size, local.sizes[axis]);
      std::size_t end = 0;
      if (__builtin_add_overflow(size, offset.sizes[axis], &end) ||
          __builtin_mul_overflow(reach, end, &reach))
        fail("a kernel's range has too many items");
    }
  }
};

}  // namespace wharf
