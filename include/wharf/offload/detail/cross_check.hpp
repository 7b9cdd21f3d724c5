#pragma once

#include <cstddef>
#include <cstring>

#include <wharf/codec/detail/zlib_frame.hpp>
#include <wharf/codec/inflate.hpp>
#include <wharf/codec/shuffle.hpp>
#include <wharf/core/buffer_pool.hpp>
#include <wharf/core/error.hpp>

// Checks on a device's results, against a faulty driver or transfer.

namespace wharf::offload::detail {

/// The low half of an Adler-32 is a plain sum, which a shuffle leaves as it is.
inline bool has_sum_of(const_bytes stream, const_bytes chunk) {
  return stream.size() > codec::detail::zlib_trailer_size &&
         codec::detail::load_big_endian(stream.last(2).data(), 2) ==
             (codec::detail::adler32(chunk) & 0xffff);
}

inline bool decodes_to(const_bytes stream, const_bytes chunk, std::size_t element_size,
                       buffer_pool& memory) {
  buffer planes(memory);
  buffer decoded(memory);
  codec::shuffle(chunk, planes.resize(chunk.size()), element_size);
  try {
    return codec::inflater().decompress(stream, decoded.resize(chunk.size())) == chunk.size() &&
           std::memcmp(decoded.data(), planes.data(), chunk.size()) == 0;
  } catch (const error&) {
    return false;
  }
}

}  // namespace wharf::offload::detail
