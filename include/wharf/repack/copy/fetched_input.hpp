#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include <wharf/repack/copy/extent.hpp>

namespace wharf::detail {

/// The input of one task, brought from rank 0 ahead of it, in the order in which it will be read.
class fetched_input {
 public:
  struct parcel {
    extent_list extents;
    std::vector<std::byte> data{};
  };

  explicit fetched_input(const extent_list& reads) {
    for (extent_list& each : in_parcels(reads)) parcels.push_back({std::move(each)});
  }

  /// Throws unless these are the next bytes.
  void read(std::uint64_t offset, bytes out) {
    while (!out.empty()) {
      if (parcel_ == parcels.size() || parcels[parcel_].extents[extent_].offset != offset)
        fail("byte {} of the input was not fetched", offset);
      parcel& from = parcels[parcel_];
      extent& rest = from.extents[extent_];
      const std::size_t size = std::min<std::uint64_t>(rest.size, out.size());
      copy_bytes(const_bytes(from.data).subspan(used_, size), out.data());
      out = out.subspan(size);
      rest = {offset += size, rest.size - size};
      used_ += size;
      if (rest.size > 0 || ++extent_ < from.extents.size()) continue;
      from = {};
      ++parcel_;
      extent_ = used_ = 0;
    }
  }

  std::vector<parcel> parcels;

 private:
  std::size_t parcel_ = 0;
  std::size_t extent_ = 0;
  std::size_t used_ = 0;
};

}  // namespace wharf::detail
