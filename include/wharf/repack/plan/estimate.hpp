#pragma once

// Predicts the size of the output from samples, for a dry run and for choosing a page size.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <map>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

#include <wharf/repack/copy/worker.hpp>
#include <wharf/repack/input/catalog.hpp>

namespace wharf::detail {

/// A dataset's stored values in the output.
struct size_estimate {
  std::uint64_t pieces = 0;  ///< Chunks, or 1 if it is contiguous.
  std::uint64_t bytes = 0;
};

class estimator {
 public:
  estimator(const catalog& input, copy_context& context) : input_(input), context_(context) {
    for (const dataset& d : input.table.datasets)
      total_ += static_cast<double>(unfiltered(d).bytes);
  }

  size_estimate operator()(index place) {
    const dataset& d = input_.table.datasets[place];
    size_estimate size = unfiltered(d);
    if (d.route == route::stored_bytes) size.bytes = d.stored_bytes;
    if ((d.route != route::codecs && d.route != route::libhdf5_filters) ||
        input_.table.target(d).filters.empty())
      return size;

    // Each dataset earns its share of the sampling. One that has too little borrows a like one's
    // ratio.
    credit_ += sample_bytes * static_cast<double>(size.bytes) / total_;
    const auto [ratio, is_new] = ratios_.try_emplace(
        {input_.table.source(d).type, describe(input_.table.target(d).filters)});
    if (is_new || credit_ > 0)
      ratio->second = input_.about(d.object, [&] { return sample(place, size.pieces); });
    size.bytes = static_cast<std::uint64_t>(ratio->second * static_cast<double>(size.bytes));
    return size;
  }

 private:
  static constexpr double sample_bytes = 16.0 * mib;
  static constexpr std::uint64_t most_samples = 256;

  size_estimate unfiltered(const dataset& d) const {
    const storage& source = input_.table.source(d);
    const storage& target = input_.table.target(d);
    if (d.route == route::no_data) return {};
    if (!target.is_chunked())
      return {target.layout == layout_kind::compact ? 0U : 1U,
              d.space.elements() * target.element_size};
    std::uint64_t chunks = volume(hdf5::tile_counts(d.space.extent, target.chunk));
    if (!is_dense(d, source))
      chunks = std::min<std::uint64_t>(
          chunks, d.chunks.size() * volume(hdf5::tile_counts(source.chunk, target.chunk)));
    return {chunks, chunks * target.chunk_bytes()};
  }

  /// Encodes chunks spread over the dataset, and returns their size over their unfiltered size.
  double sample(index place, std::uint64_t chunks) {
    const dataset& d = input_.table.datasets[place];
    const storage& source = input_.table.source(d);
    const storage& target = input_.table.target(d);
    const box all = whole(d.space.extent);
    const tile_range grid(all, target.chunk);
    double encoded = 0;
    std::uint64_t count = 0;
    do {
      const double fraction = std::fmod(0.5 + std::numbers::phi * static_cast<double>(count), 1.0);
      const auto pick = [&](hsize_t among) {
        return static_cast<hsize_t>(fraction * static_cast<double>(among));
      };
      const hsize_t number =
          is_dense(d, source)
              ? pick(grid.count())
              : grid.place_of(
                    tile_range(all, source.chunk)[d.chunks[pick(d.chunks.size())].number].start);
      const box area = intersection(grid[number], all);
      batch made(context_.memory, encoded_bound(target.filters, target.chunk_bytes()));
      worker(context_, made, false).copy_cell(place, area);
      encoded += static_cast<double>(made.size());
      const std::uint64_t decoded =
          source.is_chunked() ? tile_range(area, source.chunk).count() * source.chunk_bytes() : 0;
      credit_ -= static_cast<double>(std::max<std::uint64_t>(decoded, target.chunk_bytes()));
    } while (++count < std::min(chunks, most_samples) && credit_ > 0);
    credit_ = std::max(credit_, -sample_bytes / 16);
    return encoded / static_cast<double>(count * target.chunk_bytes());
  }

  const catalog& input_;
  copy_context& context_;
  double total_ = 0;
  double credit_ = 0;
  std::map<std::pair<index, std::string>, double> ratios_;
};

/// No less than the index of a dataset with `chunks` chunks takes, unless they are scattered.
inline std::uint64_t index_bytes(const dataset& d, const storage& target, std::uint64_t chunks,
                                 H5F_libver_t low) {
  if (!target.is_chunked() || chunks == 0) return 0;
  const std::uint64_t rank = target.chunk.size();
  if (low < H5F_LIBVER_V110)
    return (24 + 64 * 8 + 65 * (16 + 8 * rank)) * (chunks <= 64 ? 1 : 2 + chunks / 48);
  const std::uint64_t size_width =
      low > H5F_LIBVER_V110 ? 8 : std::bit_width(target.chunk_bytes()) / 8 + 2;
  const std::uint64_t entry = target.filters.empty() ? 8 : 12 + size_width;
  const auto unlimited = std::ranges::count(d.space.limit, H5S_UNLIMITED);
  if (unlimited > 1) return 4200 + (entry + 8 * rank) * chunks * 9 / 4;
  coords span = d.space.limit;
  for (std::size_t axis = 0; axis < rank; ++axis)
    if (span[axis] == H5S_UNLIMITED) span[axis] = d.space.extent[axis];
  const std::uint64_t slots = volume(hdf5::tile_counts(span, target.chunk));
  if (unlimited == 1) return 1200 + entry * std::min(slots, 1024 * chunks) * 5 / 4;
  return slots == 1 ? 0 : 64 + entry * slots + slots / 128;
}

/// The sizes of every dataset and index of the output.
class size_forecast {
 public:
  size_forecast(const catalog& input, copy_context& context, H5F_libver_t low) : input_(input) {
    estimator estimate(input, context);
    for (index place = 0; place < input.table.datasets.size(); ++place) {
      const dataset& d = input.table.datasets[place];
      datasets.push_back(estimate(place));
      indexes_.push_back(index_bytes(d, input.table.target(d), datasets.back().pieces, low));
    }
  }

  /// Strings and sequences lie in heaps whose size is known only as what is left of the input.
  std::uint64_t file_bytes(std::uint64_t input_bytes) const {
    std::uint64_t data = 0;
    std::uint64_t metadata = input_.header_bytes;
    std::uint64_t rest_of_input = input_bytes;
    bool has_heaps = false;
    for (index place = 0; place < datasets.size(); ++place) {
      const dataset& d = input_.table.datasets[place];
      data += datasets[place].bytes;
      metadata += indexes_[place];
      rest_of_input -= std::min(rest_of_input, d.stored_bytes);
      has_heaps |= d.route == route::libhdf5 &&
                   input_.types[input_.table.source(d).type].layout.has_variable_length;
    }
    return data + (has_heaps ? std::max(metadata, rest_of_input) : metadata);
  }

  /// The largest page up to `largest` that wastes under 4%, or else the one that wastes least.
  std::uint64_t best_page(std::uint64_t input_bytes, std::uint64_t largest) const {
    const double allowed = 0.04 * static_cast<double>(file_bytes(input_bytes));
    std::uint64_t best = 512;
    for (std::uint64_t page = 1024; page <= largest; page *= 2)
      if (waste(page) <= std::max(allowed, waste(best))) best = page;
    return best;
  }

  std::uint64_t index_room(std::uint64_t page) const {
    std::uint64_t room = 0;
    // A block that does not fit in what is left of a page starts a new one.
    for (const std::uint64_t size : indexes_)
      room += size + std::min(size, page) / 2 + (size > page / 4 ? size / 4 : 0);
    return (room / page + 1) * page;
  }

  std::vector<size_estimate> datasets;

 private:
  /// A piece under a page never crosses into the next, and a larger one starts a page and ends it.
  double waste(std::uint64_t page) const {
    const auto size = static_cast<double>(page);
    double total = 3 * size;  // The last page of metadata, of indexes and of data.
    for (const size_estimate& each : datasets) {
      if (each.pieces == 0) continue;
      const double piece = static_cast<double>(each.bytes) / static_cast<double>(each.pieces);
      total += static_cast<double>(each.pieces) *
               (piece >= size ? 0.75 * size : std::min(0.75 * size, piece * piece / size));
    }
    return total;
  }

  const catalog& input_;
  std::vector<std::uint64_t> indexes_;
};

}  // namespace wharf::detail
