#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <vector>

#include <wharf/repack/plan/estimate.hpp>

namespace wharf::detail {

/// No less than the index of a dataset with `chunks` chunks takes, unless they are scattered.
inline size_estimate index_size(const dataset& d, const storage& target, std::uint64_t chunks,
                                H5F_libver_t low) {
  if (!target.is_chunked() || chunks == 0) return {};
  const std::uint64_t rank = target.chunk.size();
  if (low < H5F_LIBVER_V110 || d.needs_btree) {
    const std::uint64_t nodes = chunks <= 64 ? 1 : 2 + chunks / 48;
    return {nodes, nodes * (24 + 64 * std::uint64_t{8} + 65 * (16 + 8 * rank))};
  }
  const auto size_width = static_cast<std::uint64_t>(
      low > H5F_LIBVER_V110 ? 8 : (std::bit_width(target.chunk_bytes()) + 15) / 8);
  const std::uint64_t entry = target.filters.empty() ? 8 : 12 + size_width;
  const auto unlimited = std::ranges::count(d.space.limit, H5S_UNLIMITED);
  if (unlimited > 1) {  // A B-tree whose nodes are two thirds full at worst.
    const std::uint64_t nodes = 2 + (entry + 8 * rank) * chunks / 1300;
    return {nodes, nodes * 2048};
  }
  const double slots = array_slots(d, target);
  const auto bytes = static_cast<std::uint64_t>(static_cast<double>(entry) * slots);
  if (unlimited == 0)
    return slots == 1 ? size_estimate() : size_estimate{1, 64 + bytes + bytes / 1024};
  // An extensible array's blocks grow with the root of their number, and the last is part empty.
  const auto blocks = static_cast<std::uint64_t>(3 + 0.75 * std::sqrt(slots));
  return {blocks, 512 + bytes + blocks * (40 + 8 * entry)};
}

/// The sizes of every dataset and index of the output, for a dry run or to choose a page size.
class size_forecast {
 public:
  size_forecast(const catalog& input, copy_context& context, H5F_libver_t low, double most_sampled)
      : input_(input) {
    estimator estimate(input, context, most_sampled);
    for (index place = 0; place < input.table.datasets.size(); ++place) {
      const dataset& d = input.table.datasets[place];
      datasets.push_back(estimate(place));
      indexes_.push_back(index_size(d, input.table.target(d), datasets.back().pieces, low));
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
      metadata += indexes_[place].bytes;
      rest_of_input -= std::min(rest_of_input, d.stored_bytes);
      has_heaps |= d.route == route::libhdf5 &&
                   input_.types[input_.table.source(d).type].layout.has_variable_length;
    }
    return data + (has_heaps ? std::max(metadata, rest_of_input) : metadata);
  }

  /// The largest page up to `largest` that wastes under 3.5%, or else the one that wastes least.
  std::uint64_t best_page(std::uint64_t input_bytes, std::uint64_t largest) const {
    const auto waste =
        [&](std::uint64_t page) {  // With the last page of headers, indexes and data.
          return padding(datasets, page) + padding(indexes_, page) + 3 * page;
        };
    const std::uint64_t allowed = file_bytes(input_bytes) / 200 * 7;
    std::uint64_t best = 512;
    for (std::uint64_t page = 1024; page <= largest; page *= 2)
      if (waste(page) <= std::max(allowed, waste(best))) best = page;
    return best;
  }

  /// The pages to keep for all the indexes, in bytes.
  std::uint64_t index_room(std::uint64_t page) const {
    std::uint64_t room = padding(indexes_, page);
    for (const size_estimate& each : indexes_) room += each.bytes;
    return (room / page + 1) * page;
  }

  std::vector<size_estimate> datasets;

 private:
  /// A piece under a page never crosses into the next, and a larger one starts a page and ends it.
  static std::uint64_t padding(const std::vector<size_estimate>& all, std::uint64_t page) {
    const auto size = static_cast<double>(page);
    double total = 0;
    for (const size_estimate& each : all) {
      if (each.pieces == 0) continue;
      const double piece = static_cast<double>(each.bytes) / static_cast<double>(each.pieces);
      total += static_cast<double>(each.pieces) * std::min(size, piece * piece / size);
    }
    return static_cast<std::uint64_t>(total);
  }

  const catalog& input_;
  std::vector<size_estimate> indexes_;
};

}  // namespace wharf::detail
