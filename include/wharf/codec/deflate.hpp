#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include <libdeflate.h>

#include <wharf/core/bytes.hpp>
#include <wharf/core/error.hpp>
#include <wharf/core/handle.hpp>

namespace wharf::codec {

struct deflate_options {
  int level = 6;
  std::size_t element_size = 1;
  bool shuffled = false;
};

struct deflate_piece {
  const_bytes encoded;
  std::size_t input_size;
  std::uint32_t adler;
};

class deflater {
 public:
  static std::size_t bound(std::size_t size) { return size + size / 1000 + 128; }

  std::size_t compress(const_bytes in, bytes out, const deflate_options& options) {
    if (options.level != level_) coder_.reset(libdeflate_alloc_compressor(level_ = options.level));
    if (!coder_) fail("deflate level {} is not in 0..9", options.level);
    const std::size_t size =
        libdeflate_zlib_compress(coder_.get(), in.data(), in.size(), out.data(), out.size());
    if (size == 0) fail("deflate output does not fit in {} bytes", out.size());
    return size;
  }

  // Pieces are stored for now.
  deflate_piece compress_piece(const_bytes whole, std::size_t offset, std::size_t size, bytes out,
                               const deflate_options&) {
    std::byte* next = out.data();
    for (std::size_t done = 0; done < size; done += 65535) {
      const std::size_t n = std::min<std::size_t>(65535, size - done);
      for (const std::size_t byte : {std::size_t{0}, n, n >> 8, ~n, ~n >> 8})
        *next++ = static_cast<std::byte>(byte);
      next = std::ranges::copy(whole.subspan(offset + done, n), next).out;
    }
    return {{out.data(), next}, size, libdeflate_adler32(1, whole.data() + offset, size)};
  }

 private:
  wharf::detail::unique_handle<libdeflate_compressor, libdeflate_free_compressor> coder_;
  int level_ = -1;
};

inline std::size_t join_pieces(std::span<const deflate_piece> pieces, bytes out) {
  std::byte* next = out.data();
  const auto put = [&](std::initializer_list<std::uint64_t> list) {
    for (const auto byte : list) *next++ = static_cast<std::byte>(byte);
  };
  std::uint64_t a = 1;
  std::uint64_t b = 0;
  put({0x78, 0x9c});
  for (const auto& piece : pieces) {
    next = std::ranges::copy(piece.encoded, next).out;
    b = (b + (piece.adler >> 16) + piece.input_size * (a + 65520)) % 65521;
    a = (a + (piece.adler & 0xffff) + 65520) % 65521;
  }
  put({3, 0, b >> 8, b, a >> 8, a});
  return static_cast<std::size_t>(next - out.data());
}

}  // namespace wharf::codec
