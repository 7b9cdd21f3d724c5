#pragma once

// The HDF5 filters that wharf runs itself, on any thread.

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>

#include <wharf/codec/bitshuffle.hpp>
#include <wharf/codec/deflate.hpp>
#include <wharf/codec/fletcher32.hpp>
#include <wharf/codec/inflate.hpp>
#include <wharf/codec/lz4.hpp>
#include <wharf/codec/lzf.hpp>
#include <wharf/codec/shuffle.hpp>
#include <wharf/codec/zstd.hpp>
#include <wharf/repack/copy/szip.hpp>
#include <wharf/repack/dataset.hpp>

namespace wharf::detail {

inline constexpr H5Z_filter_t lzf_id = 32000;
inline constexpr H5Z_filter_t lz4_id = 32004;
inline constexpr H5Z_filter_t bitshuffle_id = 32008;
inline constexpr H5Z_filter_t zstd_id = 32015;

/// Whether wharf can set the filter up and run it with no help from libhdf5.
inline bool has_codec(const filter_spec& filter) {
  switch (filter.id) {
    case H5Z_FILTER_SHUFFLE:
    case H5Z_FILTER_DEFLATE:
      return filter.values.size() == 1;
    case H5Z_FILTER_FLETCHER32:
    case lzf_id:
    case lz4_id:
    case zstd_id:
      return true;
    default:
      return false;
  }
}

/// What a stored bitshuffle filter does, if it is one that the codec can run. Its plugin stores its
/// version and the element size before a user's two values.
inline std::optional<codec::bitshuffle_options> bitshuffle_settings(const filter_spec& filter) {
  if (filter.id != bitshuffle_id || filter.values.size() < 3) return std::nullopt;
  constexpr unsigned with_lz4 = 2;
  const unsigned width = filter.values[2];
  const unsigned block = filter.values.size() > 3 ? filter.values[3] : 0;
  const unsigned method = filter.values.size() > 4 ? filter.values[4] : 0;
  if (width == 0 || block % 8 != 0 || std::max(block, 128U) > LZ4_MAX_INPUT_SIZE / width ||
      (method != 0 && method != with_lz4))
    return std::nullopt;
  return codec::bitshuffle_options{width, block, method == with_lz4};
}

/// Also true of the filters that wharf can run once libhdf5 has worked out their stored values.
inline bool runs_on_any_thread(const filter_spec& filter) {
  return has_codec(filter) || szip_coder::can_run(filter) || bitshuffle_settings(filter);
}

inline bool is_skipped(std::uint32_t mask, std::size_t place) { return (mask >> place & 1) != 0; }

/// Whether wharf can run every filter that the mask `skipped` leaves.
inline bool has_codecs(std::span<const filter_spec> filters, std::uint32_t skipped = 0) {
  for (std::size_t place = 0; place < filters.size(); ++place)
    if (!is_skipped(skipped, place) && !has_codec(filters[place])) return false;
  return true;
}

/// The end of the filters that libhdf5 has to run, one chunk at a time. Any thread can run those
/// from there on.
inline std::size_t library_end(std::span<const filter_spec> filters, std::uint32_t skipped = 0) {
  std::size_t end = filters.size();
  while (end > 0 && (is_skipped(skipped, end - 1) || runs_on_any_thread(filters[end - 1]))) --end;
  return end;
}

inline unsigned first_value(const filter_spec& filter, unsigned otherwise) {
  return filter.values.empty() ? otherwise : filter.values[0];
}

/// The room that encoding `size` bytes needs, which also holds any usual encoder's result.
inline std::size_t encoded_bound(std::span<const filter_spec> filters, std::size_t size) {
  for (const filter_spec& filter : filters) {
    if (filter.id == H5Z_FILTER_FLETCHER32)
      size += 4;
    else if (filter.id == H5Z_FILTER_DEFLATE)
      size = codec::deflater::bound(size);
    else if (filter.id == zstd_id)
      size = codec::zstd_coder::bound(size);
    else if (filter.id == lz4_id)
      size = codec::lz4_bound(size, first_value(filter, 0));
    else if (const auto settings = bitshuffle_settings(filter))
      size = codec::bitshuffle_bound(size, *settings);
    else if (filter.id != H5Z_FILTER_SHUFFLE && filter.id != lzf_id)
      size += size / 8 + 4 * kib;
  }
  return size;
}

/// The tables of the coders that keep any.
struct thread_coders {
  codec::deflater deflater;
  codec::inflater inflater;
  codec::zstd_coder zstd;

  static thread_coders& get() {
    thread_local thread_coders instance;
    return instance;
  }
};

/// What the deflater at `place` in a pipeline may assume about its input.
inline codec::deflate_options deflate_settings(std::span<const filter_spec> filters,
                                               std::size_t place, std::size_t element_size) {
  const auto is_shuffle = [](const filter_spec& filter) { return filter.id == H5Z_FILTER_SHUFFLE; };
  return {static_cast<int>(filters[place].values[0]), element_size,
          std::ranges::any_of(filters.first(place), is_shuffle)};
}

/// Runs the filter at `place`. Returns the size written, or 0 if it is to be skipped.
inline std::size_t encode_with(std::span<const filter_spec> filters, std::size_t place,
                               std::size_t element_size, const_bytes in, bytes out) {
  const filter_spec& filter = filters[place];
  switch (filter.id) {
    case H5Z_FILTER_SHUFFLE:
      codec::shuffle(in, out.first(in.size()), std::max(1U, filter.values[0]));
      return in.size();
    case H5Z_FILTER_FLETCHER32: {
      const std::uint32_t sum = codec::fletcher32(in);
      std::memcpy(out.data(), in.data(), in.size());
      for (std::size_t i = 0; i < 4; ++i)
        out[in.size() + i] = static_cast<std::byte>(sum >> (8 * i));
      return in.size() + 4;
    }
    case H5Z_FILTER_DEFLATE:
      return thread_coders::get().deflater.compress(in, out,
                                                    deflate_settings(filters, place, element_size));
    case zstd_id:
      return thread_coders::get().zstd.compress(in, out, static_cast<int>(first_value(filter, 3)));
    case H5Z_FILTER_SZIP: {
      const std::size_t size = szip_coder(filter).compress(in, out);
      if (size == 0 && (filter.flags & H5Z_FLAG_OPTIONAL) == 0)
        fail("SZIP cannot make it smaller (a filter with flag 1 is skipped where it fails)");
      return size;
    }
    case bitshuffle_id: {
      const codec::bitshuffle_options settings = bitshuffle_settings(filter).value();
      if (in.size() % settings.element_size != 0 && (filter.flags & H5Z_FLAG_OPTIONAL) != 0)
        return 0;
      return codec::bitshuffle_compress(in, out, settings);
    }
    case lz4_id:
      return codec::lz4_compress(in, out, first_value(filter, 0));
    default:
      return codec::lzf_compress(in, out.first(in.size()));
  }
}

/// Returns `in` less its Fletcher32 checksum, or throws.
inline const_bytes without_checksum(const_bytes in) {
  if (in.size() < 4) fail("it is too short for its checksum");
  const const_bytes data = in.first(in.size() - 4);
  std::uint32_t stored = 0;
  for (std::size_t i = 0; i < 4; ++i)
    stored |= std::to_integer<std::uint32_t>(in[data.size() + i]) << (8 * i);
  const std::uint32_t sum = codec::fletcher32(data);
  const std::uint32_t before_1_6_3 = (sum & 0x00ff00ff) << 8 | (sum >> 8 & 0x00ff00ff);
  if (stored != sum && stored != before_1_6_3) fail("it fails its Fletcher32 checksum");
  return data;
}

/// Undoes a filter other than Fletcher32, and returns the size written.
inline std::size_t decode_with(const filter_spec& filter, const_bytes in, bytes out) {
  switch (filter.id) {
    case H5Z_FILTER_SHUFFLE:
      if (in.size() > out.size()) fail("it is longer than a chunk");
      codec::unshuffle(in, out.first(in.size()), std::max(1U, filter.values[0]));
      return in.size();
    case H5Z_FILTER_DEFLATE:
      return thread_coders::get().inflater.decompress(in, out);
    case zstd_id:
      return thread_coders::get().zstd.decompress(in, out);
    case H5Z_FILTER_SZIP:
      return szip_coder(filter).decompress(in, out);
    case bitshuffle_id:
      return codec::bitshuffle_decompress(in, out, bitshuffle_settings(filter).value());
    case lz4_id:
      return codec::lz4_decompress(in, out);
    default:
      return codec::lzf_decompress(in, out);
  }
}

}  // namespace wharf::detail
