#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include <wharf/codec/detail/bit_writer.hpp>
#include <wharf/codec/detail/block_code.hpp>
#include <wharf/codec/detail/block_estimate.hpp>
#include <wharf/codec/detail/isa.hpp>
#include <wharf/codec/detail/memory.hpp>
#include <wharf/codec/detail/tokens.hpp>

namespace wharf::codec::detail {

enum class merging : u8 {
  quick,     ///< A stretch may join the block before it.
  thorough,  ///< It may join any number of them.
};

/// Turns consecutive stretches of the input into deflate blocks. Stretches share a block unless
/// codes of their own are cheaper, and each block is written in its smallest form.
class block_writer {
 public:
  /// The most tokens or literals in one stretch.
  static constexpr std::size_t max_stretch = 17 * kib;

  void start(const u8* in, u8* out, isa set, merging how) {
    merging_ = how;
    isa_ = set;
    out_ = bit_writer(out);
    stored_ = {in, std::size_t{0}};
    next_input_ = in;
    bits_ = 0;
    forget_blocks();
  }

  /// Where the tokens of the next stretch go.
  token* token_space() { return &tokens_[token_count_]; }

  void add_tokens(std::size_t count, std::size_t size) {
    const std::span<const token> tokens(token_space(), count);
    make_room(count);
    if (tokens.data() != token_space()) std::ranges::copy(tokens, token_space());
    stretches_.push_back({.tokens = {token_space(), count}});
    token_count_ += count;
    add_block(stretches_.back().tokens, size);
  }

  void add_literals(std::size_t size) {
    make_room(size);
    stretches_.push_back({.literals = {next_input_, size}});
    add_block(stretches_.back().literals, size);
  }

  void add_stored(std::size_t size) {
    flush(false);
    extend_stored(size);
    next_input_ += size;
    bits_ += 8 * static_cast<float>(size);
  }

  /// About how many bits everything added so far takes.
  float bits() const { return bits_; }

  /// Ends on a byte boundary, and ends the deflate stream too if `last`. Returns the output's end.
  u8* finish(bool last) {
    if (merging_ == merging::thorough) settle_close_split();
    const bool empty = blocks_.empty() && stored_.empty();
    flush(last);
    if (last && empty) {
      out_.put(3, 10);  // An empty block in the fixed code.
    } else if (!stored_.empty() || (!last && !out_.aligned())) {
      write_stored(last);
    }
    out_.align();
    return out_.end();
  }

 private:
  static constexpr std::size_t max_open_items = 64 * kib;
  static constexpr std::size_t max_open_blocks = 16;
  static constexpr std::size_t max_stored_size = 65535;
  static constexpr std::size_t stored_header_bits = 37;
  /// A block of its own must promise to save this much, since the estimates are rough.
  static constexpr float min_split_gain = 64;

  /// One of the two is empty.
  struct stretch {
    std::span<const token> tokens{};
    std::span<const u8> literals{};
  };

  struct block {
    symbol_counts counts{};
    std::size_t size = 0;
    std::size_t stretches = 0;
    block_estimate estimate{};

    float bits() const {
      return std::min({estimate.symbols + estimate.header, estimate.fixed,
                       static_cast<float>(8 * size + stored_header_bits)});
    }

    void absorb(const block& other) {
      for (u32 s = 0; s < alphabet_size; ++s) counts[s] += other.counts[s];
      size += other.size;
      stretches += other.stretches;
      estimate = block_estimate(counts);
    }
  };

  void extend_stored(std::size_t size) { stored_ = {stored_.data(), stored_.size() + size}; }

  void make_room(std::size_t items) {
    if (item_count_ + items > max_open_items || blocks_.size() == max_open_blocks) flush(false);
  }

  template <class Item>
  void add_block(std::span<const Item> items, std::size_t size) {
    block& added = blocks_.emplace_back();
    count_symbols(items, added.counts);
    added.size = size;
    added.stretches = 1;
    added.estimate = block_estimate(added.counts);
    item_count_ += items.size();
    next_input_ += size;
    bits_ += added.bits();
    merge_blocks();
  }

  /// Merges the newest block with as many before it as pays. Looking past the nearest one lets
  /// two kinds of data that alternate share a header.
  void merge_blocks() {
    if (blocks_.size() < 2) return;
    block joined = blocks_.back();
    float apart = joined.bits();
    for (std::size_t i = blocks_.size() - 1; i-- > 0;) {
      joined.absorb(blocks_[i]);
      apart += blocks_[i].bits() + min_split_gain;
      if (joined.bits() < apart) {
        blocks_.resize(i);
        apart = blocks_.emplace_back(joined).bits();
      }
      if (merging_ == merging::quick) break;
    }
  }

  /// Estimates are too rough to part a few symbols. zlib keeps those in one block.
  void settle_close_split() {
    if (blocks_.size() < 2 || item_count_ > 2 * kib) return;
    block joined;
    float apart = 0;
    for (const block& each : blocks_) {
      if (each.bits() > 7 * static_cast<float>(each.size)) return;
      joined.absorb(each);
      apart += each.bits();
    }
    if (joined.bits() > 1.1F * apart) return;
    u32 exactly_apart = 0;
    for (const block& each : blocks_) exactly_apart += smallest_block_bits(each.counts);
    if (smallest_block_bits(joined.counts) <= exactly_apart) blocks_.assign(1, joined);
  }

  void forget_blocks() {
    blocks_.clear();
    stretches_.clear();
    token_count_ = item_count_ = 0;
  }

  void flush(bool last) {
    std::span<const stretch> rest = stretches_;
    for (block& next : blocks_) {
      if (write_if_smaller(next, rest.first(next.stretches), last && &next == &blocks_.back())) {
        stored_ = {stored_.data() + next.size, std::size_t{0}};
      } else {
        extend_stored(next.size);
      }
      rest = rest.subspan(next.stretches);
    }
    forget_blocks();
  }

  /// Returns false, and writes nothing, if storing is smallest.
  bool write_if_smaller(block& next, std::span<const stretch> parts, bool last) {
    next.counts[end_of_block] = 1;
    const std::size_t stored = 8 * next.size + (stored_.empty() ? stored_header_bits : 0);
    const auto fixed = static_cast<std::size_t>(next.estimate.fixed) + fixed_lengths[end_of_block];
    const std::size_t to_beat = std::min(stored, fixed);
    if (next.estimate.symbols + next.estimate.header / 2 < static_cast<float>(to_beat)) {
      const code_lengths lengths = best_lengths(next.counts);
      const dynamic_header header(lengths);
      if (header.bits() + coded_bits(next.counts, lengths) < to_beat) {
        open_coded_block(2, last);
        out_ = header.write(out_);
        write_symbols(parts, lengths);
        return true;
      }
    }
    if (fixed > stored) return false;
    open_coded_block(1, last);
    write_symbols(parts, fixed_lengths);
    return true;
  }

  void open_coded_block(u32 type, bool last) {
    if (!stored_.empty()) write_stored(false);
    out_.put(type << 1 | static_cast<u32>(last), 3);
  }

  void write_symbols(std::span<const stretch> parts, const code_lengths& lengths) {
    const symbol_writer symbols(lengths);
    run_with(isa_, [&] {
      for (const stretch& part : parts)
        out_ = symbols.write(part.tokens, symbols.write(part.literals, out_));
    });
    out_ = symbols.write(std::span(&end_of_block, 1), out_);
  }

  void write_stored(bool last) {
    do {
      const std::size_t size = std::min(stored_.size(), max_stored_size);
      out_.put(static_cast<u32>(last && size == stored_.size()), 3);
      out_.align();
      out_.put(size | (size ^ 0xffff) << 16, 32);
      out_.put_bytes(stored_.data(), size);
      stored_ = stored_.subspan(size);
    } while (!stored_.empty());
  }

  isa isa_ = isa::portable;
  merging merging_ = merging::thorough;
  bit_writer out_;
  /// Input waiting to be stored. The open blocks follow it.
  std::span<const u8> stored_;
  const u8* next_input_ = nullptr;
  std::vector<block> blocks_;
  std::vector<stretch> stretches_;
  std::size_t item_count_ = 0;
  std::size_t token_count_ = 0;
  float bits_ = 0;
  std::array<token, max_open_items + max_stretch> tokens_;
};

}  // namespace wharf::codec::detail
