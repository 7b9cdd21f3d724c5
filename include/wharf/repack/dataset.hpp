#pragma once

// What every rank knows about the datasets: plain values that can travel as parcels.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#include <wharf/hdf5/class_registry.hpp>
#include <wharf/parcel/serialization.hpp>
#include <wharf/repack/box.hpp>
#include <wharf/repack/report.hpp>

namespace wharf::detail {

using hdf5::check;
using hdf5::filter_spec;
using hdf5::handle;

/// A place in one of the catalog's lists.
using index = std::uint32_t;
inline constexpr index no_index = ~index{0};

enum class layout_kind : std::uint8_t { compact, contiguous, chunked, virtual_, external };

/// How a dataset stores its values, apart from its extent.
struct storage {
  index type = 0;  ///< In the catalog's type table.
  std::vector<std::byte> encoded_type;
  std::size_t element_size = 0;

  layout_kind layout = layout_kind::contiguous;
  /// A virtual dataset that is pulled in is given the output's, and lists those that it maps.
  coords chunk;
  std::vector<filter_spec> filters;
  bool unfiltered_edges = false;
  /// A plugin would rewrite the parameters in `filters` if it saw a dataset being created.
  bool pinned = false;

  H5D_alloc_time_t allocation_time = H5D_ALLOC_TIME_DEFAULT;
  H5D_fill_time_t fill_time = H5D_FILL_TIME_IFSET;
  H5D_fill_value_t fill_state = H5D_FILL_VALUE_DEFAULT;
  std::vector<std::byte> fill;  ///< A user-defined value that holds no pointers.

  bool is_chunked() const { return layout == layout_kind::chunked; }
  bool is_elsewhere() const {
    return layout == layout_kind::virtual_ || layout == layout_kind::external;
  }
  std::size_t chunk_bytes() const { return volume(chunk, element_size); }
  /// What an element that was never written reads as; empty for zeros.
  const_bytes background() const { return fill_time == H5D_FILL_TIME_NEVER ? const_bytes() : fill; }

  friend void serialize(auto& archive, storage& self) {
    archive(self.type, self.encoded_type, self.element_size, self.layout, self.chunk, self.filters,
            self.unfiltered_edges, self.pinned, self.allocation_time, self.fill_time,
            self.fill_state, self.fill);
  }
};

/// What a dataset's offsets point into. Only rank 0 can read any but the input.
enum class whereabouts : std::uint8_t { input, merged_file, library };

struct dataset {
  index object = 0;
  index source = 0;  ///< In the table of storage forms, like `target`.
  index target = 0;
  hdf5::shape space;
  std::vector<stored_chunk> chunks;
  std::uint64_t offset = 0;  ///< Of contiguous data.
  std::uint64_t stored_bytes = 0;
  whereabouts found_in = whereabouts::library;

  wharf::route route = route::no_data;
  /// Each chunk is decoded again after encoding, and must come out the same.
  bool check_round_trip = false;
  /// Stored bytes that end in a checksum are checked as they are copied.
  bool check_sums = false;
  /// Its chunks are few among the possible ones, for each of which an array index has a slot.
  bool needs_btree = false;

  friend void serialize(auto& archive, dataset& self) {
    archive(self.object, self.source, self.target, self.space, self.chunks, self.offset,
            self.stored_bytes, self.found_in, self.route, self.check_round_trip, self.check_sums,
            self.needs_btree);
  }
};

/// The datasets of a file, in the order of their creation.
class dataset_table {
 public:
  /// Equal forms share one place: most files have few, however many datasets.
  index intern(const storage& form) {
    const auto [place, is_new] =
        places_.try_emplace(to_bytes(form), static_cast<index>(forms.size()));
    if (is_new) forms.push_back(form);
    return place->second;
  }

  const storage& source(const dataset& d) const { return forms[d.source]; }
  const storage& target(const dataset& d) const { return forms[d.target]; }

  friend void serialize(auto& archive, dataset_table& self) { archive(self.forms, self.datasets); }

  std::vector<storage> forms;
  std::vector<dataset> datasets;

 private:
  std::map<std::vector<std::byte>, index> places_;
};

/// Whether every element has been written, or at least has a place in the file.
inline bool is_dense(const dataset& d, const storage& source) {
  return source.chunk.empty() ||
         d.chunks.size() == volume(hdf5::tile_counts(d.space.extent, source.chunk));
}

/// About how many chunks a chunked `target` will store.
inline hsize_t expected_chunks(const dataset& d, const storage& source, const storage& target) {
  const hsize_t all = volume(hdf5::tile_counts(d.space.extent, target.chunk));
  if (is_dense(d, source)) return all;
  return std::min<hsize_t>(all,
                           d.chunks.size() * volume(hdf5::tile_counts(source.chunk, target.chunk)));
}

/// The slots of an array index: one for each chunk that the dataset could have without growing
/// along an unlimited axis.
inline double array_slots(const dataset& d, const storage& target) {
  double slots = 1;
  for (std::size_t axis = 0; axis < target.chunk.size(); ++axis) {
    const hsize_t span =
        d.space.limit[axis] == H5S_UNLIMITED ? d.space.extent[axis] : d.space.limit[axis];
    slots *= static_cast<double>(ceil_div(span, target.chunk[axis]));
  }
  return slots;
}

}  // namespace wharf::detail
