#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>

#include <wharf/core/error.hpp>

namespace wharf {

/// A `global_ptr` without its type: what an `AtomicStrategy` packs into a word. Null is all zero.
struct global_address {
  /// A place counts the objects that it has held, modulo 2 to the power of this.
  static constexpr unsigned generation_bits = 27;
  /// Every object's offset is a multiple of this.
  static constexpr std::uint64_t granule = 16;

  /// Keeps the low `bits` of `generation`.
  static constexpr global_address at(std::uint32_t rank, std::uint64_t offset,
                                     std::uint64_t generation = 0, unsigned bits = 0) {
    const auto kept = static_cast<std::uint32_t>(generation) & mask(bits);
    return {offset, rank, (generation_bits - bits) << generation_bits | kept};
  }

  constexpr unsigned known_bits() const { return generation_bits - (stamp >> generation_bits); }
  constexpr bool knows(unsigned bits) const {
    return stamp < (generation_bits - bits + 1) << generation_bits;
  }
  /// The low `bits` of the generation, which it must know.
  constexpr std::uint32_t generation(unsigned bits) const { return stamp & mask(bits); }
  /// Whether that could be its generation.
  constexpr bool fits(std::uint32_t generation) const {
    return ((stamp ^ generation) & mask(generation_bits) >> (stamp >> generation_bits)) == 0;
  }

  /// Generations are compared in the bits that both know.
  friend constexpr bool operator==(global_address a, global_address b) {
    return a.offset == b.offset && a.rank == b.rank &&
           (a.stamp < b.stamp ? b.fits(a.stamp) : a.fits(b.stamp));
  }

  std::uint64_t offset = 0;  ///< In the owner's heap.
  std::uint32_t rank = 0;
  std::uint32_t stamp = 0;  ///< The generation, below the count of its bits that were dropped.

 private:
  static constexpr std::uint32_t mask(unsigned bits) { return (1U << bits) - 1; }
};

/// Names an object in a `global_heap`, and means the same on every rank: it can travel in a parcel
/// or lie in another object. The heap reads and writes through it.
template <class T>
class global_ptr {
 public:
  using element_type = T;

  constexpr global_ptr() = default;
  constexpr global_ptr(std::nullptr_t) {}
  constexpr explicit global_ptr(global_address address) : address_(address) {}

  constexpr int owner() const { return static_cast<int>(address_.rank); }
  constexpr global_address address() const { return address_; }
  constexpr explicit operator bool() const { return address_.offset != 0; }
  friend constexpr bool operator==(global_ptr, global_ptr) = default;

 private:
  global_address address_;
};

/// A pointer was used after its object had been freed.
class stale_pointer : public error {
 public:
  using error::error;
};

}  // namespace wharf

template <class T>
struct std::hash<wharf::global_ptr<T>> {
  std::size_t operator()(wharf::global_ptr<T> pointer) const noexcept {
    const wharf::global_address address = pointer.address();
    return address.offset / wharf::global_address::granule + address.rank * 0x9e3779b97f4a7c15;
  }
};
