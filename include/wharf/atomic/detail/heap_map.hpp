#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include <wharf/atomic/detail/block.hpp>

namespace wharf::detail {

/// Held by one guard at a time, or briefly by an allocation.
struct alignas(cache_line) guard_slot {
  static constexpr std::uint64_t vacant = 0;
  static constexpr std::uint64_t unpinned = ~std::uint64_t{0};  ///< Held, but protects nothing.

  std::atomic<std::uint64_t> since;  ///< Or the epoch in which its guard opened.
  std::atomic<std::uint64_t> made;
  std::atomic<std::uint64_t> retired;
};

/// Follows each rank's objects. It starts as zeros.
struct rank_control {
  alignas(cache_line) std::atomic<std::uint64_t> epoch;  ///< In shared memory only rank 0's counts.
  alignas(cache_line) std::atomic<std::uint32_t> slots_used;
  alignas(cache_line) std::atomic<std::uint64_t> returned;  ///< A list of blocks from other ranks.
  std::array<guard_slot, 1024> slots;
};

/// Where the ranks' parts of a heap lie in this process: all of them, or only its own.
class heap_map {
 public:
  /// No object lies in the first cache line.
  static constexpr std::uint64_t first_offset = cache_line;

  static constexpr std::size_t part_size(std::size_t capacity) {
    return round_up(capacity + sizeof(rank_control), 4096);
  }

  heap_map() = default;
  heap_map(std::byte* memory, std::size_t capacity, std::uint32_t rank, std::uint32_t size,
           bool maps_all)
      : memory_(memory),
        capacity_(capacity),
        part_size_(part_size(capacity)),
        first_(maps_all ? 0 : rank),
        mapped_(maps_all ? size : 1),
        rank_(rank),
        size_(size) {}

  std::size_t capacity() const { return capacity_; }
  std::uint32_t rank() const { return rank_; }
  std::uint32_t size() const { return size_; }
  bool maps(std::uint32_t rank) const { return rank - first_ < mapped_; }
  bool maps_all() const { return mapped_ == size_; }

  std::byte* part(std::uint32_t rank) const { return memory_ + (rank - first_) * part_size_; }
  std::byte* own(std::uint64_t offset) const { return part(rank_) + offset; }
  rank_control& control(std::uint32_t rank) const {
    return *reinterpret_cast<rank_control*>(part(rank) + capacity_);
  }

  bool in_bounds(global_address address, std::size_t size) const {
    return address.rank < size_ && address.offset >= first_offset && address.offset < capacity_ &&
           address.offset % global_address::granule == 0 && size <= capacity_ - address.offset;
  }

  /// The block's `size` bytes, or null if they are not mapped here. Throws if no block could be at
  /// that address, or if it is mapped and its object has been freed.
  [[gnu::always_inline]] std::byte* block(global_address address, std::size_t size = 0) const {
    if (!in_bounds(address, size)) [[unlikely]]
      refuse(address, false);
    if (!maps(address.rank)) return nullptr;
    std::byte* const found = part(address.rank) + address.offset;
    if (!block_header::of(found).holds(address)) [[unlikely]]
      refuse(address, true);
    return found;
  }

  /// The same for the object, which is elsewhere if it was registered.
  [[gnu::always_inline]] std::byte* object(global_address address, std::size_t size) const {
    if (!is_registered(address.offset)) [[likely]]
      return block(address, size);
    std::byte* const found = block(address);
    if (address.rank != rank_) return nullptr;
    return static_cast<std::byte*>(reinterpret_cast<registration*>(found)->object);
  }

  /// The same, for an object of this rank.
  std::byte* own_object(global_address address, std::size_t size) const {
    if (address.rank != rank_ && address.offset != 0) [[unlikely]]
      fail("an object of rank {} has no address on rank {}", address.rank, rank_);
    return object(address, size);
  }

  /// With its whole generation.
  global_address address_of(std::uint32_t rank, std::uint64_t offset) const {
    return global_address::at(rank, offset, block_header::of(part(rank) + offset).generation(),
                              global_address::generation_bits);
  }

  [[noreturn, gnu::cold, gnu::noinline]] void refuse(global_address address, bool stale) const {
    if (address.offset == 0) fail("a null global_ptr names no object");
    if (!stale || !in_bounds(address, 0))
      fail("offset {:#x} of rank {} is not where this heap could have such an object",
           address.offset, address.rank);
    throw stale_pointer(
        fmt::format("the pointer to offset {:#x} of rank {} is stale: its object has been freed",
                    address.offset, address.rank));
  }

 private:
  std::byte* memory_ = nullptr;
  std::size_t capacity_ = 0;
  std::size_t part_size_ = 0;
  std::uint32_t first_ = 0;
  std::uint32_t mapped_ = 0;
  std::uint32_t rank_ = 0;
  std::uint32_t size_ = 0;
};

}  // namespace wharf::detail
