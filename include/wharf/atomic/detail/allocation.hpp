#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <new>
#include <span>
#include <string>
#include <utility>

#include <wharf/atomic/detail/reclamation.hpp>

namespace wharf {

/// A rank's part of a heap has no room for another object.
class heap_full : public error {
 public:
  using error::error;
};

namespace detail {

/// Returns the offset of a free block, or 0.
inline std::uint64_t try_allocate(heap_core& heap, std::uint16_t id) {
  const guard_table::lease held = heap.guards.borrow();
  offsets single;
  offsets& spare = id < size_class::small ? held.cache().spare[id] : single;
  if (spare.empty()) [[unlikely]] {
    heap.blocks->take(id, spare);
    if (spare.empty()) return 0;
  }
  const std::uint64_t offset = spare.back();
  spare.pop_back();
  bump(held.slot().made);
  return offset;
}

[[gnu::cold]] inline std::uint64_t allocate_when_full(heap_core& heap, std::uint16_t id) {
  const std::size_t stride = size_class::stride(id);
  const bool may_wait = !heap.port.in_handler() && stride < heap.map.capacity();
  const port_clock::time_point deadline = deadline_after(heap.options.patience);
  std::string cause = "retire objects, close old guards or raise heap_options::capacity";
  for (bool again = true; again;) {
    future<void> round = reclaim(heap);
    again = may_wait && port_clock::now() < deadline;
    try {
      if (again) round.get(deadline - port_clock::now());
    } catch (const error& failure) {
      cause = fmt::format("retired objects cannot be freed: {}", failure.what());
      again = false;
    }
    if (const std::uint64_t offset = try_allocate(heap, id)) return offset;
    if (again) heap.port.wait_until([] { return false; }, std::chrono::microseconds(300));
  }
  throw heap_full(fmt::format("the heap of rank {} is full: its {} bytes have no block of {} left; {}",
                              heap.map.rank(), heap.map.capacity(), stride, cause));
}

/// Makes an object with `construct(place)`.
template <class Construct>
global_address allocate(heap_core& heap, std::uint16_t id, std::uint16_t finalizer,
                        Construct construct) {
  std::uint64_t offset = try_allocate(heap, id);
  if (offset == 0) [[unlikely]]
    offset = allocate_when_full(heap, id);
  std::byte* const place = heap.map.own(offset);
  block_header& header = block_header::of(place);
  set_poisoned(place, block_store::room(id), false);
  try {
    construct(place);
  } catch (...) {
    header.finalizer = 0;
    heap.blocks->free(std::span(&offset, 1));
    throw;
  }
  header.finalizer = finalizer;
  if (finalizer != 0 && !heap.has_finalizers) heap.has_finalizers = true;
  header.set(header.generation(), block_state::live);
  return heap.map.address_of(heap.map.rank(), offset);
}

template <class T, std::size_t Alignment = alignof(T), class... Args>
global_address make_object(heap_core& heap, Args&&... args) {
  static_assert(Alignment <= cache_line, "a heap aligns objects to at most 64 bytes");
  constexpr std::uint16_t id = std::is_same_v<T, registration>
                                   ? size_class::registered
                                   : size_class::of(round_up(sizeof(T), Alignment), Alignment);
  return allocate(heap, id, finalizers::id_of<T>(),
                  [&](void* place) { ::new (place) T(std::forward<Args>(args)...); });
}

inline global_address make_bytes(heap_core& heap, const_bytes data, std::size_t alignment) {
  return allocate(heap, size_class::of(std::max(data.size(), alignment), alignment), 0,
                  [&](std::byte* place) {
                    std::ranges::copy(data, place);
                    block_header::of(place).extra = data.size();
                  });
}

}  // namespace detail

}  // namespace wharf
