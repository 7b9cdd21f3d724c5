#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>

#include <wharf/codec/detail/match_index.hpp>
#include <wharf/codec/detail/memory.hpp>
#include <wharf/codec/detail/recipe.hpp>
#include <wharf/codec/detail/runs.hpp>
#include <wharf/codec/detail/simd.hpp>
#include <wharf/codec/detail/tokens.hpp>

// Ways to turn indexed text into tokens.

namespace wharf::codec::detail {

/// Follows the chains of one indexed text.
class searcher {
 public:
  explicit searcher(const indexed_text& in) : in_(in) {}

  u32 room(u32 at) const { return std::min(in_.limit - at, max_match); }

  u32 length(u32 at, u32 distance) const {
    return common_length(in_.text + at, in_.text + at - distance, room(at));
  }

  /// Moves `distance` along the chain of position `chain`, unless that leaves the window of `at`.
  bool advance(u32 at, u32 chain, u32& distance) const {
    distance += in_.links[chain - distance] + 1U;
    return distance <= std::min(at, window_size);
  }

  /// Any match longer than `best` repeats the key that ends on the first byte `best` misses. So
  /// this follows that key's chain, which leads to long matches in far fewer steps.
  [[gnu::always_inline]] match lengthen(u32 at, match best, u32 key_length, u32 tries) const {
    for (u32 distance = 0; tries > 0 && best.length < room(at); --tries) {
      if (!advance(at, at + best.length + 1 - key_length, distance)) break;
      if (const u32 found = length(at, distance); found > best.length) {
        best = {found, distance};
        distance = 0;
      }
    }
    return best;
  }

  /// The nearest of the longest matches among the first `tries`, or the first of length `enough`.
  [[gnu::always_inline]] match walk(u32 at, match best, u32 enough, u32 tries) const {
    enough = std::min(enough, room(at));
    // zlib never matches the first byte of its input, nor the far end of the window.
    const u32 reach = std::min(at, window_size - max_match - min_match);
    for (u32 distance = 0; tries > 0 && advance(at, at, distance) && distance < reach; --tries) {
      const u8* tail = in_.text + at + best.length - 1;
      if (load<u16>(tail) != load<u16>(tail - distance)) continue;
      if (const u32 found = length(at, distance); found > best.length) {
        best = {found, distance};
        if (found >= enough) break;
      }
    }
    return best;
  }

  /// At levels 1 to 3 zlib leaves the inside of long matches out of its chains. To do likewise,
  /// every position must pass through here in order. A dropped one keeps its link, flagged, so
  /// that its successor can be linked past it.
  void relink(u32 at, bool keep) const {
    constexpr u32 flag = 0x8000;
    constexpr u32 out_of_reach = window_size - 2;
    u32 link = in_.links[at];
    if (link < at && link < flag) {
      const u32 next = in_.links[at - link - 1];
      if (next >= flag && next != indexed_text::no_link) link += next - flag + 1;
    }
    link = std::min(link, out_of_reach);
    if (!keep) link |= flag;
    in_.links[at] = link == out_of_reach ? indexed_text::no_link : static_cast<u16>(link);
  }

 private:
  indexed_text in_;
};

/// Writes 16 literal tokens, and returns how many of those positions in a row have no link.
inline u32 put_unlinked(const indexed_text& in, u32 at, token* out) {
  const auto text = load<u8x16>(in.text + at);
  const auto low = std::bit_cast<vec<u16, 8>>(zip<0>(text, u8x16{}));
  const auto high = std::bit_cast<vec<u16, 8>>(zip<1>(text, u8x16{}));
  store(out, zip<0>(low, vec<u16, 8>{}));
  store(out + 4, zip<1>(low, vec<u16, 8>{}));
  store(out + 8, zip<0>(high, vec<u16, 8>{}));
  store(out + 12, zip<1>(high, vec<u16, 8>{}));
  const auto unlinked = [&](u32 i) {
    return lane_mask(load<vec<signed char, 16>>(in.links + i) < 0);
  };
  return lowest_bit((~(unlinked(at) | unlinked(at + 8) << 16) & 0xaaaaaaaaU) | u64{1} << 32) / 2;
}

/// `first(at)` finds a match, and `better(at, held)` one worth a literal in place of `held`, which
/// starts a byte earlier. Distance 0 is no match.
template <class First, class Better>
parsed parse_with(const indexed_text in, token* out, First first, Better better) {
  u32 at = in.begin;
  while (at < in.end) {
    const u32 skipped = put_unlinked(in, at, out);
    if (at + skipped >= in.end) {
      out += in.end - at;
      at = in.end;
      break;
    }
    out += skipped;
    at += skipped;
    if (skipped == 16) continue;
    match held = first(at);
    if (held.distance == 0) {
      *out++ = in.text[at++];
      continue;
    }
    while (at < in.end) {
      const match next = better(at + 1, held);
      if (next.distance == 0) break;
      *out++ = in.text[at++];
      held = next;
    }
    out = put_match(out, held);
    at += held.length;
  }
  return {out, at};
}

inline constexpr auto never_better = [](u32, match) { return match{}; };

/// How hard zlib searches at one level.
struct search_limits {
  u32 good;    ///< Holding a match this long, try a quarter as many candidates.
  u32 lazy;    ///< Holding one this long, look no further. Below level 4, the longest kept whole.
  u32 enough;  ///< Stop at a candidate this long.
  u32 tries;
};

inline search_limits zlib_limits(u32 level) {
  constexpr std::array<search_limits, 9> levels{{{4, 4, 8, 4},
                                                 {4, 5, 16, 8},
                                                 {4, 6, 32, 32},
                                                 {4, 4, 16, 16},
                                                 {8, 16, 32, 32},
                                                 {8, 16, 128, 128},
                                                 {8, 32, 128, 256},
                                                 {32, 128, 258, 1024},
                                                 {32, 258, 258, 4096}}};
  return levels[level - 1];
}

inline parsed parse_as_zlib(const indexed_text& in, u32 level, token* out) {
  const search_limits limit = zlib_limits(level);
  const searcher search(in);
  if (level <= 3) {
    const auto first = [=](u32 at) {
      search.relink(at, true);
      const match found = search.walk(at, {min_match - 1}, limit.enough, limit.tries);
      if (found.distance != 0)
        for (u32 i = 1; i < found.length; ++i) search.relink(at + i, found.length <= limit.lazy);
      return found;
    };
    return parse_with(in, out, first, never_better);
  }
  const auto first = [=](u32 at) {
    const match found = search.walk(at, {min_match - 1}, limit.enough, limit.tries);
    return found.length == min_match && found.distance > 4096 ? match{} : found;
  };
  return parse_with(in, out, first, [=](u32 at, match held) {
    if (held.length >= limit.lazy) return match{};
    return search.walk(at, {held.length}, limit.enough,
                       held.length >= limit.good ? limit.tries / 4 : limit.tries);
  });
}

inline parsed parse_by_search(const indexed_text& in, const recipe& how, token* out) {
  const searcher search(in);
  const u32 key_length = how.key.length;
  constexpr u32 long_match = 32;
  const u32 tries = how.effort;
  const auto nearest = [=](u32 at) {
    u32 distance = 0;
    if (!search.advance(at, at, distance)) return match{};
    const u32 length = search.length(at, distance);
    return length < key_length ? match{} : match{length, distance};
  };
  if (how.how == method::greedy) return parse_with(in, out, nearest, never_better);
  // A long repeat tends to go on, often from further back than a crowded chain is followed.
  u32 long_distance = 0;
  const auto best = [=, &long_distance](u32 at) {
    match found{key_length - 1};
    if (long_distance != 0) {
      const u32 length = search.length(at, long_distance);
      if (length >= long_match) found = {length, long_distance};
    }
    found = search.lengthen(at, found, key_length, tries);
    long_distance = found.length >= 4 * long_match ? found.distance : 0;
    return found;
  };
  return parse_with(in, out, best, [=](u32 at, match held) {
    const match next = search.lengthen(at, {held.length - 1}, key_length, (tries + 1) / 2);
    if (next.distance == 0) return next;
    // A byte of length is worth about four bits of distance, and the literal must be paid for.
    const bool pays = 4 * next.length + highest_bit(held.distance) >
                      4 * held.length + highest_bit(next.distance) + 2;
    return pays ? next : match{};
  });
}

/// Parses `range` of the index's data; the last match may run up to `overrun` bytes further.
/// Writes at most 16 tokens more than the range has bytes.
inline parsed parse(match_index& index, extent range, u32 overrun, const recipe& how, token* out) {
  const std::span data = index.data().first(std::min(index.data().size(), range.end + overrun));
  if (how.how == method::literals)
    return {std::copy_n(&data[range.begin], range.size(), out), range.end};
  if (how.how == method::runs) return parse_runs(data, range.begin, range.end, out);
  indexed_text in = index.cover(range.begin, range.end, how.key);
  in.limit = std::min(in.limit, in.end + overrun);
  const parsed local = how.how == method::reference ? parse_as_zlib(in, how.effort, out)
                                                    : parse_by_search(in, how, out);
  return {local.tokens_end, range.begin + local.input_end - in.begin};
}

}  // namespace wharf::codec::detail
