#pragma once

#include <cstddef>
#include <new>
#include <string_view>

#include <zstd.h>

#include <wharf/core/bytes.hpp>
#include <wharf/core/error.hpp>
#include <wharf/core/handle.hpp>

namespace wharf::codec {

/// Zstandard as HDF5 filter 32015 stores it: one frame that records its content size.
/// Keeps its tables between calls; use one per thread. Both calls return the size written.
class zstd_coder {
 public:
  static std::size_t bound(std::size_t size) { return ZSTD_compressBound(size); }

  /// `level` is zstd's own: 0 is its default, and one out of range becomes the nearest in range.
  std::size_t compress(const_bytes in, bytes out, int level) {
    if (!encoder_) encoder_.reset(ZSTD_createCCtx());
    if (!encoder_) throw std::bad_alloc();
    return checked(
        ZSTD_compressCCtx(encoder_.get(), out.data(), out.size(), in.data(), in.size(), level),
        "encode");
  }

  std::size_t decompress(const_bytes in, bytes out) {
    if (in.empty()) fail("cannot decode zstd data: there is no frame");
    if (!decoder_) decoder_.reset(ZSTD_createDCtx());
    if (!decoder_) throw std::bad_alloc();
    return checked(
        ZSTD_decompressDCtx(decoder_.get(), out.data(), out.size(), in.data(), in.size()),
        "decode");
  }

 private:
  static std::size_t checked(std::size_t result, std::string_view action) {
    if (ZSTD_isError(result) != 0)
      fail("cannot {} zstd data: {}", action, ZSTD_getErrorName(result));
    return result;
  }

  wharf::detail::unique_handle<ZSTD_CCtx, ZSTD_freeCCtx> encoder_;
  wharf::detail::unique_handle<ZSTD_DCtx, ZSTD_freeDCtx> decoder_;
};

}  // namespace wharf::codec
