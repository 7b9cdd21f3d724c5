#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <optional>
#include <span>

#include <wharf/codec/detail/block_code.hpp>
#include <wharf/codec/detail/match_index.hpp>
#include <wharf/codec/detail/memory.hpp>
#include <wharf/codec/detail/parse.hpp>
#include <wharf/codec/detail/recipe.hpp>
#include <wharf/codec/detail/series.hpp>
#include <wharf/codec/detail/size_ledger.hpp>
#include <wharf/codec/detail/tokens.hpp>

namespace wharf::codec::detail {

/// What a trial looks at, and what that stands for.
struct sample {
  static constexpr std::size_t max_specimens = 8;
  static constexpr std::size_t max_slices = 16;

  std::array<extent, max_specimens> specimens;  ///< The stretches that slices are taken from.
  std::size_t count;                            ///< Of specimens.
  std::size_t slices;                           ///< In each specimen.
  std::size_t size;                             ///< Of all the slices together.
  std::size_t weight;      ///< The size of the data that results are scaled to.
  float short_share;       ///< The share of that data which any matches cover.
  float long_share;        ///< The share which long ones do.
  bool hides_zlibs_parse;  ///< Whether slices show too little of how zlib treats long matches.
};

/// Where long matches abound, the bits go to the rare places between them, which slices miss.
inline float clump_error(float long_share, std::size_t size) {
  return 0.025F * long_share * static_cast<float>(size);
}

/// Compares recipes with zlib's parse on a sample.
class trial {
 public:
  /// `scratch` has room for the tokens of a whole specimen.
  trial(match_index& index, token* scratch, const sample& taken, u32 level)
      : index_(index), scratch_(scratch), sample_(taken), slice_size_(taken.size / taken.count) {
    for (const extent specimen : std::span(taken.specimens).first(taken.count))
      slice_size_ = std::min(slice_size_, specimen.size());
    slice_size_ /= taken.slices;
    scale_ = static_cast<float>(taken.weight) /
             static_cast<float>(slice_size_ * taken.slices * taken.count);
    index.forget();
    u32 short_bytes = 0;
    for (std::size_t i = 0; i < taken.count; ++i) {
      reference_[i] = measure(taken.specimens[i], reference_recipe(level));
      for (const float bits : reference_[i]) reference_bits_ += scale_ * bits;
      for (u32 s = 0; s < length_counts_.size(); ++s) {
        const u32 count = counts_[first_length + s];
        length_counts_[s] += count;
        matches_ += count;
        if (s < 16) short_bytes += count * least_bytes[first_length + s];
        // Below level 4, zlib's chains depend on how it parsed the long matches before a slice.
        if (level <= 3 && s >= 4) reference_doubt_ += static_cast<float>(count) / 2;
      }
    }
    // Short repeats that the survey found, and the slices did not, lie in a patch between them.
    const float surveyed =
        (taken.short_share - taken.long_share) * static_cast<float>(taken.weight);
    patch_bits_ = 3 * std::max(0.0F, surveyed - 4 * scale_ * static_cast<float>(short_bytes));
  }

  float reference_bits() const { return reference_bits_; }

  loss run(const recipe& how) {
    if (how.how != method::literals) return compare(how);
    if (!literals_) literals_ = compare(how);
    return *literals_;
  }

  /// The length that a quarter of zlib's matches do not exceed, or 11 if that is less.
  u32 short_match_length() const {
    u32 length = min_match;
    for (u32 seen = length_counts_[0]; 4 * seen < matches_ && length < 11; ++length)
      seen += length_counts_[length + 1 - min_match];
    return length;
  }

 private:
  using slice_bits = std::array<float, sample::max_slices>;

  loss compare(const recipe& how) {
    series by_slice;
    series by_specimen;
    for (std::size_t i = 0; i < sample_.count; ++i) {
      const slice_bits bits = measure(sample_.specimens[i], how);
      const float before = by_slice.sum;
      for (std::size_t j = 0; j < sample_.slices; ++j) by_slice.add(bits[j] - reference_[i][j]);
      by_specimen.add(by_slice.sum - before);
    }
    const float unsampled = 1 - by_specimen.count *
                                    static_cast<float>(sample_.specimens[0].size()) /
                                    static_cast<float>(sample_.weight);
    // Slices can agree by luck, but two parses part ways by some bits at every match, and by more
    // where a long key misses a short one.
    const auto key = static_cast<float>(how.key.length);
    const auto matches = static_cast<float>(matches_);
    const float variance =
        std::max({by_slice.variance_of_sum(), unsampled * by_specimen.variance_of_sum(),
                  std::max(6.0F, key * key / 4) * matches});
    // Few specimens cannot show how the data varies, which matters less the deeper the search.
    const float unseen = std::max(by_slice.sum, how.searches() ? -2 * by_slice.sum : 0) / 5 +
                         0.4F * matches / std::sqrt(static_cast<float>(how.effort));
    const float doubt = reference_doubt_ + unseen / by_specimen.count;
    // Slices also cut long matches short, and so hide how well each search would find them.
    const float long_share = sample_.long_share;
    const float missed =
        clump_error(long_share, sample_.weight) +
        (sample_.hides_zlibs_parse ? 4 * long_share * long_share * reference_bits_ : 0) +
        (how.searches() ? long_share * long_share * reference_bits_ / 4 : patch_bits_);
    // What the longest keys gain hangs on the few long matches in the slices.
    const float bits = how.key.length > 9 ? std::max(by_slice.sum, by_slice.sum / 2) : by_slice.sum;
    return {scale_ * bits, std::hypot(scale_ * std::sqrt(variance + doubt * doubt), missed)};
  }

  /// Uneven offsets keep the slices from lining up with the rows of an array.
  extent slice_of(extent specimen, std::size_t i) const {
    const std::size_t stride = specimen.size() / sample_.slices;
    const std::size_t sixtieths = (specimen.begin / 64 + i * i * 37 + 11) % 61;
    const std::size_t begin = specimen.begin + i * stride + (stride - slice_size_) * sixtieths / 60;
    return {begin, begin + slice_size_};
  }

  /// The slices of a specimen share one Huffman code.
  slice_bits measure(extent specimen, const recipe& how) {
    std::array<token*, sample::max_slices + 1> cuts{scratch_};
    slice_bits parsed_size;
    const auto overrun = static_cast<u32>(std::min<std::size_t>(slice_size_ / 2, max_match));
    for (std::size_t i = 0; i < sample_.slices; ++i) {
      const extent slice = slice_of(specimen, i);
      // Cutting the last match short would count against long keys.
      const parsed stop = parse(index_, slice, overrun, how, cuts[i]);
      cuts[i + 1] = stop.tokens_end;
      parsed_size[i] = static_cast<float>(stop.input_end - slice.begin);
    }
    counts_ = {};
    counts_[end_of_block] = 1;
    count_symbols(std::span<const token>(scratch_, cuts[sample_.slices]), counts_);
    const code_lengths widths = with_extra_bits(best_lengths(counts_));
    // A code fitted to a small sample flatters it by 1 / (2 ln 2) bits for each symbol used.
    const auto used = static_cast<float>(alphabet_size - std::ranges::count(counts_, 0U));
    const float overfit = 0.72F * used / static_cast<float>(sample_.slices);
    slice_bits bits{};
    for (std::size_t i = 0; i < sample_.slices; ++i) {
      u32 sum = 0;
      for (const token item : std::span(cuts[i], cuts[i + 1]))
        sum += widths[static_cast<u16>(item)];
      bits[i] =
          (static_cast<float>(sum) + overfit) * static_cast<float>(slice_size_) / parsed_size[i];
    }
    return bits;
  }

  match_index& index_;
  token* scratch_;
  sample sample_;
  std::size_t slice_size_;
  float scale_;
  std::array<slice_bits, sample::max_specimens> reference_{};
  float reference_bits_ = 0;
  float reference_doubt_ = 0;
  float patch_bits_ = 0;
  std::optional<loss> literals_;
  u32 matches_ = 0;
  symbol_counts counts_{};
  std::array<u32, first_distance - first_length> length_counts_{};
};

}  // namespace wharf::codec::detail
