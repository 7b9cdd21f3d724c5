#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include <sys/mman.h>

#include <wharf/core/bytes.hpp>

namespace wharf::detail {

[[gnu::noinline]] inline void ask_for_huge_pages(void* data, std::size_t size) {
  const std::size_t lead = (0 - reinterpret_cast<std::uintptr_t>(data)) % huge_page;
  madvise(static_cast<std::byte*>(data) + lead, (size - lead) / huge_page * huge_page,
          MADV_HUGEPAGE);
}

/// Comes before a vector or string grows to `count` items. Touching the small pages of a long one
/// would cost several times as much as copying it.
template <class Items>
void prepare_to_grow(Items& items, std::size_t count) {
  if constexpr (requires { items.reserve(items.capacity()); }) {
    constexpr std::size_t each = sizeof(typename Items::value_type);
    if (count < 4 * mib / each + 1 || count <= items.capacity()) [[likely]]
      return;
    items.reserve(std::max<std::size_t>(count, 2 * items.size()));
    ask_for_huge_pages(items.data(), items.capacity() * each);
  }
}

}  // namespace wharf::detail
