#pragma once

#include <cstddef>
#include <deque>
#include <map>
#include <utility>
#include <vector>

#include <wharf/hdf5/datatype.hpp>
#include <wharf/repack/dataset.hpp>

namespace wharf::detail {

struct type_entry {
  handle id;  ///< Transient. Serves as the type in memory and in the output.
  hdf5::element_layout layout;
  std::vector<std::byte> encoded;
  index target = no_index;    ///< The type that values of this one have in the output.
  bool kept_foreign = false;  ///< It was to become native, but no native type holds its values.
};

/// The distinct datatypes of a file. Entries never move.
class type_table {
 public:
  explicit type_table(bool native) : native_(native) {}

  index intern(hid_t type) {
    const auto [place, is_new] = add(type);
    if (!is_new || !native_) return place;
    entries_[place].kept_foreign = !hdf5::fits_native(type);
    if (!entries_[place].kept_foreign)
      entries_[place].target =
          add(handle(H5Tget_native_type(type, H5T_DIR_ASCEND), "find the native type")).first;
    return place;
  }

  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }
  const type_entry& operator[](index place) const { return entries_[place]; }
  const type_entry& target(index place) const { return entries_[entries_[place].target]; }

 private:
  std::pair<index, bool> add(hid_t type) {
    std::vector<std::byte> encoded = hdf5::encode_type(type);
    if (const auto found = places_.find(encoded); found != places_.end())
      return {found->second, false};
    const auto place = static_cast<index>(entries_.size());
    // Not H5Tcopy, whose result still points at the input's shared header message.
    entries_.push_back({hdf5::decode_type(encoded), hdf5::element_layout(type), encoded, place});
    places_.emplace(std::move(encoded), place);
    return {place, true};
  }

  bool native_;
  std::deque<type_entry> entries_;
  std::map<std::vector<std::byte>, index> places_;
};

/// Converts `count` elements in place. `data` has room for them in the larger of the two types.
inline void convert_elements(hid_t from, hid_t to, std::size_t count, std::byte* data) {
  std::vector<std::byte> background(H5Tdetect_class(to, H5T_COMPOUND) > 0 ? count * H5Tget_size(to)
                                                                          : 0);
  check(H5Tconvert(from, to, count, data, background.empty() ? nullptr : background.data(),
                   H5P_DEFAULT),
        "convert to the native type");
}

}  // namespace wharf::detail
