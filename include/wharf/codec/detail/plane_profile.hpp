#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include <wharf/codec/detail/kinds.hpp>
#include <wharf/codec/detail/memory.hpp>
#include <wharf/codec/detail/recipe.hpp>

// Statistics that tell whether a whole input is like an earlier one.

namespace wharf::codec::detail {

/// Of one byte plane, or of an input that has none.
struct plane_profile {
  extent bytes;
  std::size_t stretch_count = 0;
  profile total{};      ///< Holds the sums of the counts.
  float entropy = 0;    ///< The bits that its bytes would take one by one, if they were sampled.
  u32 new_triples = 0;  ///< Positions whose three bytes were not seen before; 0 if not counted.

  float size() const { return static_cast<float>(bytes.size()); }

  /// A guess at what a byte costs, and so at what a missed repeat of it loses.
  float bits_per_byte() const {
    return std::min(run_bits(total.edges) / 2, total.samples == 0 ? 8 * size() : entropy) / size();
  }

  /// How much worse than measured `how`, which wrote `bits`, could do on a plane of this profile.
  float risk(const recipe& how, float bits) const {
    if (how.how == method::reference) return 0;
    // Which of many long repeats a parse finds is erratic.
    const float erratic = bits * static_cast<float>(total.rich_repeats) /
                          static_cast<float>(std::max(total.samples, 1U)) / 2;
    const bool triples_tell =
        2 * std::size_t{new_triples} > bytes.size() || 2 * total.repeats[0] + 128 < total.samples;
    if (triples_tell) return erratic;
    if (total.samples == 0) return bits / 4;
    const float unseen_samples = 2 + std::sqrt(static_cast<float>(total.repeats[2]));
    return erratic + (how.searches() ? 0 : unseen_samples * sample_spacing * bits / size());
  }
};

/// By how many bits a searchless recipe may do worse on `plane`, against zlib, than on `model`.
inline float drift(const plane_profile& plane, const plane_profile& model) {
  // Counts that differ by up to `chance` times their root are taken as equal.
  const auto gap = [](u32 a, u32 b, float chance, float of) {
    const auto low = static_cast<float>(std::min(a, b));
    const auto high = static_cast<float>(std::max(a, b));
    return std::max(0.0F, high - low - chance * std::sqrt(low * std::max(0.0F, 1 - high / of)));
  };
  const bool counted = plane.new_triples != 0 && model.new_triples != 0;
  float sampled = 0;
  for (std::size_t k = counted ? 1 : 0; k < plane.total.repeats.size(); ++k)
    sampled += gap(plane.total.repeats[k], model.total.repeats[k], 3, HUGE_VALF);
  const float rate = std::max(plane.bits_per_byte(), model.bits_per_byte());
  return sampled * sample_spacing * rate / 2 +
         2 * gap(plane.total.edges, model.total.edges, 1, plane.size()) +
         (counted
              ? std::max(3.0F, rate) * gap(plane.new_triples, model.new_triples, 0.6F, plane.size())
              : 0) +
         std::abs(plane.entropy - model.entropy) / 16;
}

class plane_profiler {
 public:
  /// `stretches` cover `data`, and none crosses a multiple of `plane_size` but into leftover bytes.
  std::span<const plane_profile> profile_planes(std::span<const u8> data, std::size_t plane_size,
                                                std::span<const stretch> stretches) {
    planes_.clear();
    for (const stretch& part : stretches) {
      if (part.bytes.begin % plane_size == 0) planes_.push_back({.bytes = part.bytes});
      plane_profile& plane = planes_.back();
      plane.bytes.end = part.bytes.end;
      ++plane.stretch_count;
      plane.total.add_counts(part.stats);
      if (part.stats.samples != 0)
        plane.entropy += static_cast<float>(part.bytes.size()) * std::log2(part.stats.variety);
    }
    const bool few_samples = data.size() <= 40 * kib || plane_size < min_surveyed_size;
    bool cleared = false;
    for (plane_profile& plane : planes_) {
      // Runs show in the edges, and enough samples can tell that next to no triple repeats.
      if (8 * std::size_t{plane.total.edges} < plane.bytes.size() ||
          (!few_samples && 128 * plane.total.repeats[0] < plane.total.samples))
        continue;
      if (!std::exchange(cleared, true)) tags_ = {};
      plane.new_triples = count_new_triples(data.subspan(plane.bytes.begin, plane.bytes.size()));
    }
    return planes_;
  }

 private:
  /// Three bytes pick the slot, and the first two are its tag.
  u32 count_new_triples(std::span<const u8> data) {
    u32 count = 1;
#pragma GCC unroll 8
    for (std::size_t i = 3; i < data.size(); ++i) {
      const u32 word = load<u32>(&data[i - 3]);
      const auto tag = static_cast<u16>(word);
      count += static_cast<u32>(std::exchange(tags_[word * 0x9e377900U >> 18], tag) != tag);
    }
    return count;
  }

  std::vector<plane_profile> planes_;
  std::array<u16, 1 << 14> tags_;
};

}  // namespace wharf::codec::detail
