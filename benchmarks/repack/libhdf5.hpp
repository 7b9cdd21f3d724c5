#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include <hdf5.h>

#include <wharf/core/error.hpp>

// Separate from wharf's own wrappers, so that the check shares no code with what it checks.
namespace bench::h5 {

using shape = std::vector<hsize_t>;

/// Throws libhdf5's innermost complaint if `result` is negative.
template <class Result>
Result check(Result result) {
  if (result >= 0) return result;
  std::string cause;
  const auto keep = [](unsigned, const H5E_error2_t* error, void* text) {
    *static_cast<std::string*>(text) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_DOWNWARD, keep, &cause);
  wharf::fail("libhdf5: {}", cause);
}

/// Owns an identifier of any kind.
class id {
 public:
  explicit id(hid_t value) : value_{check(value)} {}
  id(id&& other) noexcept : value_{std::exchange(other.value_, H5I_INVALID_HID)} {}
  ~id() {
    if (value_ >= 0) H5Idec_ref(value_);
  }

  operator hid_t() const { return value_; }

 private:
  hid_t value_;
};

inline id open(const std::filesystem::path& file) {
  return id{H5Fopen(file.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT)};
}

inline shape extent(hid_t space) {
  shape dims(static_cast<std::size_t>(check(H5Sget_simple_extent_ndims(space))));
  check(H5Sget_simple_extent_dims(space, dims.data(), nullptr));
  return dims;
}

/// Empty unless the creation properties have a chunked layout.
inline shape chunk_shape(hid_t properties) {
  if (H5Pget_layout(properties) != H5D_CHUNKED) return {};
  shape dims(H5S_MAX_RANK);
  dims.resize(static_cast<std::size_t>(check(H5Pget_chunk(properties, H5S_MAX_RANK, dims.data()))));
  return dims;
}

inline std::size_t element_count(hid_t space) {
  return static_cast<std::size_t>(check(H5Sget_simple_extent_npoints(space)));
}

/// The pair of dataspaces that one transfer takes.
struct slab {
  id memory;
  id file;
};

/// Selects `count` positions of the dataset's first axis, and all of its other axes.
inline slab select_rows(hid_t dataset, hsize_t first, hsize_t count) {
  id file{H5Dget_space(dataset)};
  shape dims = extent(file);
  shape start(dims.size());
  start.at(0) = first;
  dims.at(0) = count;
  check(H5Sselect_hyperslab(file, H5S_SELECT_SET, start.data(), nullptr, dims.data(), nullptr));
  return {id{H5Screate_simple(static_cast<int>(dims.size()), dims.data(), nullptr)},
          std::move(file)};
}

}  // namespace bench::h5
