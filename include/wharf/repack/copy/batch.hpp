#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include <wharf/core/buffer_pool.hpp>
#include <wharf/core/file.hpp>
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

  /// Writes each piece at its offset, neighbours in one call.
  void write(const file& output, std::span<const std::uint64_t> offsets) const {
    const std::byte* next = data_.data();
    for (std::size_t first = 0, end = 0; first < pieces.size(); first = end) {
      std::uint64_t size = 0;
      for (; end < pieces.size() && offsets[end] == offsets[first] + size; ++end)
        size += pieces[end].size;
      output.write(offsets[first], {next, size});
      next += size;
    }
    // Scattered pieces share pages with others that are yet to be written.
    const std::uint64_t span = offsets.back() + pieces.back().size - offsets.front();
    if (size_ < 64 * kib || span > 2 * size_) return;
    output.start_sync(offsets.front(), span);
    // A large output passes through a window of the page cache. Filling the cache would push out
    // the input and the scratch files, and memory costs more to touch the first time.
    constexpr std::uint64_t window = 256 * mib;
    constexpr std::uint64_t step = 16 * mib;
    const std::uint64_t from = offsets.front() / step * step;
    const std::uint64_t to = (offsets.front() + span) / step * step;
    if (from >= window && to > from) output.release_cache(from - window, to - from);
  }

  std::vector<piece> pieces;

 private:
  buffer_pool& memory_;
  buffer data_;
  std::size_t capacity_;
  std::size_t size_ = 0;
};

}  // namespace wharf::detail
