#pragma once

#include <algorithm>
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

/// A dataset's stored values in the output, or its index.
struct size_estimate {
  std::uint64_t pieces = 0;  ///< Each is allocated on its own.
  std::uint64_t bytes = 0;
};

/// Predicts datasets' sizes by encoding samples of them.
class estimator {
 public:
  /// It samples about 16 MiB, or `most_share` of the data if that is less.
  estimator(const catalog& input, copy_context& context, double most_share)
      : input_(input), context_(context) {
    for (const dataset& d : input.table.datasets)
      total_ += static_cast<double>(unfiltered(d).bytes);
    sample_bytes_ = std::min(16.0 * mib, most_share * total_);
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
    credit_ += sample_bytes_ * static_cast<double>(size.bytes) / total_;
    const auto [ratio, is_new] = ratios_.try_emplace(
        {input_.table.source(d).type, describe(input_.table.target(d).filters)});
    if (is_new || credit_ > 0)
      ratio->second = input_.about(d.object, [&] { return sample(place, size.pieces); });
    size.bytes = static_cast<std::uint64_t>(ratio->second * static_cast<double>(size.bytes));
    return size;
  }

 private:
  static constexpr std::uint64_t most_samples = 256;

  size_estimate unfiltered(const dataset& d) const {
    const storage& source = input_.table.source(d);
    const storage& target = input_.table.target(d);
    if (d.route == route::no_data) return {};
    if (!target.is_chunked())
      return {target.layout == layout_kind::compact ? 0U : 1U,
              d.space.elements() * target.element_size};
    const std::uint64_t chunks = expected_chunks(d, source, target);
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
    credit_ = std::max(credit_, -sample_bytes_ / 16);
    return encoded / static_cast<double>(count * target.chunk_bytes());
  }

  const catalog& input_;
  copy_context& context_;
  double total_ = 0;
  double sample_bytes_ = 0;
  double credit_ = 0;
  std::map<std::pair<index, std::string>, double> ratios_;
};

}  // namespace wharf::detail
