#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include <wharf/core/bytes.hpp>
#include <wharf/core/error.hpp>

namespace wharf::codec::detail {

static_assert(std::endian::native == std::endian::little, "wharf's codecs are little-endian only");

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;

struct extent {
  std::size_t begin = 0;
  std::size_t end = 0;

  std::size_t size() const { return end - begin; }
};

inline const u8* raw(const_bytes span) { return reinterpret_cast<const u8*>(span.data()); }
inline u8* raw(bytes span) { return reinterpret_cast<u8*>(span.data()); }

template <class T>
T load(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
void store(void* to, const T& value) {
  std::memcpy(to, &value, sizeof value);
}

inline u64 load_big_endian(const void* from, std::size_t size) {
  u64 value = 0;
  for (std::size_t i = 0; i < size; ++i) value = value << 8 | static_cast<const u8*>(from)[i];
  return value;
}

inline void store_big_endian(void* to, std::size_t size, u64 value) {
  for (std::size_t i = size; i-- > 0; value >>= 8) static_cast<u8*>(to)[i] = static_cast<u8>(value);
}

inline void require_room(const_bytes out, std::size_t needed, std::string_view what) {
  if (out.size() < needed)
    fail("{} needs an output of {} bytes, but has {}", what, needed, out.size());
}

}  // namespace wharf::codec::detail
