#pragma once

#include <cstdint>
#include <map>
#include <utility>

#include <wharf/repack/copy/lent_filters.hpp>
#include <wharf/repack/input/slab_reader.hpp>

namespace wharf::detail {

/// Reads, for rank 0's workers, the datasets that are in merged files, or whose bytes only libhdf5
/// can find. Thread-safe: each call into libhdf5 takes the library lock.
class library_source {
 public:
  library_source(const catalog& input, std::size_t cache_bytes)
      : input_(input), cache_bytes_(cache_bytes) {}

  /// Reads from the merged file that holds `d`. `kept` is the caller's, and saves opening it again.
  void read_merged(const dataset& d, std::uint64_t offset, bytes out, file& kept) const {
    const index place = input_.objects[d.object].file;
    if (kept.name() != input_.files.name(place)) kept = file(input_.files.name(place), O_RDONLY);
    kept.read(offset, out);
    input_.files.require_unchanged(place);
  }

  /// Returns the chunk's filter mask.
  std::uint32_t read_chunk(const dataset& d, const coords& origin, bytes out) {
    const hdf5::library_lock lock;
    return hdf5::read_stored_chunk(open(d), origin.data(), out);
  }

  /// Reads `area` in the dataset's own type.
  void read_values(const dataset& d, const box& area, std::byte* out) {
    const hdf5::library_lock lock;
    const hid_t id = open(d);
    const selection spaces(id, area);
    check(H5Dread(id, input_.types[input_.table.source(d).type].id, spaces.in_memory,
                  spaces.in_file, H5P_DEFAULT, out),
          "read its values");
  }

 private:
  hid_t open(const dataset& d) {
    if (!open_.contains(d.object) && open_.size() >= 4) open_.erase(open_.begin());
    handle& id = open_[d.object];
    const object& about = input_.objects[d.object];
    if (!id.valid()) id = open_cached(input_.files.id(about.file), about.address, cache_bytes_);
    return id;
  }

  const catalog& input_;
  std::size_t cache_bytes_;
  std::map<index, handle> open_;
};

}  // namespace wharf::detail
