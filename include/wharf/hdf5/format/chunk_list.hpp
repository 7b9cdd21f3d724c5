#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include <wharf/hdf5/format/reader.hpp>
#include <wharf/hdf5/shape.hpp>

namespace wharf::hdf5 {

struct stored_chunk {
  hsize_t number = 0;        ///< Row-major, among the chunks that cover the current extent.
  std::uint64_t offset = 0;  ///< From the start of the file, user block included.
  std::uint32_t size = 0;
  std::uint32_t skipped = 0;  ///< The filter mask: bit i is set if filter i was not applied.
};

inline std::uint32_t stored_size(std::uint64_t size) {
  if (size > UINT32_MAX) fail("a chunk is over the limit of 4 GiB");
  return static_cast<std::uint32_t>(size);
}

/// How a chunked dataset is tiled.
struct chunk_grid {
  const shape& space;
  const coords& chunk;
  std::uint64_t chunk_bytes;  ///< Before filtering.
};

namespace format {

inline void put_in_order(std::vector<stored_chunk>& chunks) {
  if (!std::ranges::is_sorted(chunks, {}, &stored_chunk::number))
    std::ranges::sort(chunks, {}, &stored_chunk::number);
  if (std::ranges::adjacent_find(chunks, {}, &stored_chunk::number) != chunks.end())
    damaged("a chunk is listed twice");
}

/// Checks and collects the entries of an index.
class chunk_list {
 public:
  struct entry {
    std::uint64_t address = no_address;
    std::uint64_t size = 0;
    std::uint64_t skipped = 0;
  };

  chunk_list(const image& file, const chunk_grid& tiling)
      : grid(tiling),
        position(tiling.chunk.size()),
        file_(file),
        counts_(tile_counts(tiling.space.extent, tiling.chunk)) {
    volume(counts_);  // Throws if chunk numbers would overflow.
    // The arrays number chunks within the largest extent, with the unlimited axis outermost.
    const coords limits = tile_counts(grid.space.limit, grid.chunk);
    for (std::size_t axis = 0; axis < limits.size(); ++axis) {
      const bool unlimited = grid.space.limit[axis] == H5S_UNLIMITED;
      array_axes_.emplace(unlimited ? array_axes_.begin() : array_axes_.end(), axis, limits[axis]);
    }
  }

  /// Reads the address, and the size and mask if `width` leaves room for them.
  entry read_entry(cursor& fields, std::uint64_t width) const {
    entry result{fields.address(file_.address_size), grid.chunk_bytes};
    if (width == file_.address_size) return result;
    result.size = fields.number(width - file_.address_size - 4);
    result.skipped = fields.number(4);
    return result;
  }

  /// Adds the chunk at `position`, unless it is unwritten or beyond the extent.
  void add(const entry& chunk) {
    if (chunk.address == no_address) return;
    hsize_t number = 0;
    for (std::size_t axis = 0; axis < counts_.size(); ++axis) {
      if (position[axis] >= counts_[axis]) return;
      number = number * counts_[axis] + position[axis];
    }
    if (chunk.size == 0 || !file_.holds(chunk.address, chunk.size))
      damaged("a chunk is empty or lies outside the file");
    chunks_.push_back({number, file_.base + chunk.address, stored_size(chunk.size),
                       static_cast<std::uint32_t>(chunk.skipped)});
  }

  /// Adds the chunk that an array or implicit index keeps at `slot`.
  void add_slot(std::uint64_t slot, const entry& chunk) {
    if (chunk.address == no_address) return;
    for (std::size_t place = array_axes_.size() - 1; place > 0; --place) {
      const auto [axis, count] = array_axes_[place];
      position[axis] = slot % count;
      slot /= count;
    }
    position[array_axes_[0].first] = slot;
    add(chunk);
  }

  std::vector<stored_chunk> sorted() && {
    put_in_order(chunks_);
    chunks_.shrink_to_fit();
    return std::move(chunks_);
  }

  const chunk_grid& grid;
  coords position;  ///< In chunks.

 private:
  const image& file_;
  coords counts_;
  std::vector<std::pair<std::size_t, hsize_t>> array_axes_;
  std::vector<stored_chunk> chunks_;
};

}  // namespace format
}  // namespace wharf::hdf5
