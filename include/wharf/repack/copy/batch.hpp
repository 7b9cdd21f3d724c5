#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include <wharf/core/buffer_pool.hpp>
#include <wharf/repack/copy/extent.hpp>
#include <wharf/repack/dataset.hpp>

namespace wharf::detail {

/// Bytes that need a place in the output.
struct piece {
  index dataset = 0;
  std::uint32_t skipped = 0;  ///< A chunk's filter mask.
  hsize_t place = 0;          ///< A chunk's number, or a byte offset in contiguous data.
  std::uint64_t size = 0;
};

/// The pieces that one task has made, back to back in one buffer.
class batch {
 public:
  batch(buffer_pool& memory, std::size_t expected_size)
      : memory_(memory), data_(memory), capacity_(expected_size) {}

  /// Where the next pieces go.
  bytes room(std::size_t size) {
    if (!data_.data() || size_ + size > capacity_) {  // A foreign filter's output has no bound.
      capacity_ = std::max(capacity_, size_ + size);
      buffer larger(memory_);
      larger.resize(capacity_);
      if (size_ > 0) std::memcpy(larger.data(), data_.data(), size_);
      data_ = std::move(larger);
    }
    return {data_.data() + size_, size};
  }

  /// Adds a piece whose bytes are already in place.
  void commit(const piece& made) {
    pieces.push_back(made);
    size_ += made.size;
  }

  /// Adds a piece, copying `data` unless it is already in place.
  void append(index dataset, hsize_t place, const_bytes data, std::uint32_t skipped) {
    if (!data_.data() || data.data() != data_.data() + size_)
      std::memcpy(room(data.size()).data(), data.data(), data.size());
    commit({dataset, skipped, place, data.size()});
  }

  std::size_t size() const { return size_; }

  const_bytes data() const { return {data_.data(), size_}; }

  /// Where the bytes go, given each piece's offset.
  extent_list extents(std::span<const std::uint64_t> offsets) const {
    extent_list list;
    for (std::size_t i = 0; i < pieces.size(); ++i) add_extent(list, {offsets[i], pieces[i].size});
    return list;
  }

  std::vector<piece> pieces;

 private:
  buffer_pool& memory_;
  buffer data_;
  std::size_t capacity_;
  std::size_t size_ = 0;
};

}  // namespace wharf::detail
