#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include <wharf/codec/detail/encoder.hpp>
#include <wharf/codec/detail/memory.hpp>
#include <wharf/codec/detail/zlib_frame.hpp>
#include <wharf/core/bytes.hpp>
#include <wharf/core/error.hpp>

namespace wharf::codec {

struct deflate_options {
  /// 0 to 9: the level of zlib whose size is to be met. 0 stores.
  int level = 6;
  /// With `shuffled`, says that the input is this many byte planes. A wrong hint still decodes.
  std::size_t element_size = 1;
  bool shuffled = false;
};

/// One part of a zlib stream, for `join_pieces`. `encoded` points into the caller's buffer.
struct deflate_piece {
  const_bytes encoded;
  std::size_t input_size;
  std::uint32_t adler;
};

/// Writes zlib streams of about zlib's size with as little search as the data allows. It learns
/// from small inputs that are alike, so the bytes written may depend on earlier calls. Use one per
/// thread; the first call allocates about 1 MiB.
class deflater {
 public:
  /// The room that `compress` and `compress_piece` need.
  static std::size_t bound(std::size_t size) {
    // Each stretch may open a stored block: at most one per 2 KiB, or per 128 bytes for a few
    // hundred planes.
    return size + size / 256 + std::min(size / 16, 2 * kib) + 64;
  }

  /// Returns the size written.
  std::size_t compress(const_bytes in, bytes out, const deflate_options& options) {
    detail::require_room(out, bound(in.size()), "deflate");
    detail::u8* end =
        encode(in, 0, in.size(), detail::put_zlib_header(detail::raw(out)), options, true);
    end = detail::put_zlib_trailer(end, detail::adler32(in));
    return static_cast<std::size_t>(end - detail::raw(out));
  }

  /// Encodes `size` bytes at `offset` of `whole`, and reads the 32 KiB before them too.
  deflate_piece compress_piece(const_bytes whole, std::size_t offset, std::size_t size, bytes out,
                               const deflate_options& options) {
    if (offset > whole.size() || size > whole.size() - offset)
      fail("a piece of {} bytes at {} lies outside an input of {}", size, offset, whole.size());
    detail::require_room(out, bound(size), "deflate");
    const detail::u8* end = encode(whole, offset, size, detail::raw(out), options, false);
    return {out.first(static_cast<std::size_t>(end - detail::raw(out))), size,
            detail::adler32(whole.subspan(offset, size))};
  }

 private:
  detail::u8* encode(const_bytes whole, std::size_t offset, std::size_t size, detail::u8* out,
                     const deflate_options& options, bool last) {
    if (options.level < 0 || options.level > 9)
      fail("deflate level {} is not in 0 to 9", options.level);
    if (!encoder_) encoder_ = std::make_unique_for_overwrite<detail::encoder>();
    const bool planes = options.shuffled && options.element_size > 1;
    return encoder_->encode({.data = {detail::raw(whole), offset + size},
                             .begin = offset,
                             .plane_size = planes ? whole.size() / options.element_size : 0,
                             .level = static_cast<detail::u32>(options.level),
                             .last = last},
                            out);
  }

  std::unique_ptr<detail::encoder> encoder_;
};

/// Writes the zlib stream of a whole input from all its pieces, in order. Returns the size written.
inline std::size_t join_pieces(std::span<const deflate_piece> pieces, bytes out) {
  constexpr detail::u16 empty_last_block = 3;
  std::size_t size = detail::zlib_header_size + sizeof empty_last_block + detail::zlib_trailer_size;
  for (const deflate_piece& piece : pieces)
    if (__builtin_add_overflow(size, piece.encoded.size(), &size))
      fail("a deflate piece has an impossible size");
  detail::require_room(out, size, "joining deflate pieces");

  detail::u8* next = detail::put_zlib_header(detail::raw(out));
  std::uint32_t adler = 1;
  for (const deflate_piece& piece : pieces) {
    next = std::copy_n(detail::raw(piece.encoded), piece.encoded.size(), next);
    adler = detail::join_adler32(adler, piece.adler, piece.input_size);
  }
  detail::store(next, empty_last_block);
  detail::put_zlib_trailer(next + sizeof empty_last_block, adler);
  return size;
}

}  // namespace wharf::codec
