#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>

#include <wharf/atomic/global_ptr.hpp>

// The blocks that a heap is cut into. Each keeps its size and its header for the life of the heap,
// so a stale pointer always finds a header to be checked against.
namespace wharf::detail {

inline constexpr std::size_t cache_line = 64;

constexpr std::size_t round_up(std::size_t size, std::size_t unit) {
  return (size + unit - 1) / unit * unit;
}

enum class block_state : std::uint8_t { free, live, retired };

/// Lies just before its object.
struct block_header {
  static block_header& of(std::byte* object) { return reinterpret_cast<block_header*>(object)[-1]; }

  std::uint32_t generation() const { return life.load(std::memory_order_relaxed) >> 2; }
  block_state state() const { return block_state(life.load(std::memory_order_relaxed) & 3); }
  void set(std::uint32_t generation, block_state state) {
    life.store(generation << 2 | static_cast<std::uint32_t>(state), std::memory_order_relaxed);
  }
  bool holds(global_address address) const {
    const std::uint32_t now = life.load(std::memory_order_relaxed);
    return (now & 3) != 0 && address.fits(now >> 2);
  }

  std::atomic<std::uint32_t> life;
  std::uint16_t size_class;
  std::uint16_t finalizer;  ///< 0 if there is nothing to run.
  std::uint64_t extra;      ///< An array's bytes. On its way home, the offset of the next block.
};

static_assert(sizeof(block_header) == global_address::granule);

/// What a block holds in place of an object that lies outside the heap.
struct registration {
  void* object;
  std::shared_ptr<const void> keeper;
};

/// Blocks of one stride and alignment. Strides go in steps of 32 bytes to 256, and then four to a
/// doubling. Odd classes are aligned to a cache line.
struct size_class {
  /// No aligned object is small enough for class 1.
  static constexpr std::uint16_t registered = 1;
  /// The classes below this have strides of up to 4 KiB.
  static constexpr std::uint16_t small = 48;

  static constexpr std::uint16_t of(std::size_t size, std::size_t alignment) {
    const bool aligned = alignment > global_address::granule;
    const std::size_t last = round_up(size + sizeof(block_header), aligned ? cache_line : 32) - 1;
    const auto shift = static_cast<std::size_t>(std::bit_width(last >> 3));
    const std::size_t index = last < 256 ? last / 32 : 4 * (shift - 5) + (last >> shift);
    return static_cast<std::uint16_t>(2 * index + (aligned ? 1 : 0));
  }

  static constexpr std::size_t stride(std::uint16_t id) {
    const std::size_t index = id / 2U;
    if (id == registered) return cache_line;
    return index < 8 ? 32 * (index + 1) : (index % 4 + 5) << (index / 4 + 4);
  }

  /// Where the first object of a run lies past a cache line. Registrations have a remainder of
  /// their own, so that any rank can tell them by their offset.
  static constexpr std::size_t lead(std::uint16_t id) {
    if (id == registered) return 32;
    return id % 2 == 0 ? sizeof(block_header) : cache_line;
  }
};

constexpr bool is_registered(std::uint64_t offset) {
  return offset % cache_line == size_class::lead(size_class::registered);
}

/// This process's destructors, by a number that fits a header.
class finalizers {
 public:
  template <class T>
  static std::uint16_t id_of() {
    if constexpr (std::is_trivially_destructible_v<T>) {
      return 0;
    } else {
      static const auto id = add([](void* object) { std::destroy_at(static_cast<T*>(object)); });
      return id;
    }
  }

  static void run(std::byte* object) {
    if (const auto id = block_header::of(object).finalizer; id != 0) table[id](object);
  }

 private:
  using function = void (*)(void*);

  static std::uint16_t add(function destroy) {
    const std::size_t id = ++count;
    if (id >= table.size()) fail("heaps can hold at most {} types that have destructors", id - 1);
    table[id] = destroy;
    return static_cast<std::uint16_t>(id);
  }

  static inline std::array<function, 4096> table{};
  static inline std::atomic<std::size_t> count = 0;
};

}  // namespace wharf::detail
