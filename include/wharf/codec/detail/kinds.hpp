#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <wharf/codec/detail/memory.hpp>
#include <wharf/codec/detail/recipe.hpp>
#include <wharf/codec/detail/survey.hpp>

// Stretches with like profiles form a kind, and one trial chooses the recipe for them all.

namespace wharf::codec::detail {

/// At most 16 KiB of one byte plane, encoded by one recipe.
struct stretch {
  extent bytes;
  profile stats;
  /// Whether it starts its plane, and so has had less to repeat than the stretches after it.
  bool early = false;
  recipe how{};
  std::size_t next_of_kind = 0;
};

struct kind {
  const stretch* model;
  std::size_t first = 0;  ///< The index of its first stretch.
  std::size_t count = 0;
  std::size_t size = 0;
  profile total{};  ///< Holds the sums of the counts.
  std::optional<recipe> how{};
  /// How many of its stretches search, though `how` does not, to pay for another kind's loss.
  std::size_t donated = 0;

  bool has_runs() const { return total.edges < size - size / 32; }

  /// The share of sampled positions that repeat 3 bytes, and 32.
  float short_share() const { return share(total.repeats[0]); }
  float long_share() const { return share(total.repeats[2]); }

 private:
  float share(u32 repeats) const {
    return static_cast<float>(repeats) / static_cast<float>(std::max(total.samples, 1U));
  }
};

/// Whether the two differ by no more than chance and slow drift.
inline bool resembles(const stretch& part, const stretch& model) {
  const profile& a = part.stats;
  const profile& b = model.stats;
  if (a.samples == 0 || b.samples == 0) return a.edges == 1 && b.edges == 1;
  const auto within = [](auto x, auto y, float ratio) {
    return static_cast<float>(std::max(x, y)) <= static_cast<float>(std::min(x, y)) * ratio;
  };
  // A few runs set a plane apart from noise.
  const auto in_runs = [](const stretch& of) {
    return of.bytes.size() - of.stats.edges + of.bytes.size() / 64;
  };
  // The root of a count has the same noise at any size. A short stretch has too few samples to
  // excuse a difference.
  const float spread = b.samples < 128 ? 0.5F : 2.25F;
  const float lowest = part.early && !model.early ? 0.5F : 1;
  const auto counts_agree = [=](u32 own, u32 expected) {
    const float root = std::sqrt(static_cast<float>(own));
    const float model_root = std::sqrt(static_cast<float>(expected));
    return root <= model_root + spread && root >= lowest * model_root - spread;
  };
  return within(a.samples, b.samples, 1.25F) && within(a.edges + 64, b.edges + 64, 1.6F) &&
         (b.variety < 100 || within(in_runs(part), in_runs(model), 2)) &&
         within(a.variety, b.variety, 2) &&
         std::ranges::equal(a.repeats, b.repeats, counts_agree) &&
         within(std::log2(a.variety) + 0.25F, std::log2(b.variety) + 0.25F, 1.25F);
}

inline void sort_into_kinds(std::span<stretch> stretches, std::vector<kind>& kinds) {
  constexpr std::size_t max_kind_size = mib;
  constexpr std::size_t max_open_kinds = 64;
  const auto kind_of = [&](const stretch& part) -> kind& {
    const std::size_t oldest = kinds.size() - std::min(kinds.size(), max_open_kinds);
    for (std::size_t i = kinds.size(); i-- > oldest;)
      if (kinds[i].size < max_kind_size && resembles(part, *kinds[i].model)) return kinds[i];
    return kinds.emplace_back(kind{&part});
  };
  kinds.clear();
  // Backwards, so that a model is seldom an early stretch.
  for (std::size_t i = stretches.size(); i-- > 0;) {
    stretch& part = stretches[i];
    kind& group = kind_of(part);
    part.next_of_kind = std::exchange(group.first, i);
    ++group.count;
    group.size += part.bytes.size();
    group.total.add_counts(part.stats);
  }
}

}  // namespace wharf::codec::detail
