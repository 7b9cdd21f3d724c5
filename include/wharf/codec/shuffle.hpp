#pragma once

#include <cstddef>

#include <wharf/codec/detail/memory.hpp>
#include <wharf/codec/detail/transpose.hpp>
#include <wharf/core/bytes.hpp>
#include <wharf/core/error.hpp>

namespace wharf::codec {
namespace detail {

template <direction Way>
void reorder(const_bytes in, bytes out, std::size_t element_size) {
  if (element_size == 0) fail("shuffle needs an element size of at least 1");
  require_room(out, in.size(), "shuffle");
  const std::size_t count = in.size() / element_size;
  const std::size_t moved = element_size > 1 && count > 1 ? count * element_size : 0;
  if (moved != 0) transposer<Way>{raw(in), raw(out), element_size, count}.run();
  copy_bytes(in.subspan(moved), out.data() + moved);
}

}  // namespace detail

/// HDF5's shuffle filter: the first byte of every element, then the second, and so on. Trailing
/// bytes that make no whole element are copied.
inline void shuffle(const_bytes in, bytes out, std::size_t element_size) {
  detail::reorder<detail::direction::to_planes>(in, out, element_size);
}

inline void unshuffle(const_bytes in, bytes out, std::size_t element_size) {
  detail::reorder<detail::direction::to_elements>(in, out, element_size);
}

}  // namespace wharf::codec
