#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>

#include <wharf/codec/detail/bit_writer.hpp>
#include <wharf/codec/detail/huffman.hpp>
#include <wharf/codec/detail/memory.hpp>
#include <wharf/codec/detail/tokens.hpp>

// The Huffman code of one deflate block: its lengths, its header, and writing symbols with it.

namespace wharf::codec::detail {

using code_lengths = std::array<u8, alphabet_size>;

/// One less than deflate allows, so that four literals fit one `bit_writer::put`.
inline constexpr u32 max_literal_code_length = 14;

inline constexpr code_lengths fixed_lengths = [] {
  code_lengths lengths{};
  for (u32 s = 0; s < first_distance; ++s) lengths[s] = 8;
  for (u32 s = 144; s < end_of_block; ++s) lengths[s] = 9;
  for (u32 s = end_of_block; s < 280; ++s) lengths[s] = 7;
  for (u32 s = first_distance; s < alphabet_size; ++s) lengths[s] = 5;
  return lengths;
}();

inline code_lengths best_lengths(const symbol_counts& counts) {
  code_lengths lengths;
  choose_code_lengths(std::span(counts).first(first_distance), max_literal_code_length,
                      std::span(lengths).first(first_distance));
  choose_code_lengths(std::span(counts).subspan(first_distance), max_code_length,
                      std::span(lengths).subspan(first_distance));
  return lengths;
}

inline code_lengths with_extra_bits(code_lengths lengths) {
  for (u32 s = 0; s < alphabet_size; ++s) lengths[s] += extra_bits[s];
  return lengths;
}

/// The bits that the counted symbols take, extra bits included.
inline u32 coded_bits(const symbol_counts& counts, const code_lengths& lengths) {
  u32 bits = 0;
  for (u32 s = 0; s < alphabet_size; ++s) bits += counts[s] * (lengths[s] + extra_bits[s]);
  return bits;
}

/// The description of a dynamic block's code, itself run-length and Huffman coded.
class dynamic_header {
 public:
  explicit dynamic_header(const code_lengths& lengths)
      : literal_count_(used_count(std::span(lengths).first(first_distance))),
        distance_count_(used_count(std::span(lengths).subspan(first_distance))) {
    std::array<u8, alphabet_size + 32> list{};
    std::copy_n(lengths.data(), literal_count_, list.data());
    std::copy_n(&lengths[first_distance], distance_count_, &list[literal_count_]);
    const u32 size = literal_count_ + distance_count_;
    for (u32 i = 0; i < size;) {
      const u32 run = 1 + common_length(&list[i + 1], &list[i], size - i - 1);
      add_run(list[i], run);
      i += run;
    }
    choose_code_lengths(counts_, 7, lengths_);
    while (order_count_ > 4 && lengths_[order[order_count_ - 1]] == 0) --order_count_;
  }

  u32 bits() const {
    u32 total = 14 + 3 * order_count_;
    for (u32 s = 0; s < symbols; ++s) total += counts_[s] * (lengths_[s] + repeat_bits[s]);
    return total;
  }

  bit_writer write(bit_writer out) const {
    out.put((literal_count_ - first_length) | (distance_count_ - 1) << 5 | (order_count_ - 4) << 10,
            14);
    for (u32 i = 0; i < order_count_; ++i) out.put(lengths_[order[i]], 3);
    std::array<u16, symbols> codes;
    assign_codes(lengths_, codes);
    for (const token item : std::span(items_).first(item_count_)) {
      const auto s = static_cast<u16>(item);
      out.put(codes[s] | item >> 16 << lengths_[s], lengths_[s] + repeat_bits[s]);
    }
    return out;
  }

 private:
  static constexpr u32 symbols = 19;
  static constexpr std::array<u8, symbols> order{16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                                 11, 4,  12, 3, 13, 2, 14, 1, 15};
  static constexpr std::array<u8, symbols> repeat_bits{0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
                                                       0, 0, 0, 0, 0, 0, 2, 3, 7};

  static u32 used_count(std::span<const u8> lengths) {
    auto count = static_cast<u32>(lengths.size());
    while (lengths[count - 1] == 0) --count;
    return count;
  }

  void add(u32 symbol, u32 extra) {
    items_[item_count_++] = symbol | extra << 16;
    ++counts_[symbol];
  }

  void add_run(u32 length, u32 run) {
    const auto repeat = [&](u32 symbol, u32 shortest) {
      while (run >= shortest) {
        const u32 extra = std::min(run - shortest, (1U << repeat_bits[symbol]) - 1);
        add(symbol, extra);
        run -= shortest + extra;
      }
    };
    if (length == 0) {
      repeat(18, 11);
      repeat(17, 3);
    } else {
      add(length, 0);
      --run;
      repeat(16, 3);
    }
    for (; run > 0; --run) add(length, 0);
  }

  u32 literal_count_;
  u32 distance_count_;
  u32 order_count_ = symbols;
  u32 item_count_ = 0;
  std::array<token, alphabet_size> items_;
  std::array<u32, symbols> counts_{};
  std::array<u8, symbols> lengths_;
};

/// Of one block of these symbols: stored, in the fixed code or in its own.
inline u32 smallest_block_bits(symbol_counts counts) {
  u32 stored = 34;
  for (u32 s = 0; s < alphabet_size; ++s) stored += 8 * counts[s] * least_bytes[s];
  counts[end_of_block] = 1;
  const code_lengths lengths = best_lengths(counts);
  return 3 + std::min({stored, coded_bits(counts, fixed_lengths),
                       dynamic_header(lengths).bits() + coded_bits(counts, lengths)});
}

class symbol_writer {
 public:
  explicit symbol_writer(const code_lengths& lengths)
      : lengths_(lengths), widths_(with_extra_bits(lengths)) {
    assign_codes(std::span(lengths).first(first_distance), codes_);
    assign_codes(std::span(lengths).subspan(first_distance),
                 std::span(codes_).subspan(first_distance));
  }

  /// `Item` is a token or a literal byte.
  template <class Item>
  bit_writer write(std::span<const Item> items, bit_writer out) const {
    constexpr std::size_t group = sizeof(Item) == 1 ? 4 : 2;
    std::size_t i = 0;
    for (; i + group <= items.size(); i += group) put<group>(&items[i], out);
    for (; i < items.size(); ++i) put<1>(&items[i], out);
    return out;
  }

 private:
  template <std::size_t Count, class Item>
  void put(const Item* items, bit_writer& out) const {
    u64 bits = 0;
    u32 count = 0;
#pragma GCC unroll 4
    for (std::size_t i = 0; i < Count; ++i) {
      const token item = items[i];
      const auto s = static_cast<u16>(item);
      bits |= u64{codes_[s] | item >> 16 << lengths_[s]} << count;
      count += widths_[s];
    }
    out.put(bits, count);
  }

  code_lengths lengths_;
  code_lengths widths_;
  std::array<u16, alphabet_size> codes_;
};

}  // namespace wharf::codec::detail
