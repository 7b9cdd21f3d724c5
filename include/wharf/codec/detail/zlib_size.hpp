#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include <wharf/codec/detail/block_code.hpp>
#include <wharf/codec/detail/match_index.hpp>
#include <wharf/codec/detail/memory.hpp>
#include <wharf/codec/detail/parse.hpp>
#include <wharf/codec/detail/tokens.hpp>

namespace wharf::codec::detail {

/// Adds up what zlib writes for its own parse, which it cuts into blocks by count alone.
class zlib_size {
 public:
  static constexpr u32 items_per_block = 16383;

  void add(std::span<const token> tokens) {
    for (const token item : tokens) {
      const auto symbol = static_cast<u16>(item);
      ++counts_[symbol];
      matches_ += static_cast<std::size_t>(symbol >= first_distance);
      items_ += static_cast<u32>(symbol < end_of_block || symbol >= first_distance);
      if (items_ < items_per_block) continue;
      closed_bits_ += smallest_block_bits(counts_);
      counts_ = {};
      items_ = 0;
    }
  }

  std::size_t bits() const { return closed_bits_ + smallest_block_bits(counts_); }

  /// The standard deviation, in bits, that chance gives another parse's loss from one input to the
  /// next. Two parses part ways by some bits at every match, and two codes by some in their
  /// headers.
  float noise(std::size_t codes) const {
    return std::sqrt(static_cast<float>(9 * matches_ + 64 * codes));
  }

 private:
  symbol_counts counts_{};
  u32 items_ = 0;
  std::size_t matches_ = 0;
  std::size_t closed_bits_ = 0;
};

/// Parses all of `data` as zlib does at `level`, which is 1 to 9.
inline zlib_size measure_zlib(std::span<const u8> data, u32 level) {
  const auto index = std::make_unique_for_overwrite<match_index>();
  std::vector<token> tokens(match_index::max_stretch + std::size_t{2} * max_match);
  index->start(data, best_isa());
  zlib_size total;
  for (std::size_t done = 0; done < data.size();) {
    const extent next{done, std::min(done + match_index::max_stretch, data.size())};
    const parsed stop = parse(*index, next, max_match, reference_recipe(level), tokens.data());
    total.add({tokens.data(), stop.tokens_end});
    done = stop.input_end;
  }
  return total;
}

}  // namespace wharf::codec::detail
