#pragma once

// What libhdf5 itself can tell of a dataset's chunks.

#include <cstddef>
#include <vector>

#include <wharf/hdf5/format/chunk_list.hpp>
#include <wharf/hdf5/shape.hpp>

namespace wharf::hdf5 {

inline hsize_t count_chunks(hid_t dataset) {
  const handle space(H5Dget_space(dataset), "examine a dataset");
  hsize_t count = 0;
  check(H5Dget_num_chunks(dataset, space, &count), "count the chunks");
  return count;
}

inline H5D_chunk_index_t index_kind_of(hid_t dataset) {
  H5D_chunk_index_t kind = H5D_CHUNK_IDX_BTREE;
  check(H5Dget_chunk_index_type(dataset, &kind), "examine its chunk index");
  return kind;
}

/// Asks libhdf5 about the chunks one by one, for a file that has no image. The offsets and
/// masks stay unknown.
inline std::vector<stored_chunk> probe_chunks(hid_t dataset, const chunk_grid& grid) {
  const hsize_t expected = count_chunks(dataset);
  const coords counts = tile_counts(grid.space.extent, grid.chunk);
  std::vector<stored_chunk> chunks;
  coords origin(counts.size());
  const H5D_chunk_index_t kind = index_kind_of(dataset);
  // Asking for each chunk by its place in a B-tree is quadratic, but quicker if they are few.
  if ((kind == H5D_CHUNK_IDX_BTREE || kind == H5D_CHUNK_IDX_BT2) &&
      expected / 16 < volume(counts) / (expected + 1)) {
    const handle space(H5Dget_space(dataset), "examine a dataset");
    for (hsize_t place = 0; place < expected; ++place) {
      hsize_t size = 0;
      check(H5Dget_chunk_info(dataset, space, place, origin.data(), nullptr, nullptr, &size),
            "find a chunk");
      hsize_t number = 0;
      for (std::size_t axis = 0; axis < counts.size(); ++axis) {
        if (origin[axis] >= grid.space.extent[axis])
          format::damaged("a chunk is beyond the extent");
        number = number * counts[axis] + origin[axis] / grid.chunk[axis];
      }
      chunks.push_back({.number = number, .size = stored_size(size)});
    }
    format::put_in_order(chunks);
  }
  for (hsize_t number = 0, end = volume(counts); number < end && chunks.size() < expected;
       ++number) {
    tile_origin(number, counts, grid.chunk, origin);
    hsize_t size = 0;
    if (H5Dget_chunk_storage_size(dataset, origin.data(), &size) >= 0 && size > 0)
      chunks.push_back({.number = number, .size = stored_size(size)});
  }
  if (chunks.size() != expected) format::damaged("it lists chunks that cannot be found");
  return chunks;
}

}  // namespace wharf::hdf5
