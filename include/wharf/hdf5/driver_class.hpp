#pragma once

#include <algorithm>
#include <cstdint>

#include <hdf5.h>

#if H5_VERSION_GE(1, 13, 0)
#include <H5FDdevelop.h>
#endif

namespace wharf::hdf5 {

/// A file driver's description, without its callbacks. `number` is from 256 to 511, the range
/// left for private use.
inline H5FD_class_t new_driver_class(const char* name, [[maybe_unused]] int number) {
  H5FD_class_t c{};
#if H5_VERSION_GE(1, 13, 2)
  c.version = H5FD_CLASS_VERSION;
  c.value = number;
#endif
  c.name = name;
  c.maxaddr = INT64_MAX;
  c.fc_degree = H5F_CLOSE_WEAK;
  const H5FD_mem_t free_lists[] = H5FD_FLMAP_DICHOTOMY;  // NOLINT(modernize-avoid-c-arrays)
  std::ranges::copy(free_lists, c.fl_map);
  return c;
}

}  // namespace wharf::hdf5
