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
[[gnu::always_inline]] inline std::uint64_t try_allocate(heap_core& heap,
                                                         const guard_table::lease& held,
                                                         std::uint16_t id) {
  offsets& spare = held.cache().spare[std::min(id, size_class::small)];
  if (spare.empty()) [[unlikely]] {
    heap.blocks->take(id, spare);
    if (spare.empty()) return 0;
  }
  const std::uint64_t offset = spare.back();
  spare.pop_back();
  bump(held.slot().made);
  return offset;
}

/// Returns the offset of a free block, once retired objects have made room.
[[gnu::cold]] inline std::uint64_t allocate_when_full(heap_core& heap, std::uint16_t id) {
  const std::size_t stride = size_class::stride(id);
  const bool may_wait = !heap.port.in_handler() && stride < heap.map.capacity();
  const port_clock::time_point deadline = deadline_after(heap.options.patience);
  std::string cause = "raise heap_options::capacity, or look for a guard or rank that is stuck";
  for (bool again = true; again;) {
    future<void> round = reclaim(heap);
    again = may_wait && port_clock::now() < deadline;
    try {
      if (again && round.wait_for(deadline - port_clock::now())) round.get();
    } catch (const error& failure) {
      cause = fmt::format("retired objects cannot be freed: {}", failure.what());
      again = false;
    }
    if (const std::uint64_t offset = try_allocate(heap, heap.guards.borrow(), id)) return offset;
    if (again) heap.port.wait_until([] { return false; }, std::chrono::microseconds(300));
  }
  throw heap_full(
      fmt::format("the heap of rank {} is full: its {} bytes have no block of {} left; {}",
                  heap.map.rank(), heap.map.capacity(), stride, cause));
}

/// The same, without letting `held` keep any block from being freed.
[[gnu::cold]] inline std::uint64_t allocate_when_full(heap_core& heap,
                                                      const guard_table::lease& held,
                                                      std::uint16_t id) {
  const bool pinned = held.slot().since.exchange(guard_slot::unpinned) != guard_slot::unpinned;
  const on_exit reopen([&] {
    if (pinned) heap.guards.repin(held);
  });
  if (!held.cache().retired.empty()) pass_on_retired(heap, held.cache());
  return allocate_when_full(heap, id);
}

/// Makes an object with `construct(place)`.
template <class Construct>
global_address allocate(heap_core& heap, const guard_table::lease& held, std::uint16_t id,
                        std::uint16_t finalizer, Construct construct) {
  std::uint64_t offset = try_allocate(heap, held, id);
  if (offset == 0) [[unlikely]]
    offset = allocate_when_full(heap, held, id);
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
  const std::uint32_t generation = header.generation();
  header.set(generation, block_state::live);
  return global_address::at(heap.map.rank(), offset, generation, global_address::generation_bits);
}

/// `held` must not be protecting anything yet.
template <class T, std::size_t Alignment = alignof(T), class... Args>
global_address make_object_in(heap_core& heap, const guard_table::lease& held, Args&&... args) {
  static_assert(Alignment <= cache_line, "a heap aligns objects to at most 64 bytes");
  constexpr std::uint16_t id = std::is_same_v<T, registration>
                                   ? size_class::registered
                                   : size_class::of(round_up(sizeof(T), Alignment), Alignment);
  return allocate(heap, held, id, finalizers::id_of<T>(),
                  [&](void* place) { ::new (place) T(std::forward<Args>(args)...); });
}

template <class T, std::size_t Alignment = alignof(T), class... Args>
global_address make_object(heap_core& heap, Args&&... args) {
  return make_object_in<T, Alignment>(heap, heap.guards.borrow(), std::forward<Args>(args)...);
}

inline global_address make_bytes(heap_core& heap, const_bytes data) {
  return allocate(heap, heap.guards.borrow(), size_class::of(data.size(), 1), 0,
                  [&](std::byte* place) {
                    copy_bytes(data, place);
                    block_header::of(place).extra = data.size();
                  });
}

}  // namespace detail

}  // namespace wharf
