#pragma once

#include <algorithm>
#include <climits>
#include <cstddef>

#include <lzf.h>

#include <wharf/core/bytes.hpp>
#include <wharf/core/error.hpp>

// The format of h5py's built-in filter, number 32000: a bare LZF stream.

namespace wharf::codec {

/// Returns the size written, or 0 if the result does not fit in `out`.
inline std::size_t lzf_compress(const_bytes in, bytes out) {
  return ::lzf_compress(in.data(), static_cast<unsigned>(in.size()), out.data(),
                        static_cast<unsigned>(std::min<std::size_t>(out.size(), UINT_MAX)));
}

/// Returns the size written. Throws if the data is damaged or does not fit.
inline std::size_t lzf_decompress(const_bytes in, bytes out) {
  const unsigned size =
      in.empty()
          ? 0
          : ::lzf_decompress(in.data(), static_cast<unsigned>(in.size()), out.data(),
                             static_cast<unsigned>(std::min<std::size_t>(out.size(), UINT_MAX)));
  if (size == 0) fail("LZF data is damaged, or longer than expected");
  return size;
}

}  // namespace wharf::codec
