#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstring>
#include <span>
#include <utility>

#include <wharf/codec/detail/isa.hpp>
#include <wharf/codec/detail/memory.hpp>
#include <wharf/codec/detail/tokens.hpp>

namespace wharf::codec::detail {

enum class chaining : u8 {
  /// A chain ends at another key in its slot, so a position without a match is seldom visited.
  quick,
  /// A chain goes on through such keys, and so reaches every match.
  exhaustive,
  /// Exhaustive, by zlib's hash of three bytes. Which matches zlib misses can decide its size.
  as_zlib,
};

/// What makes one position a candidate match for another.
struct match_key {
  u32 length = 0;  ///< How many bytes must agree: 3 to 12.
  chaining chain = chaining::quick;

  bool operator==(const match_key&) const = default;
};

/// A hash holds the slot in its high bits. Its low half is a tag that tells keys in a slot apart.
template <std::size_t Words>
struct key_hash {
  u32 unused_bits;

  [[gnu::always_inline]] u32 operator()(const u8* at) const {
    u32 hash = load<u32>(at + 4 * (Words - 1)) << unused_bits >> unused_bits;
#pragma GCC unroll 2
    for (std::size_t i = 0; i + 1 < Words; ++i)
      hash = std::rotl(hash * 0x85ebca6bU, 13) + load<u32>(at + 4 * i);
    return hash * 0x9e3779b1U;
  }
};

struct zlib_hash {
  [[gnu::always_inline]] u32 operator()(const u8* at) const {
    const u32 word = load<u32>(at);
    return word << 27 ^ (word & 0xff00) << 14 ^ (word & 0xff0000) << 1;
  }
};

/// A stretch of input ready to parse. Positions count from `text`, and both arrays are padded.
struct indexed_text {
  /// A link is the distance, less one, to the previous position with the same key. One with its
  /// top bit set leads out of the window.
  static constexpr u16 no_link = 0xffff;

  const u8* text;
  u16* links;
  u32 begin;
  u32 end;
  u32 limit;  ///< Matches may run past `end`, up to here.
};

/// Hash chains over a sliding copy of the input. They are built in one branch-free pass before
/// the parse, which can then skip unmatched bytes by the vector and look ahead for free.
class match_index {
 public:
  static constexpr std::size_t max_stretch = 16 * kib;

  void start(std::span<const u8> data, isa set) {
    data_ = data;
    isa_ = set;
    forget();
  }

  /// Until `forget`, saves indexing what precedes `offset`.
  void hide_before(std::size_t offset) { floor_ = offset; }

  /// Drops the chains, which a parse as zlib's levels 1 to 3 leaves unfit for a second one.
  void forget() {
    key_ = {};
    floor_ = 0;
  }

  std::span<const u8> data() const { return data_; }

  /// Cheapest for consecutive stretches with one key; otherwise the window is indexed anew.
  indexed_text cover(std::size_t begin, std::size_t end, match_key key) {
    const std::size_t first = begin - std::min<std::size_t>(begin - floor_, window_size);
    const std::size_t last = std::min(end + max_match + 1, data_.size());
    if (key != key_ || first < origin_ || first > origin_ + linked_ || origin_ < floor_)
      restart(first, key);
    if (last - origin_ > capacity) slide(first);
    if (last - origin_ + overread > linked_) extend(last - origin_ + overread);
    const auto local = [&](std::size_t offset) { return static_cast<u32>(offset - origin_); };
    return {text_.data(), links_.data(), local(begin), local(end), local(last)};
  }

 private:
  static constexpr std::size_t capacity = window_size + 4 * max_stretch;
  static constexpr std::size_t batch = 128;
  /// How far past what they need the vector loads of a parse may reach.
  static constexpr std::size_t overread = 32;

  void restart(std::size_t origin, match_key key) {
    origin_ = origin;
    linked_ = 0;
    key_ = key;
    clock_ += 2 * capacity;
    if (clock_ > 1U << 31) {
      heads_.fill(0);
      clock_ = capacity;
    }
  }

  void slide(std::size_t origin) {
    const std::size_t shift = origin - origin_;
    linked_ -= shift;
    std::memmove(text_.data(), &text_[shift], linked_ + overread);
    std::memmove(links_.data(), &links_[shift], linked_ * sizeof(u16));
    origin_ = origin;
    clock_ += static_cast<u32>(shift);
  }

  void extend(std::size_t at_least) {
    const std::size_t end = linked_ + (at_least - linked_ + batch - 1) / batch * batch;
    const std::span fresh = data_.subspan(std::min(origin_ + linked_, data_.size()));
    const std::size_t wanted = end + overread - linked_;
    const std::size_t copied = std::min(wanted, fresh.size());
    std::copy_n(fresh.data(), copied, &text_[linked_]);
    std::memset(text_.data() + linked_ + copied, 0, wanted - copied);

    const u32 unused_bits = -key_.length % 4 * 8;
    if (key_.chain == chaining::as_zlib) {
      link(end, zlib_hash{});
    } else if (key_.length <= 4) {
      link(end, key_hash<1>{unused_bits});
    } else if (key_.length <= 8) {
      link(end, key_hash<2>{unused_bits});
    } else {
      link(end, key_hash<3>{unused_bits});
    }
    linked_ = end;
  }

  template <class Hash>
  void link(std::size_t end, Hash hash) {
    // A small input uses few slots, which then stay in the cache.
    const u32 slot_bits = std::min(static_cast<u32>(std::bit_width(data_.size())) + 3, 16U);
    const u32 slot_shift = key_.chain == chaining::as_zlib ? 17 : 32 - slot_bits;
    const u32 tag_mask = key_.chain == chaining::quick ? 0xffff : 0;
    run_with(isa_, [=, this]() __attribute__((always_inline)) {
      for (std::size_t at = linked_; at < end; at += batch)
        link_batch(at, hash, slot_shift, tag_mask);
    });
  }

  /// A head holds the clock at its slot's last position, plus the tag in the high half. So one
  /// subtraction gives the distance if the tags agree, and otherwise something too far. Hashing
  /// every fourth position in turn lets the compiler use whole vectors of words.
  template <class Hash>
  [[gnu::always_inline]] void link_batch(std::size_t at, Hash hash, u32 slot_shift, u32 tag_mask) {
    std::array<std::array<u32, batch / 4>, 4> slots;
    std::array<std::array<u32, batch / 4>, 4> entries;
    std::array<u32, batch> distances;
    for (u32 phase = 0; phase < 4; ++phase) {
      const u8* text = &text_[at + phase];
      const u32 clock = clock_ + static_cast<u32>(at) + phase;
      for (u32 i = 0; i < batch / 4; ++i) {
        const u32 value = hash(text + std::size_t{4} * i);
        slots[phase][i] = value >> slot_shift;
        entries[phase][i] = ((value & tag_mask) << 16) + clock + 4 * i;
      }
    }
    for (std::size_t i = 0; i < batch / 4; ++i) {
#pragma GCC unroll 4
      for (std::size_t phase = 0; phase < 4; ++phase) {
        const u32 entry = entries[phase][i];
        distances[4 * i + phase] = entry - std::exchange(heads_[slots[phase][i]], entry);
      }
    }
    u16* links = &links_[at];
    for (std::size_t i = 0; i < batch; ++i)
      links[i] = distances[i] - 1 < window_size ? static_cast<u16>(distances[i] - 1)
                                                : indexed_text::no_link;
  }

  std::span<const u8> data_;
  isa isa_ = isa::portable;
  match_key key_;
  std::size_t origin_ = 0;  ///< The offset in `data_` of position 0.
  std::size_t floor_ = 0;
  std::size_t linked_ = 0;
  /// Counts positions, and jumps at a restart, which outdates every head without clearing it.
  u32 clock_ = 0;
  std::array<u32, 1 << 16> heads_{};
  std::array<u16, capacity + overread + batch> links_;
  std::array<u8, capacity + 2 * overread + batch> text_;
};

}  // namespace wharf::codec::detail
