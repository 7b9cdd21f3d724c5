#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <span>
#include <utility>

#include <wharf/codec/detail/memory.hpp>
#include <wharf/codec/detail/runs.hpp>
#include <wharf/codec/detail/simd.hpp>
#include <wharf/codec/detail/tokens.hpp>

// Cheap statistics that tell one kind of data from another.

namespace wharf::codec::detail {

/// Shorter stretches have no statistics but `edges`.
inline constexpr std::size_t min_surveyed_size = 2 * kib;
/// The bytes that one sampled position stands for.
inline constexpr u32 sample_spacing = 64;

struct profile {
  /// Bytes that differ from the one before.
  u32 edges = 0;
  /// One over the chance that two sampled bytes are equal: 256 for noise.
  float variety = 0;
  /// Of the sampled positions, how many repeat 3, 8 and 32 bytes of an earlier one in the window.
  std::array<u32, 3> repeats{};
  /// How many of the longest repeats are not mostly runs of one byte.
  u32 rich_repeats = 0;
  u32 samples = 0;

  void add_counts(const profile& other) {
    edges += other.edges;
    samples += other.samples;
    rich_repeats += other.rich_repeats;
    for (std::size_t k = 0; k < repeats.size(); ++k) repeats[k] += other.repeats[k];
  }
};

inline float sample_variety(std::span<const u8> data) {
  constexpr std::size_t groups = 256;
  constexpr std::size_t samples = 4 * groups;
  // An odd stride visits every byte of an element.
  const std::size_t stride = (data.size() / groups - 1) | 1;
  std::array<std::array<u16, 256>, 4> counts{};
  for (std::size_t group = 0; group < groups; ++group) {
#pragma GCC unroll 4
    for (std::size_t i = 0; i < 4; ++i) ++counts[i][data[group * stride + i]];
  }
  int pairs = -static_cast<int>(samples);
  for (std::size_t s = 0; s < 256; ++s) {
    const auto count =
        static_cast<short>(counts[0][s] + counts[1][s] + counts[2][s] + counts[3][s]);
    pairs += count * count;
  }
  return static_cast<float>(samples * (samples - 1)) / static_cast<float>(pairs);
}

/// The offset, below 64, of the first position whose three bytes have the highest hash. Content
/// picks it, so a repeat is likely to be sampled at the same place as its original.
inline u32 pick_anchor(const u8* at) {
  const auto larger = [](u8x16 a, u8x16 b) { return a > b ? a : b; };
  std::array<u8x16, 4> hashes;
  u8x16 top{};
#pragma GCC unroll 4
  for (std::size_t i = 0; i < 4; ++i) {
    auto hash = load<u8x16>(at + 16 * i);
    hash += hash + load<u8x16>(at + 16 * i + 1);
    hash += hash + load<u8x16>(at + 16 * i + 2);
    hashes[i] = hash;
    top = larger(top, hash);
  }
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i) top = larger(zip<0>(top, top), zip<1>(top, top));
  u64 found = 0;
#pragma GCC unroll 4
  for (std::size_t i = 0; i < 4; ++i) found |= u64{lane_mask(hashes[i] == top)} << 16 * i;
  return lowest_bit(found);
}

/// Whether no five bytes in a row are equal among 17.
inline bool lacks_runs(const u8* at) {
  u32 same = equal_mask(at, at + 1);
  same &= same >> 1;
  return (same & same >> 2) == 0;
}

/// Profiles consecutive stretches, and remembers each to find its repeats in the next.
class surveyor {
 public:
  void start() { fresh_ = true; }

  profile survey(std::span<const u8> data) {
    profile found{count_edges(data)};
    if (data.size() >= min_surveyed_size && found.edges > 1) {
      if (std::exchange(fresh_, false)) {
        seen_ = {};
        clock_ = 2 * window_size;
      }
      found.variety = sample_variety(data);
      count_repeats(data, found);
    }
    clock_ += static_cast<u32>(data.size());
    return found;
  }

 private:
  static constexpr u32 slot_bits = 11;

  void count_repeats(std::span<const u8> data, profile& found) {
    constexpr u64 factor = 0x9e3779b97f4a7c15U;
    constexpr std::size_t batch = 32;
    std::array<u32, 3> repeats{};
    u32 rich_repeats = 0;
    const u32 clock = clock_;
    const std::size_t blocks = data.size() / sample_spacing - 2;
    for (std::size_t first = 0; first < blocks; first += batch) {
      const std::size_t count = std::min(batch, blocks - first);
      std::array<u32, batch> anchors;
      for (std::size_t i = 0; i < count; ++i) {
        // Blocks start unevenly, so that no period escapes them all.
        const std::size_t start =
            sample_spacing * (first + i) + ((first + i) * (first + i) * factor >> 59);
        anchors[i] = static_cast<u32>(start) + pick_anchor(&data[start]);
      }
      for (const u32 anchor : std::span(anchors).first(count)) {
        const auto words = load<std::array<u64, 4>>(&data[anchor]);
        const u64 head = words[0] * factor;
        const std::array hashes{head << 40, head,
                                (head ^ std::rotl(words[1], 21)) * factor +
                                    (words[2] + std::rotl(words[3], 21)) * ~(2 * factor)};
#pragma GCC unroll 3
        for (std::size_t k = 0; k < 3; ++k) {
          const u32 entry = (static_cast<u32>(hashes[k] >> 40) << 17) + clock + anchor;
          const u32 distance =
              entry - std::exchange(seen_[k][hashes[k] >> (64 - slot_bits)], entry);
          const auto repeated = static_cast<u32>(distance - 1 < window_size);
          repeats[k] += repeated;
          if (k == 2) rich_repeats += repeated & static_cast<u32>(lacks_runs(&data[anchor]));
        }
      }
    }
    found.repeats = repeats;
    found.rich_repeats = rich_repeats;
    found.samples = static_cast<u32>(blocks);
  }

  bool fresh_ = true;
  u32 clock_ = 0;
  std::array<std::array<u32, 1 << slot_bits>, 3> seen_;
};

}  // namespace wharf::codec::detail
