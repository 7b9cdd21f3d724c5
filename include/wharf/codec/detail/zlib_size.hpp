#pragma once

#include <cstddef>
#include <span>

#include <wharf/codec/detail/block_code.hpp>
#include <wharf/codec/detail/memory.hpp>
#include <wharf/codec/detail/tokens.hpp>

namespace wharf::codec::detail {

/// Adds up what zlib writes for its own parse, which it cuts into blocks by count alone.
class zlib_size {
 public:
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
  std::size_t matches() const { return matches_; }

 private:
  static constexpr u32 items_per_block = 16383;

  symbol_counts counts_{};
  u32 items_ = 0;
  std::size_t matches_ = 0;
  std::size_t closed_bits_ = 0;
};

}  // namespace wharf::codec::detail
