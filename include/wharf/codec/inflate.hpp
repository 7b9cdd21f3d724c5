#pragma once

#include <cstddef>
#include <new>

#include <libdeflate.h>

#include <wharf/codec/detail/memory.hpp>
#include <wharf/codec/detail/zlib_frame.hpp>
#include <wharf/core/bytes.hpp>
#include <wharf/core/error.hpp>
#include <wharf/core/handle.hpp>

namespace wharf::codec {

/// Decodes zlib streams. Use one per thread.
class inflater {
 public:
  /// Returns the decoded size, which may be less than `out` has room for; the rest of `out` may be
  /// overwritten. Bytes after the stream are ignored.
  std::size_t decompress(const_bytes in, bytes out) {
    detail::check_zlib_header(in);
    in = in.subspan(detail::zlib_header_size);
    if (!decoder_) decoder_.reset(libdeflate_alloc_decompressor());
    if (!decoder_) throw std::bad_alloc();

    std::size_t used = 0;
    std::size_t size = 0;
    const libdeflate_result result = libdeflate_deflate_decompress_ex(
        decoder_.get(), in.data(), in.size(), out.data(), out.size(), &used, &size);
    if (result == LIBDEFLATE_INSUFFICIENT_SPACE)
      fail("the zlib stream decodes to more than the {} bytes expected", out.size());
    if (result != LIBDEFLATE_SUCCESS) fail("the zlib stream is damaged or cut short");
    detail::check_zlib_trailer(in.subspan(used), out.first(size));
    return size;
  }

 private:
  wharf::detail::unique_handle<libdeflate_decompressor, libdeflate_free_decompressor> decoder_;
};

}  // namespace wharf::codec
