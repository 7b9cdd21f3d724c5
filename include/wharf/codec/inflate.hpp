#pragma once

#include <libdeflate.h>

#include <wharf/core/bytes.hpp>
#include <wharf/core/error.hpp>
#include <wharf/core/handle.hpp>

namespace wharf::codec {

class inflater {
 public:
  std::size_t decompress(const_bytes in, bytes out) {
    if (!coder_) coder_.reset(libdeflate_alloc_decompressor());
    std::size_t size = 0;
    if (libdeflate_zlib_decompress(coder_.get(), in.data(), in.size(), out.data(), out.size(),
                                   &size) != LIBDEFLATE_SUCCESS)
      fail("the zlib stream is damaged or too large");
    return size;
  }

 private:
  wharf::detail::unique_handle<libdeflate_decompressor, libdeflate_free_decompressor> coder_;
};

}  // namespace wharf::codec
