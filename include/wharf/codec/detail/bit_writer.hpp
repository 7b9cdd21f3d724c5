#pragma once

#include <algorithm>
#include <cstddef>

#include <wharf/codec/detail/memory.hpp>

namespace wharf::codec::detail {

/// Packs bits from the least significant up. Checks no bounds, and overwrites up to 8 bytes past
/// what it has written. Loops work on a local copy, which stays in registers.
class bit_writer {
 public:
  bit_writer() = default;
  explicit bit_writer(u8* out) : next_(out) {}

  /// `count` is at most 56, and `bits` has no higher bit set.
  void put(u64 bits, u32 count) {
    held_ |= bits << held_count_;
    held_count_ += count;
    store(next_, held_);
    next_ += held_count_ / 8;
    held_ >>= held_count_ & 56;
    held_count_ %= 8;
  }

  bool aligned() const { return held_count_ == 0; }
  void align() { put(0, -held_count_ % 8); }

  /// Only when aligned.
  void put_bytes(const u8* data, std::size_t size) { next_ = std::copy_n(data, size, next_); }

  u8* end() const { return next_; }

 private:
  u8* next_ = nullptr;
  u64 held_ = 0;
  u32 held_count_ = 0;
};

}  // namespace wharf::codec::detail
