#pragma once

// Objects and links by file address, alike on every release of libhdf5 from 1.10.

#include <compare>
#include <cstdint>
#include <string>
#include <vector>

#include <wharf/core/bytes.hpp>
#include <wharf/hdf5/library.hpp>

namespace wharf::hdf5 {

#if H5_VERSION_GE(1, 12, 0)
using object_info = H5O_info1_t;
using link_info = H5L_info1_t;
inline constexpr auto iterate_links = H5Literate1;
#else
using object_info = H5O_info_t;
using link_info = H5L_info_t;
inline constexpr auto iterate_links = H5Literate;
#endif

/// Identifies an object for as long as its file stays open.
struct object_key {
  unsigned long file = 0;
  haddr_t address = HADDR_UNDEF;
  auto operator<=>(const object_key&) const = default;
};

inline object_info info_of(hid_t object, unsigned fields = H5O_INFO_BASIC) {
  object_info info{};
  check(H5Oget_info2(object, &info, fields), "examine an object");
  return info;
}

inline object_key key_of(hid_t object) {
  const object_info info = info_of(object);
  return {info.fileno, info.addr};
}

/// libhdf5 keeps no path for an object opened this way, or for those created in it. A path costs
/// time and memory in proportion to the depth.
inline handle open_object(hid_t file, haddr_t address) {
  return {H5Oopen_by_addr(file, address), "open an object"};
}

inline std::string file_name_of(hid_t object) {
  return read_text([&](char* text, std::size_t size) { return H5Fget_name(object, text, size); },
                   "get a file's name");
}

struct link {
  std::string name;
  H5L_type_t type = H5L_TYPE_HARD;
  H5T_cset_t encoding = H5T_CSET_ASCII;
  haddr_t address = HADDR_UNDEF;  ///< Of a hard link.
};

inline std::vector<link> links_of(hid_t group, H5_index_t index, H5_iter_order_t order) {
  std::vector<link> links;
  const auto add = [](hid_t, const char* name, const link_info* info, void* list) -> herr_t {
    return status_of([&] {
      static_cast<std::vector<link>*>(list)->push_back(
          {name, info->type, info->cset,
           info->type == H5L_TYPE_HARD ? info->u.address : HADDR_UNDEF});
    });
  };
  check(iterate_links(group, index, order, nullptr, add, &links), "list a group");
  return links;
}

/// The stored value of a link that is not hard. A user-defined link's class must be registered.
inline std::string link_value(hid_t group, const std::string& name) {
  H5L_info_t info{};
  check(H5Lget_info(group, name.c_str(), &info, H5P_DEFAULT), "examine a link");
  std::string value(info.u.val_size, '\0');
  check(H5Lget_val(group, name.c_str(), value.data(), value.size(), H5P_DEFAULT), "read a link");
  return value;
}

/// Reads a chunk as it is stored, into a buffer of its size, and returns its filter mask.
inline std::uint32_t read_stored_chunk(hid_t dataset, const hsize_t* offset, bytes out) {
  std::uint32_t mask = 0;
#if H5_VERSION_GE(2, 0, 0)
  std::size_t size = out.size();
  check(H5Dread_chunk2(dataset, H5P_DEFAULT, offset, &mask, out.data(), &size), "read a chunk");
#else
  check(H5Dread_chunk(dataset, H5P_DEFAULT, offset, &mask, out.data()), "read a chunk");
#endif
  return mask;
}

}  // namespace wharf::hdf5
