#pragma once

#include <algorithm>
#include <cstddef>

#include <wharf/core/bytes.hpp>

namespace wharf::codec {

inline void shuffle(const_bytes in, bytes out, std::size_t element_size) {
  const std::size_t count = in.size() / element_size;
  for (std::size_t b = 0; b < element_size; ++b)
    for (std::size_t i = 0; i < count; ++i) out[b * count + i] = in[i * element_size + b];
  std::ranges::copy(in.subspan(count * element_size), out.data() + count * element_size);
}

inline void unshuffle(const_bytes in, bytes out, std::size_t element_size) {
  const std::size_t count = in.size() / element_size;
  for (std::size_t b = 0; b < element_size; ++b)
    for (std::size_t i = 0; i < count; ++i) out[i * element_size + b] = in[b * count + i];
  std::ranges::copy(in.subspan(count * element_size), out.data() + count * element_size);
}

}  // namespace wharf::codec
