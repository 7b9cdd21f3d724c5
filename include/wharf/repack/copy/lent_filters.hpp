#pragma once

// Lends wharf's codecs to a libhdf5 that lacks their plugins, for the data that it alone can read
// or write.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdlib>
#include <exception>

#include <wharf/core/handle.hpp>
#include <wharf/hdf5/class_registry.hpp>
#include <wharf/repack/copy/filter_codecs.hpp>

namespace wharf::detail {

/// The size that a chunk claims to decode to, or the first size to try.
inline std::size_t claimed_size(const filter_spec& filter, const_bytes in) {
  std::size_t size = 0;
  if (filter.id == zstd_id) size = ZSTD_getFrameContentSize(in.data(), in.size());
  if (filter.id == lzf_id && filter.values.size() > 2) size = filter.values[2];
  if (filter.id == lz4_id && in.size() >= 8)
    for (const std::byte digit : in.first(8))
      size = size << 8 | std::to_integer<std::size_t>(digit);
  return size > 0 && size <= UINT32_MAX ? size : 2 * in.size();
}

template <H5Z_filter_t Id>
std::size_t run_lent_filter(unsigned flags, std::size_t count, const unsigned* values,
                            std::size_t size, std::size_t* capacity, void** data) try {
  const std::array filter{filter_spec{Id, flags, {values, values + count}}};
  const const_bytes in(static_cast<const std::byte*>(*data), size);
  const bool decoding = (flags & H5Z_FLAG_REVERSE) != 0;
  // No format here expands by more than 2^15.
  const std::size_t most = std::min<std::size_t>(size << 15, UINT32_MAX);
  for (std::size_t room = decoding ? std::min(most, claimed_size(filter[0], in))
                                   : encoded_bound(filter, size);
       ; room *= 2) {
    unique_handle<std::byte, H5free_memory> out(
        static_cast<std::byte*>(H5allocate_memory(room, false)));
    if (!out) return 0;
    try {
      const std::size_t written = decoding ? decode_with(filter[0], in, {out.get(), room})
                                           : encode_with(filter, 0, 1, in, {out.get(), room});
      if (written == 0) return 0;
      H5free_memory(std::exchange(*data, out.release()));
      *capacity = room;
      return written;
    } catch (const std::exception&) {
      if (!decoding || room >= most) return 0;
    }
  }
} catch (const std::bad_alloc&) {
  return 0;
}

/// Whether libhdf5 can run the filter, by a plugin or by a codec of wharf's.
inline bool load_filter(hdf5::class_registry& classes, H5Z_filter_t id) {
  static constexpr std::array<H5Z_class2_t, 3> lent{{
      {H5Z_CLASS_T_VERS, lzf_id, 1, 1, "lzf", nullptr, nullptr, run_lent_filter<lzf_id>},
      {H5Z_CLASS_T_VERS, lz4_id, 1, 1, "lz4", nullptr, nullptr, run_lent_filter<lz4_id>},
      {H5Z_CLASS_T_VERS, zstd_id, 1, 1, "zstd", nullptr, nullptr, run_lent_filter<zstd_id>},
  }};
  const auto* const found = std::ranges::find(lent, id, &H5Z_class2_t::id);
  return classes.load(id, found == lent.end() ? nullptr : found);
}

/// Lets libhdf5 create and open datasets with these filters, installed or not.
inline void load_filters(hdf5::class_registry& classes, const std::vector<filter_spec>& filters) {
  for (const filter_spec& filter : filters)
    if (!load_filter(classes, filter.id)) classes.stand_in_for(filter);
}

}  // namespace wharf::detail
