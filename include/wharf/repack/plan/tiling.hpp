#pragma once

// Cuts a dataset whose chunks change shape into cells that can be retiled one by one.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>

#include <wharf/repack/dataset.hpp>

namespace wharf::detail {

/// How a rank's memory budget is divided, and what else shapes the work. The same on every rank.
struct work_limits {
  std::size_t memory = 0;
  unsigned threads = 1;  ///< The most on any rank.
  unsigned ranks = 1;
  std::size_t job_bytes = mib;  ///< The data that a task should take on.

  /// For jobs and stages together. The rest is for libhdf5, the catalog and the coders.
  std::size_t data_memory() const { return memory / 4 * 3; }
  std::size_t largest_stage() const { return memory / 8 * 5; }
  std::size_t largest_task() const { return std::max(job_bytes, memory / 32); }
};

enum class staging : std::uint8_t {
  none,    ///< One task reads a cell and encodes it.
  memory,  ///< Many tasks read a cell into memory, then many encode it.
  file     ///< The same, through a scratch file.
};

struct tiling {
  coords cell;  ///< A whole number of output chunks.
  staging stage = staging::none;
  coords load_group{};  ///< The input chunks of one task, when staged.
  coords emit_group{};  ///< The output chunks of one task, when staged.
};

class tiler {
 public:
  tiler(const dataset& d, const storage& source, const storage& target, const work_limits& limits)
      : extent_(d.space.extent),
        element_size_(std::max(source.element_size, target.element_size)),
        limits_(limits),
        sparse_(target.is_chunked() && !source.chunk.empty() &&
                d.chunks.size() < volume(hdf5::tile_counts(extent_, source.chunk)) / 4),
        in_(tile_of(source, target)),
        out_(tile_of(target, source)) {}

  /// The smallest cells that decode each input chunk about once, as far as memory allows.
  tiling choose() const {
    const coords exact = aligned_cell();
    for (const std::size_t limit :
         {std::min(4 * limits_.job_bytes, limits_.largest_task()), limits_.largest_task()}) {
      const coords cell = shrunk(exact, limit);
      if (bytes_in(cell) <= limit && (sparse_ || rereads(cell) <= 1.1))
        return {sparse_ ? cell : grow(cell, extent_, limits_.job_bytes)};
    }
    // Big enough that threads seldom wait between loading and encoding; small enough for each rank
    // to have one.
    const std::uint64_t share = ceil_div(bytes_in(extent_), limits_.ranks);
    const std::uint64_t busy =
        limits_.threads * std::max({bytes_in(in_), bytes_in(out_), std::uint64_t{8 * mib}});
    const std::uint64_t room = std::min<std::uint64_t>(limits_.largest_stage(), share);
    coords cell = shrunk(exact, room);
    const double allowed = spill_cost * rereads(shrunk(exact, share));
    if (sparse_ || rereads(cell) <= allowed)
      return staged(sparse_ ? cell : grow(cell, extent_, std::min(busy, room)), staging::memory,
                    limits_.job_bytes);

    for (std::uint64_t limit = 2 * room; limit <= most_stages * room && rereads(cell) > 1.25;
         limit *= 2)
      cell = shrunk(exact, std::min(limit, share));
    // A piece of the scratch file is what a load group and an emit group have in common.
    const auto group =
        static_cast<std::size_t>(std::sqrt(static_cast<double>(bytes_in(cell)) * 64.0 * kib));
    return staged(cell, staging::file,
                  std::clamp(group, limits_.job_bytes, 2 * limits_.largest_task()));
  }

 private:
  /// Writing a cell to a scratch file and reading it back, in decodings of it, plus the one.
  static constexpr double spill_cost = 2.0;
  /// The largest cell in a scratch file, in largest stages.
  static constexpr std::uint64_t most_stages = 256;
  static constexpr std::size_t shortest_run = 32 * kib;

  /// Data that is not chunked is read or written in runs, which should not be short.
  coords tile_of(const storage& form, const storage& other) const {
    if (!form.chunk.empty()) return form.chunk;
    coords run =
        grow(coords(extent_.size(), 1), extent_, std::min(shortest_run, limits_.job_bytes));
    for (std::size_t axis = 0; other.is_chunked() && axis < run.size(); ++axis)
      if (run[axis] > 1) run[axis] = ceil_div(run[axis], other.chunk[axis]) * other.chunk[axis];
    return run;
  }

  coords grow(const coords& shape, const coords& within, std::uint64_t size) const {
    return grown(shape, within, size / element_size_);
  }

  std::uint64_t bytes_in(const coords& shape) const {
    std::uint64_t size = element_size_;
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
      size *= std::min(shape[axis], extent_[axis]);
    return size;
  }

  /// The smallest cell whose walls cut no input chunk. For sparse data, one that can hold a chunk.
  coords aligned_cell() const {
    coords cell(extent_.size());
    for (std::size_t axis = 0; axis < cell.size(); ++axis) {
      const hsize_t chunks =
          sparse_ ? ceil_div(in_[axis], out_[axis]) : in_[axis] / std::gcd(in_[axis], out_[axis]);
      cell[axis] = out_[axis] * std::min(chunks, ceil_div(extent_[axis], out_[axis]));
    }
    return cell;
  }

  /// How many times the average input chunk is decoded.
  double rereads(const coords& cell) const {
    double factor = 1;
    for (std::size_t axis = 0; axis < cell.size(); ++axis) {
      const hsize_t walls = (extent_[axis] - 1) / cell[axis];
      const hsize_t harmless = walls / (in_[axis] / std::gcd(in_[axis], cell[axis]));
      factor *= 1 + static_cast<double>(walls - harmless) /
                        static_cast<double>(ceil_div(extent_[axis], in_[axis]));
    }
    return factor;
  }

  /// Halves the axis where that costs least, until the cell fits or is one output chunk.
  coords shrunk(coords cell, std::uint64_t limit) const {
    while (bytes_in(cell) > limit) {
      std::optional<coords> best;
      for (std::size_t axis = 0; axis < cell.size(); ++axis) {
        if (cell[axis] == out_[axis]) continue;
        coords half = cell;
        half[axis] = ceil_div(cell[axis] / out_[axis], 2) * out_[axis];
        if (!best || rereads(half) < rereads(*best)) best = std::move(half);
      }
      if (!best) break;
      cell = std::move(*best);
    }
    return cell;
  }

  tiling staged(const coords& cell, staging stage, std::size_t group_bytes) const {
    coords within = cell;
    for (std::size_t axis = 0; axis < cell.size(); ++axis)
      within[axis] = std::min(cell[axis], extent_[axis]);
    return {cell, stage, grow(in_, within, group_bytes), grow(out_, within, group_bytes)};
  }

  const coords& extent_;
  std::size_t element_size_;
  const work_limits& limits_;
  bool sparse_;
  coords in_;
  coords out_;
};

}  // namespace wharf::detail
