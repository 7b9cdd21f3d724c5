#pragma once

#include <algorithm>
#include <climits>
#include <cstddef>

#include <lzf.h>

#include <wharf/core/bytes.hpp>
#include <wharf/core/error.hpp>

// The format of h5py's built-in filter, number 32000: a bare LZF stream.

namespace wharf::codec {
namespace detail {

/// Calls one of liblzf's functions, which count in 32 bits.
template <class Call>
std::size_t run_lzf(Call call, const_bytes in, bytes out) {
  if (in.size() > UINT_MAX) fail("LZF takes less than 4 GiB, not {} bytes", in.size());
  if (in.empty()) return 0;
  return call(in.data(), static_cast<unsigned>(in.size()), out.data(),
              static_cast<unsigned>(std::min<std::size_t>(out.size(), UINT_MAX)));
}

}  // namespace detail

/// Returns the size written, or 0 if the result does not fit in `out`.
inline std::size_t lzf_compress(const_bytes in, bytes out) {
  return detail::run_lzf(::lzf_compress, in, out);
}

/// Returns the size written. Throws if the data is damaged or does not fit.
inline std::size_t lzf_decompress(const_bytes in, bytes out) {
  const std::size_t size = detail::run_lzf(::lzf_decompress, in, out);
  if (size == 0) fail("LZF data is damaged, or longer than expected");
  return size;
}

}  // namespace wharf::codec
