#pragma once

// Older releases of libhdf5 (1.10.8 does, 2.2 does not) destroy values when they write arrays of
// compounds that hold strings or sequences. They convert each array with the background left by the
// one before, take its heap objects for ones being overwritten, and free them.

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <exception>
#include <vector>

#include <wharf/hdf5/datatype.hpp>
#include <wharf/hdf5/shape.hpp>

namespace wharf::hdf5 {

inline coords array_shape(hid_t type) {
  coords shape(static_cast<std::size_t>(check(H5Tget_array_ndims(type), "examine a type")));
  check(H5Tget_array_dims2(type, shape.data()), "examine a type");
  return shape;
}

/// A soft conversion between array types that gives every item a clean background.
inline herr_t convert_arrays(hid_t from, hid_t to, H5T_cdata_t* call, std::size_t count,
                             std::size_t stride, std::size_t, void* data, void*,
                             hid_t transfer) try {
  if (call->command == H5T_CONV_FREE) return 0;
  const handle from_item(H5Tget_super(from), "examine a type");
  const handle to_item(H5Tget_super(to), "examine a type");
  if (call->command == H5T_CONV_INIT) {
    call->need_bkg = H5T_BKG_NO;
    return array_shape(from) == array_shape(to) && element_layout(to_item).has_variable_length ? 0
                                                                                               : -1;
  }
  const std::size_t from_size = H5Tget_size(from);
  const std::size_t to_size = H5Tget_size(to);
  auto* const arrays = static_cast<std::byte*>(data);
  std::vector<std::byte> items(count * std::max(from_size, to_size));
  std::vector<std::byte> background(items.size());
  for (std::size_t i = 0; i < count; ++i)
    std::memcpy(&items[i * from_size], arrays + i * (stride > 0 ? stride : from_size), from_size);
  if (count > 0 && H5Tconvert(from_item, to_item, volume(array_shape(from), count), items.data(),
                              background.data(), transfer) < 0)
    return -1;
  for (std::size_t i = 0; i < count; ++i)
    std::memcpy(arrays + i * (stride > 0 ? stride : to_size), &items[i * to_size], to_size);
  return 0;
} catch (const std::exception&) {
  return -1;
}

/// Whether values of this layout need `convert_arrays` to be written safely.
inline bool needs_array_conversion(const element_layout& layout) {
  constexpr bool mended = H5_VERSION_GE(2, 2, 0);
  return !mended && std::ranges::any_of(layout.fields, [](const element_layout::field& member) {
    return !member.inner.empty() && member.inner[0].has_variable_length &&
           (member.kind == field_kind::array || needs_array_conversion(member.inner[0]));
  });
}

}  // namespace wharf::hdf5
