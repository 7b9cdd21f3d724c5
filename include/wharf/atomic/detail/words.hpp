#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>
#include <vector>

#include <wharf/atomic/detail/heap_core.hpp>
#include <wharf/atomic/detail/word_op.hpp>

// Takes each operation to its word, by the one way that the word is ever updated.
namespace wharf::detail {

inline atomic_way way_of(const heap_core& heap, word_shape shape) {
  const atomic_way way = heap.options.way;
  const bool fits = way == atomic_way::network ? shape == word_shape::single : !is_wide(shape);
  return fits ? way : atomic_way::owner_calls;
}

/// Whether this rank's CPU performs it.
inline bool is_applied_here(const heap_core& heap, const word_op& work) {
  const atomic_way way = way_of(heap, work.shape);
  return way == atomic_way::shared_memory ||
         (way == atomic_way::owner_calls && work.holder.rank == heap.map.rank());
}

/// Null if the word is not mapped here.
inline std::byte* find_cell(const heap_map& map, global_address holder, std::uint32_t offset,
                            word_shape shape) {
  if (is_registered(holder.offset)) [[unlikely]]
    fail("an atomic cell must lie in an object that the heap made, not in a registered one");
  std::byte* const object = map.block(holder, offset + cell_size(shape));
  return object ? object + offset : nullptr;
}

inline std::byte* cell_here(const heap_core& heap, const word_op& work) {
  if (work.shape > word_shape::wide_counted || !is_applied_here(heap, work) ||
      work.offset % (work.shape == word_shape::single ? 8 : 16) != 0)
    reject("names no word of this rank");
  return find_cell(heap.map, work.holder, work.offset, work.shape);
}

inline word_value apply(heap_core& heap, const word_op& work) {
  std::byte* const cell = cell_here(heap, work);
  if (!is_wide(work.shape))
    return apply_narrow(cell, work.shape, work.op, work.operand, work.expected,
                        std::memory_order_seq_cst);
  const std::scoped_lock lock(heap.wide_words);
  return apply_wide(cell, work);
}

/// A handler.
inline word_value serve_one(std::uint64_t token, const word_op& work) {
  const heap_core::visit heap(token);
  bump(heap->operations_served);
  return apply(*heap, work);
}

/// A handler. It performs all or, if one is bad, none.
inline std::vector<word_value> serve_many(std::uint64_t token, std::span<const word_op> lot) {
  const heap_core::visit heap(token);
  for (const word_op& work : lot) cell_here(*heap, work);
  std::vector<word_value> results;
  results.reserve(lot.size());
  for (const word_op& work : lot) results.push_back(apply(*heap, work));
  heap->operations_served += lot.size();
  return results;
}

/// A rank that is busy with its own words must still answer the others, who may be what it is
/// waiting for.
inline word_value apply_and_serve(heap_core& heap, const word_op& work) {
  static thread_local unsigned count = 0;
  if (++count % 8 == 0 && heap.map.size() > 1 &&
      way_of(heap, work.shape) == atomic_way::owner_calls)
    heap.poll();
  return apply(heap, work);
}

inline future<word_value> start(heap_core& heap, const word_op& work) {
  if (is_applied_here(heap, work))
    return make_ready_future<word_value>(apply_and_serve(heap, work));
  if (way_of(heap, work.shape) == atomic_way::network)
    return heap.network
        ->start(static_cast<rank_id>(work.holder.rank), work.holder.offset + work.offset, work.op,
                work.operand.low, work.expected.low)
        .then([](std::uint64_t before) { return word_value{before}; });
  ++heap.operations_sent;
  return heap.call<on_demand<&serve_one>{}>(work.holder.rank, work);
}

[[gnu::noinline]] inline word_value perform(heap_core& heap, const word_op& work) {
  if (is_applied_here(heap, work)) return apply_and_serve(heap, work);
  heap.require_may_wait();
  return start(heap, work).get();
}

}  // namespace wharf::detail
