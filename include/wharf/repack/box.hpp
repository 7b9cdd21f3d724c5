#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include <wharf/core/bytes.hpp>
#include <wharf/hdf5/format/chunk_list.hpp>
#include <wharf/hdf5/shape.hpp>

namespace wharf::detail {

using hdf5::ceil_div;
using hdf5::coords;
using hdf5::stored_chunk;
using hdf5::volume;

/// A rectangular part of a dataset. Its elements lie in memory in row-major order.
struct box {
  coords start;
  coords size;

  std::size_t rank() const { return size.size(); }
  hsize_t end(std::size_t axis) const { return start[axis] + size[axis]; }
  bool operator==(const box&) const = default;
};

inline box whole(const coords& extent) { return {coords(extent.size()), extent}; }

/// The boxes must overlap.
inline box intersection(box a, const box& b) {
  for (std::size_t axis = 0; axis < a.rank(); ++axis) {
    const hsize_t end = std::min(a.end(axis), b.end(axis));
    a.start[axis] = std::max(a.start[axis], b.start[axis]);
    a.size[axis] = end - a.start[axis];
  }
  return a;
}

/// The tiles of one shape, laid from the dataset's origin, that overlap a box.
class tile_range {
 public:
  tile_range(const box& area, const coords& tile) : tile_(tile), first_(area.start), counts_(tile) {
    for (std::size_t axis = 0; axis < tile.size(); ++axis) {
      first_[axis] -= first_[axis] % tile[axis];
      counts_[axis] = ceil_div(area.end(axis) - first_[axis], tile[axis]);
    }
  }

  hsize_t count() const { return volume(counts_); }

  /// Sets `tile` to the one at this row-major place in the range, at full size.
  void get(hsize_t place, box& tile) const {
    hdf5::tile_origin(place, counts_, tile_, tile.start);
    for (std::size_t axis = 0; axis < first_.size(); ++axis) tile.start[axis] += first_[axis];
    tile.size = tile_;
  }

  box operator[](hsize_t place) const {
    box tile;
    get(place, tile);
    return tile;
  }

  /// The place of the tile that holds `element`.
  hsize_t place_of(const coords& element) const {
    hsize_t place = 0;
    for (std::size_t axis = 0; axis < first_.size(); ++axis)
      place = place * counts_[axis] + (element[axis] - first_[axis]) / tile_[axis];
    return place;
  }

  /// Calls `visit` with each run of `chunks`, a sorted list of places in this range, that overlaps
  /// `area`. The time follows the chunks found, not the area.
  template <class Visit>
  void for_each_stored(std::span<const stored_chunk> chunks, const box& area, const Visit& visit,
                       std::size_t axis = 0, hsize_t outer = 0) const {
    hsize_t stride = 1;
    for (std::size_t inner = axis + 1; inner < counts_.size(); ++inner) stride *= counts_[inner];
    const auto before = [&](hsize_t row) {
      const hsize_t limit = (outer * counts_[axis] + row) * stride;
      const auto end = std::partition_point(chunks.begin(), chunks.end(),
                                            [&](const auto& c) { return c.number < limit; });
      return static_cast<std::size_t>(end - chunks.begin());
    };
    chunks = chunks.first(before(ceil_div(area.end(axis), tile_[axis])));
    chunks = chunks.subspan(before(area.start[axis] / tile_[axis]));
    if (axis + 1 == counts_.size()) {
      if (!chunks.empty()) visit(chunks);
      return;
    }
    while (!chunks.empty()) {
      const hsize_t row = chunks.front().number / stride;
      const std::size_t in_row = before(row % counts_[axis] + 1);
      for_each_stored(chunks.first(in_row), area, visit, axis + 1, row);
      chunks = chunks.subspan(in_row);
    }
  }

 private:
  coords tile_;
  coords first_;
  coords counts_;
};

/// Multiplies `shape`, last axis first, until it covers `extent` or would pass `elements`. An axis
/// that is not covered is divided evenly.
inline coords grown(coords shape, const coords& extent, hsize_t elements) {
  hsize_t size = 1;
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    size *= std::min(shape[axis], extent[axis]);
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    const hsize_t needed = ceil_div(extent[axis], shape[axis]);
    const hsize_t allowed = std::max<hsize_t>(1, elements / size);
    const hsize_t steps = ceil_div(needed, allowed);
    size /= std::min(shape[axis], extent[axis]);
    shape[axis] *= ceil_div(needed, steps);
    size *= std::min(shape[axis], extent[axis]);
    if (steps > 1) break;
  }
  return shape;
}

/// The elements that precede `part` when `area` is stored tile by tile, `part` being one tile.
inline hsize_t tiled_offset(const box& area, const box& part) {
  hsize_t offset = 0;
  hsize_t outer = 1;
  for (std::size_t axis = 0; axis < area.rank(); ++axis) {
    offset = offset * area.size[axis] + outer * (part.start[axis] - area.start[axis]);
    outer *= part.size[axis];
  }
  return offset;
}

/// The runs of bytes that two boxes have in common.
class common_runs {
 public:
  /// Leaves out what lies beyond `extent`.
  common_runs(const box& from, const box& to, const coords& extent, std::size_t element_size)
      : length(element_size) {
    std::uint64_t from_stride = element_size;
    std::uint64_t to_stride = element_size;
    for (std::size_t axis = from.rank(); axis-- > 0;) {
      const hsize_t start = std::max(from.start[axis], to.start[axis]);
      const hsize_t count = std::min({from.end(axis), to.end(axis), extent[axis]}) - start;
      from_ += (start - from.start[axis]) * from_stride;
      to_ += (start - to.start[axis]) * to_stride;
      if (loops_ == 0 && from_stride == length && to_stride == length)
        length *= count;
      else if (count > 1)
        loop_[loops_++] = {count, from_stride, to_stride};
      from_stride *= from.size[axis];
      to_stride *= to.size[axis];
    }
  }

  /// Calls `visit` with the offsets of each run in the two boxes, in order.
  template <class Visit>
  void for_each(const Visit& visit) const {
    if (loops_ == 0) return visit(from_, to_);
    std::array<std::uint64_t, H5S_MAX_RANK> place;  // Only the first loops_ are used.
    std::fill_n(place.begin(), loops_, 0);
    const loop inner = loop_[0];
    for (std::uint64_t from = from_, to = to_;;) {
      for (std::uint64_t i = 0; i < inner.count; ++i)
        visit(from + i * inner.from, to + i * inner.to);
      std::size_t level = 1;
      for (; level < loops_ && ++place[level] == loop_[level].count; ++level) {
        from -= (place[level] - 1) * loop_[level].from;
        to -= (place[level] - 1) * loop_[level].to;
        place[level] = 0;
      }
      if (level == loops_) return;
      from += loop_[level].from;
      to += loop_[level].to;
    }
  }

  void copy(const std::byte* from, std::byte* to) const {
    const auto copy_runs = [&](auto size) {
      for_each([=](std::uint64_t a, std::uint64_t b) { std::memcpy(to + b, from + a, size); });
    };
    switch (
        length) {  // A short run is a load and a store, where a call would cost several times more.
      case 1:
        return copy_runs(std::integral_constant<std::size_t, 1>());
      case 2:
        return copy_runs(std::integral_constant<std::size_t, 2>());
      case 4:
        return copy_runs(std::integral_constant<std::size_t, 4>());
      case 8:
        return copy_runs(std::integral_constant<std::size_t, 8>());
      case 16:
        return copy_runs(std::integral_constant<std::size_t, 16>());
      case 32:
        return copy_runs(std::integral_constant<std::size_t, 32>());
      default:
        return copy_runs(length);
    }
  }

  std::uint64_t length;

 private:
  struct loop {
    std::uint64_t count, from, to;
  };

  std::array<loop, H5S_MAX_RANK> loop_;  // Innermost first.
  std::size_t loops_ = 0;
  std::uint64_t from_ = 0;
  std::uint64_t to_ = 0;
};

/// Repeats `element` through `out`. An empty one stands for zeros.
inline void fill_with(bytes out, const_bytes element) {
  if (element.empty()) {
    std::memset(out.data(), 0, out.size());
    return;
  }
  std::memcpy(out.data(), element.data(), element.size());
  for (std::size_t done = element.size(); done < out.size(); done *= 2)
    std::memcpy(&out[done], out.data(), std::min(done, out.size() - done));
}

}  // namespace wharf::detail
