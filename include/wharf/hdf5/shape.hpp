#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include <wharf/hdf5/library.hpp>

namespace wharf::hdf5 {

/// A position or size, with one number for each axis.
using coords = std::vector<hsize_t>;

/// The product of `sizes` and `factor`; throws if it is 2^64 or more.
inline hsize_t volume(const coords& sizes, hsize_t factor = 1) {
  if (std::ranges::contains(sizes, hsize_t{0})) return 0;
  for (const hsize_t size : sizes)
    if (__builtin_mul_overflow(factor, size, &factor))
      fail("its extent is over the limit of 2^64 bytes");
  return factor;
}

inline hsize_t ceil_div(hsize_t a, hsize_t b) { return a / b + (a % b != 0 ? 1 : 0); }

/// How many tiles cover `extent` along each axis.
inline coords tile_counts(const coords& extent, const coords& tile) {
  coords counts(extent.size());
  for (std::size_t axis = 0; axis < extent.size(); ++axis)
    counts[axis] = ceil_div(extent[axis], tile[axis]);
  return counts;
}

/// Sets `origin` to the first element of the tile with this row-major number.
inline void tile_origin(hsize_t number, const coords& counts, const coords& tile, coords& origin) {
  origin.resize(counts.size());
  for (std::size_t axis = counts.size(); axis-- > 0; number /= counts[axis])
    origin[axis] = number % counts[axis] * tile[axis];
}

/// A dataspace as a value.
struct shape {
  H5S_class_t kind = H5S_SCALAR;
  coords extent;
  coords limit;

  hsize_t elements() const { return kind == H5S_NULL ? 0 : volume(extent); }
  bool operator==(const shape&) const = default;
  friend void serialize(auto& archive, shape& self) { archive(self.kind, self.extent, self.limit); }
};

inline shape shape_of(hid_t space) {
  shape result;
  result.kind = check(H5Sget_simple_extent_type(space), "examine a dataspace");
  if (result.kind != H5S_SIMPLE) return result;
  const auto rank = check(H5Sget_simple_extent_ndims(space), "examine a dataspace");
  result.extent.resize(static_cast<std::size_t>(rank));
  result.limit.resize(static_cast<std::size_t>(rank));
  check(H5Sget_simple_extent_dims(space, result.extent.data(), result.limit.data()),
        "examine a dataspace");
  return result;
}

inline handle make_space(const coords& extent, const hsize_t* limit = nullptr) {
  return {H5Screate_simple(static_cast<int>(extent.size()), extent.data(), limit),
          "make a dataspace"};
}

inline handle make_space(const shape& form) {
  if (form.kind != H5S_SIMPLE) return {H5Screate(form.kind), "make a dataspace"};
  return make_space(form.extent, form.limit.data());
}

}  // namespace wharf::hdf5
