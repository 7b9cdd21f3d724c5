#pragma once

#include <cmath>
#include <cstddef>

#include <wharf/codec/detail/match_index.hpp>
#include <wharf/codec/detail/memory.hpp>
#include <wharf/codec/detail/survey.hpp>
#include <wharf/codec/detail/tokens.hpp>

// The ways to encode a stretch, and how long each takes.

namespace wharf::codec::detail {

enum class method : u8 {
  stored,     ///< No coding.
  literals,   ///< Huffman coding alone.
  runs,       ///< Matches at distance 1 alone.
  greedy,     ///< Takes the nearest match at the first position that has one.
  lazy,       ///< Defers a match while the next position has a better one.
  reference,  ///< Chooses as zlib does.
};

struct recipe {
  method how = method::stored;
  match_key key{};
  /// The most candidates tried at one position; for `reference`, zlib's level.
  u32 effort = 1;

  bool searches() const { return key.length != 0; }
};

inline constexpr recipe literals_recipe{method::literals};
inline constexpr recipe runs_recipe{method::runs};

inline recipe search_recipe(u32 key_length, u32 effort) {
  return {effort == 1 ? method::greedy : method::lazy, {key_length}, effort};
}

inline recipe reference_recipe(u32 level) {
  return {method::reference, {min_match, chaining::as_zlib}, level};
}

/// Corrects a recipe for one stretch: long repeats come in clumps that a trial can miss, and noise
/// is not worth counting.
inline recipe adapt(const recipe& how, const profile& stats) {
  const bool varied = stats.variety > 16;
  const bool literals = how.how == method::literals;
  if ((literals && stats.repeats[varied ? 1 : 2] > 0) ||
      (how.how == method::runs && stats.rich_repeats > (varied ? 0 : stats.repeats[2] / 4)))
    return search_recipe(varied ? 4 : 12, 3);
  return literals && stats.variety > 238 ? recipe{method::stored} : how;
}

/// A rough time, in nanoseconds, to encode a stretch. Only ratios of work matter.
inline float work_of(const recipe& how, std::size_t size, const profile& stats) {
  const auto effort = static_cast<float>(how.effort);
  const auto bytes = static_cast<float>(size);
  const auto edges = static_cast<float>(stats.edges);
  if (how.how == method::stored) return 0.1F * bytes;
  if (how.how == method::literals) return 0.7F * bytes;
  if (how.how == method::runs) return 0.1F * bytes + 2.5F * edges;
  const float depth = how.how == method::reference
                          ? 4 + effort * effort / 2
                          : 0.6F + std::sqrt(effort) * 4 / static_cast<float>(how.key.length + 1);
  return 0.6F * bytes + depth * std::min(bytes, 6 * edges);
}

}  // namespace wharf::codec::detail
