#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <span>
#include <vector>

#include <wharf/atomic/detail/heap_map.hpp>
#include <wharf/atomic/detail/sanitizers.hpp>
#include <wharf/atomic/heap_options.hpp>
#include <wharf/core/bytes.hpp>

namespace wharf::detail {

using offsets = std::vector<std::uint64_t>;

/// One rank's blocks. They come and go in lots, so that its lock is seldom taken.
class block_store {
 public:
  /// Blocks start at `first_generation`, so that another heap's pointers are likely to look stale.
  block_store(const heap_map& map, std::uint32_t first_generation)
      : map_(map), first_generation_(first_generation) {}
  block_store(const block_store&) = delete;
  block_store& operator=(const block_store&) = delete;
  ~block_store() { set_poisoned(map_.own(0), top_, false); }

  static std::size_t room(std::uint16_t id) {
    return size_class::stride(id) - sizeof(block_header);
  }

  /// How many blocks are worth taking at once.
  std::size_t lot(std::uint16_t id) const {
    const std::size_t bytes = std::min(8 * kib, map_.capacity() / 64);
    return id < size_class::small ? std::clamp(bytes / size_class::stride(id), 1UL, 128UL) : 1;
  }

  /// Adds up to a lot of free blocks. It adds none if the heap is full.
  void take(std::uint16_t id, offsets& into) {
    free_returned();
    const std::scoped_lock lock(mutex_);
    offsets& spare = spare_[id];
    if (spare.empty()) return grow(id, into);
    const std::size_t left = spare.size() - std::min(spare.size(), lot(id));
    into.insert(into.end(), spare.begin() + static_cast<std::ptrdiff_t>(left), spare.end());
    spare.resize(left);
  }

  /// For blocks that hold no object.
  void put_back(std::span<const std::uint64_t> blocks) {
    const std::scoped_lock lock(mutex_);
    offsets* spare = nullptr;
    std::uint16_t last = 0;
    for (const std::uint64_t offset : blocks) {
      const std::uint16_t id = block_header::of(map_.own(offset)).size_class;
      if (!spare || id != last) spare = &spare_[last = id];
      spare->push_back(offset);
    }
  }

  /// Runs the objects' destructors, which may use the heap, and starts the blocks' next generation.
  void free(std::span<const std::uint64_t> blocks) {
    for (const std::uint64_t offset : blocks) end_life(map_.own(offset));
    put_back(blocks);
    freed_ += blocks.size();
  }

  /// Leaves blocks for their owner, which is mapped here, with one atomic operation.
  void send_home(std::uint32_t owner, std::span<const std::uint64_t> blocks) const {
    const auto link = [&](std::uint64_t offset) -> std::uint64_t& {
      return block_header::of(map_.part(owner) + offset).extra;
    };
    for (std::size_t i = 1; i < blocks.size(); ++i) link(blocks[i - 1]) = blocks[i];
    std::atomic<std::uint64_t>& list = map_.control(owner).returned;
    std::uint64_t rest = list.load();
    do link(blocks.back()) = rest;
    while (!list.compare_exchange_weak(rest, blocks.front()));
  }

  /// Frees what other ranks have left with `send_home`.
  void free_returned() {
    std::atomic<std::uint64_t>& list = map_.control(map_.rank()).returned;
    if (list.load(std::memory_order_relaxed) == 0) return;
    offsets blocks;
    for (std::uint64_t next = list.exchange(0); next != 0;
         next = block_header::of(map_.own(next)).extra)
      blocks.push_back(next);
    free(blocks);
  }

  /// Runs the destructors that are still due. Other ranks can go on using the other objects.
  void finalize() const {
    for (const run& each : std::vector(runs_)) {  // A copy, as a destructor may make objects.
      for (std::size_t i = 0; i < each.count; ++i) {
        std::byte* const object = map_.own(each.first + i * each.stride);
        const block_header& header = block_header::of(object);
        if (header.state() != block_state::free && header.finalizer != 0) end_life(object);
      }
    }
  }

  void count(heap_counters& counters) {
    const std::scoped_lock lock(mutex_);
    counters.bytes_used = top_;
    counters.objects_freed = freed_;
  }

 private:
  struct run {
    std::uint64_t first;
    std::size_t stride;
    std::size_t count;
  };

  static void end_life(std::byte* object) {
    block_header& header = block_header::of(object);
    finalizers::run(object);
    set_poisoned(object, room(header.size_class), true);
    header.set(header.generation() + 1, block_state::free);
  }

  void grow(std::uint16_t id, offsets& into) {
    const std::size_t stride = size_class::stride(id);
    const std::uint64_t first = round_up(top_, cache_line) + size_class::lead(id);
    const std::uint64_t start = first - sizeof(block_header);
    if (start + stride > map_.capacity()) return;
    const std::size_t count = std::min(lot(id), (map_.capacity() - start) / stride);
    runs_.push_back({first, stride, count});
    top_ = start + count * stride;
    for (std::size_t i = count; i-- > 0;) {
      block_header& header = block_header::of(map_.own(into.emplace_back(first + i * stride)));
      header.size_class = id;
      header.set(first_generation_, block_state::free);
    }
  }

  const heap_map& map_;
  std::uint32_t first_generation_;
  std::atomic<std::uint64_t> freed_ = 0;

  std::mutex mutex_;
  std::uint64_t top_ = heap_map::first_offset;
  std::vector<run> runs_;
  std::map<std::uint16_t, offsets> spare_;
};

}  // namespace wharf::detail
