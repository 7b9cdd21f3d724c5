#pragma once

#include <cstddef>

#include <libdeflate.h>

#include <wharf/codec/detail/memory.hpp>
#include <wharf/core/bytes.hpp>
#include <wharf/core/error.hpp>

// What a zlib stream (RFC 1950) puts around its deflate blocks.

namespace wharf::codec::detail {

inline constexpr std::size_t zlib_header_size = 2;
inline constexpr std::size_t zlib_trailer_size = 4;

inline u8* put_zlib_header(u8* out) {
  store_big_endian(out, zlib_header_size, 0x789c);
  return out + zlib_header_size;
}

inline u8* put_zlib_trailer(u8* out, u32 adler) {
  store_big_endian(out, zlib_trailer_size, adler);
  return out + zlib_trailer_size;
}

inline u32 adler32(const_bytes data) { return libdeflate_adler32(1, data.data(), data.size()); }

/// The Adler-32 of two inputs in a row, from the checksum of each.
inline u32 join_adler32(u32 first, u32 second, std::size_t second_size) {
  constexpr u64 modulus = 65521;
  const u64 first_sum = (first & 0xffff) + modulus - 1;
  const u64 low = (first_sum + (second & 0xffff)) % modulus;
  const u64 high = ((first >> 16) + (second >> 16) + second_size % modulus * first_sum) % modulus;
  return static_cast<u32>(high << 16 | low);
}

inline void check_zlib_header(const_bytes stream) {
  if (stream.size() < zlib_header_size) fail("the zlib stream is cut short in its header");
  const u64 header = load_big_endian(stream.data(), zlib_header_size);
  if (header % 31 != 0 || (header & 0x8f00) != 0x0800)
    fail("the data is not a zlib stream: it starts with {:#06x}", header);
  if ((header & 0x20) != 0) fail("the zlib stream needs a preset dictionary");
}

inline void check_zlib_trailer(const_bytes trailer, const_bytes decoded) {
  if (trailer.size() < zlib_trailer_size) fail("the zlib stream is cut short in its checksum");
  if (load_big_endian(trailer.data(), zlib_trailer_size) != adler32(decoded))
    fail("the zlib stream is damaged: its Adler-32 checksum does not match");
}

}  // namespace wharf::codec::detail
