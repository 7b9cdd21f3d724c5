#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include <wharf/hdf5/library.hpp>

namespace wharf::hdf5 {

/// One stage of a dataset's filter pipeline, as it is stored.
struct filter_spec {
  H5Z_filter_t id = 0;
  unsigned flags = H5Z_FLAG_OPTIONAL;
  std::vector<unsigned> values{};
  std::string name{};
  /// What to create a dataset with, where the filter then works `values` out from it.
  std::optional<std::vector<unsigned>> given{};

  /// Whether both turn the same bytes into the same bytes.
  bool operator==(const filter_spec& other) const {
    return id == other.id && values == other.values;
  }
  friend void serialize(auto& archive, filter_spec& self) {
    archive(self.id, self.flags, self.values, self.name, self.given);
  }
};

inline std::vector<filter_spec> filters_of(hid_t creation_list) {
  std::vector<filter_spec> filters(
      static_cast<std::size_t>(check(H5Pget_nfilters(creation_list), "list the filters")));
  for (unsigned place = 0; filter_spec & filter : filters) {
    std::size_t count = 256;  // The most that libhdf5 hands out.
    filter.values.resize(count);
    filter.name.resize(256);
    filter.id =
        check(H5Pget_filter2(creation_list, place++, &filter.flags, &count, filter.values.data(),
                             filter.name.size(), filter.name.data(), nullptr),
              "examine a filter");
    if (count > filter.values.size()) fail("filter {} has over 256 parameters", filter.id);
    filter.values.resize(count);
    filter.name.resize(filter.name.find('\0'));
  }
  return filters;
}

}  // namespace wharf::hdf5
