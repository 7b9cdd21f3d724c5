#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <tuple>

#include <wharf/core/buffer_pool.hpp>
#include <wharf/repack/copy/filter_codecs.hpp>
#include <wharf/repack/copy/scratch_file.hpp>
#include <wharf/repack/plan/filter_specs.hpp>

namespace wharf::detail {

/// A chunk's bytes, at any point of a pipeline, and the filters that were skipped on them.
struct chunk_view {
  const_bytes data;
  std::uint32_t skipped = 0;
};

/// Runs whole filter pipelines for one task. A result may lie in the coder's own buffers; it stays
/// valid until the next call, to which it may be passed.
class chunk_coder {
 public:
  chunk_coder(buffer_pool& memory, scratch_file& scratch)
      : memory_(memory), scratch_(scratch), buffers_{buffer(memory), buffer(memory)} {}

  /// Undoes the filters from the last down to `first`. `hint`, if it has the size of a chunk, is
  /// where the caller would like the result.
  const_bytes decode(const storage& form, chunk_view stored, std::size_t first = 0,
                     bytes hint = {}) {
    const std::size_t size = form.chunk_bytes();
    const std::size_t library = library_end(form.filters, stored.skipped);
    if (library == 0) {
      const const_bytes data = undo(form, stored, first, hint);
      if (data.size() != size) fail("it decodes to {} bytes in place of {}", data.size(), size);
      return data;
    }
    try {
      const const_bytes data = undo(form, stored, library, {});
      stored.data = data;
      for (std::size_t place = library; place < form.filters.size(); ++place)
        stored.skipped |= 1U << place;
    } catch (const error&) {  // NOLINT(bugprone-empty-catch): libhdf5 then undoes them all.
      // A foreign filter's output may outgrow the room that was guessed for it.
    }
    const bytes out = hint.empty() ? spare(stored.data, size) : hint;
    scratch_.decode(form, stored.data, stored.skipped, out);
    return out;
  }

  /// Runs the filters from `first` up to `end`. `hint`, if it has room for the encoded bound, is
  /// where the caller would like the result.
  chunk_view encode(const storage& form, chunk_view in, std::size_t first, std::size_t end,
                    bytes hint = {}) {
    const std::span filters(form.filters);
    if (const std::size_t library = library_end(filters); library > first) {
      std::tie(in.data, in.skipped) = scratch_.encode(form, in.data, other_than(in.data));
      first = library;
    }
    for (std::size_t place = first; place < end; ++place) {
      const std::size_t room = encoded_bound(filters.subspan(place, 1), in.data.size());
      const bytes out = place + 1 == end && hint.size() >= room ? hint : spare(in.data, room);
      const std::size_t size = encode_with(filters, place, form.element_size, in.data, out);
      if (size == 0)
        in.skipped |= 1U << place;
      else
        in.data = out.first(size);
    }
    return in;
  }

  /// Throws unless `encoded` decodes to `plain`.
  void require_round_trip(const storage& form, const_bytes plain, chunk_view encoded) {
    chunk_coder other(memory_, scratch_);
    const_bytes again;
    try {
      again = other.decode(form, encoded);
    } catch (const error&) {
      fail_as_lossy(form.filters);
    }
    if (std::memcmp(again.data(), plain.data(), plain.size()) != 0) fail_as_lossy(form.filters);
  }

  /// Returns the elements in the type of `to`.
  const_bytes convert(const storage& from, const storage& to, const_bytes data) {
    if (from.type == to.type) return data;
    const std::size_t count = data.size() / from.element_size;
    const bytes out = spare(data, count * std::max(from.element_size, to.element_size));
    std::memcpy(out.data(), data.data(), data.size());
    scratch_.convert(from, to, count, out.data());
    return out.first(count * to.element_size);
  }

  /// A buffer that does not hold `busy`.
  bytes spare(const_bytes busy, std::size_t size) { return other_than(busy).resize(size); }

 private:
  const_bytes undo(const storage& form, chunk_view stored, std::size_t first, bytes hint) {
    const std::size_t size = form.chunk_bytes();
    const_bytes data = stored.data;
    for (std::size_t place = form.filters.size(); place-- > first;) {
      if (is_skipped(stored.skipped, place)) continue;
      const filter_spec& filter = form.filters[place];
      if (filter.id == H5Z_FILTER_FLETCHER32) {
        data = without_checksum(data);
      } else {
        const std::size_t room = encoded_bound(std::span(form.filters).first(place), size);
        const bytes out =
            place == 0 && !hint.empty() ? hint : spare(data, room + (room > size ? room / 8 : 0));
        data = out.first(decode_with(filter, data, out));
      }
    }
    return data;
  }

  buffer& other_than(const_bytes busy) {
    return buffers_[busy.data() == buffers_[0].data() ? 1 : 0];
  }

  buffer_pool& memory_;
  scratch_file& scratch_;
  std::array<buffer, 2> buffers_;
};

}  // namespace wharf::detail
