#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>
#include <vector>

#include <wharf/codec/detail/size_ledger.hpp>
#include <wharf/codec/detail/zlib_frame.hpp>
#include <wharf/codec/detail/zlib_size.hpp>
#include <wharf/codec/shuffle.hpp>
#include <wharf/offload/chunk_settings.hpp>
#include <wharf/offload/detail/layout.hpp>

namespace wharf::offload {

/// Decides whether a stream from the kernels is within 2% of zlib's size. Thread-safe.
///
/// From level 4 the kernels parse as zlib does, so a stream only has to be long enough to absorb
/// the few bytes by which it can differ. Below that zlib's parse is serial, and the kernels make
/// another: such a chunk is audited on the host, unless audited chunks that are like it had room.
class size_guard {
 public:
  /// The level of zlib whose parse the kernels make when `level` is asked for.
  static detail::u32 kernel_level(int level) {
    return static_cast<detail::u32>(level < 4 ? std::min(level + 3, 5) : level);
  }

  /// `chunk` is the input of the stream, before any shuffle.
  bool accepts(const_bytes chunk, const chunk_settings& settings, detail::stream_facts stream) {
    const std::size_t cuts = (chunk.size() - 1) / detail::tile_size;
    if (static_cast<float>(tie_bytes + cuts * cut_bytes) >
        ceiling * static_cast<float>(stream.size))
      return false;
    if (settings.level >= 4) return true;

    audited mine{settings, chunk.size(), stream};
    if (const std::optional<bool> verdict = by_precedent(mine)) return *verdict;
    audit(mine, chunk);
    const std::scoped_lock lock(mutex_);
    if (precedents_.size() == most_precedents) precedents_.pop_front();
    precedents_.push_back(mine);
    ++audits_;
    return mine.loss < ceiling;
  }

  /// How many chunks have been parsed on the host.
  std::uint64_t audits() const {
    const std::scoped_lock lock(mutex_);
    return audits_;
  }

 private:
  static constexpr float ceiling = codec::detail::loss_ceiling;
  /// What equally good codes can differ by, and what ending a match at a tile's edge can cost.
  static constexpr std::size_t tie_bytes = 5;
  static constexpr std::size_t cut_bytes = 8;
  static constexpr std::size_t most_precedents = 64;
  static constexpr std::size_t witnesses_needed = 2;
  static constexpr std::size_t audit_interval = 32;
  /// With more bytes to a token than this, zlib's size at the lowest levels is erratic.
  static constexpr std::size_t long_repeats = 24;
  /// A shorter stream's loss varies too much for another to vouch for it.
  static constexpr std::size_t short_stream = 8 * kib;
  /// Chance acts on the precedent as well as on the chunk.
  static constexpr float sigmas = 5;

  /// `loss` and `noise` are shares of zlib's size.
  struct audited {
    chunk_settings settings;
    std::size_t size;
    detail::stream_facts stream;
    float loss = 0;
    float noise = 0;
  };

  static void audit(audited& chunk, const_bytes data) {
    std::vector<std::byte> planes(data.size());
    codec::shuffle(data, planes, chunk.settings.element_size);
    const codec::detail::zlib_size zlib =
        codec::detail::measure_zlib({codec::detail::raw(const_bytes(planes)), planes.size()},
                                    static_cast<detail::u32>(chunk.settings.level));
    constexpr std::size_t frame =
        codec::detail::zlib_header_size + codec::detail::zlib_trailer_size;
    const auto bits = static_cast<float>(zlib.bits() + 8 * frame);
    chunk.loss = 8 * static_cast<float>(chunk.stream.size) / bits - 1;
    chunk.noise = zlib.noise(1) / bits;
  }

  static float drift(detail::stream_facts a, detail::stream_facts b) {
    const auto apart = [](detail::u32 x, detail::u32 y) {
      return std::abs(static_cast<float>(x) / static_cast<float>(y) - 1);
    };
    return std::max(apart(a.size, b.size), apart(a.tokens, b.tokens));
  }

  std::optional<bool> by_precedent(const audited& chunk) {
    const std::scoped_lock lock(mutex_);
    if (++turn_ % audit_interval == 0 || chunk.size > long_repeats * chunk.stream.tokens ||
        chunk.stream.size < short_stream)
      return std::nullopt;
    std::size_t witnesses = 0;
    for (const audited& earlier : precedents_) {
      if (earlier.settings != chunk.settings || earlier.size != chunk.size) continue;
      const float change = 2 * drift(chunk.stream, earlier.stream);
      const float loss = earlier.loss + sigmas * earlier.noise;
      if (change < ceiling && earlier.loss >= ceiling) return false;
      if (change < ceiling && loss >= ceiling) return std::nullopt;
      // A gain on zlib is half trusted.
      if (std::max(loss, loss / 2) + change < codec::detail::loss_tolerance) ++witnesses;
    }
    return witnesses >= witnesses_needed ? std::optional(true) : std::nullopt;
  }

  mutable std::mutex mutex_;
  std::deque<audited> precedents_;
  std::uint64_t turn_ = 0;
  std::uint64_t audits_ = 0;
};

}  // namespace wharf::offload
