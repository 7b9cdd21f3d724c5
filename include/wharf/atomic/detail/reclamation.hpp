#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <exception>
#include <mutex>
#include <span>
#include <thread>
#include <utility>
#include <vector>

#include <wharf/atomic/detail/survey.hpp>

// An object's way from `retire` to its owner's free blocks: the cache of a guard slot, the limbo,
// and one lot for each owner.
namespace wharf::detail {

using addresses = std::vector<global_address>;

inline void append(addresses& all, addresses&& more) {
  if (all.empty())
    all = std::move(more);
  else
    all.insert(all.end(), more.begin(), more.end());
}

inline void mark_retired(std::byte* block, global_address address) {
  block_header& header = block_header::of(block);
  if (header.state() == block_state::retired) [[unlikely]]
    fail("the object at offset {:#x} of rank {} was retired twice", address.offset, address.rank);
  header.set(header.generation(), block_state::retired);
}

/// A handler. The sender could not check these, so a bad one is found here, and spoils no other.
inline void take_back(std::uint64_t token, std::span<const global_address> objects) {
  const heap_core::visit heap(token);
  if (!heap) return;
  offsets blocks;
  std::exception_ptr fault;
  for (const global_address each : objects) {
    try {
      if (each.rank != heap->map.rank()) reject("returns an object to the wrong rank");
      mark_retired(heap->map.block(each), each);
      blocks.push_back(each.offset);
    } catch (const error&) {
      fault = std::current_exception();
    }
  }
  heap->blocks->free(blocks);
  if (fault) std::rethrow_exception(fault);
}

inline void return_lot(heap_core& heap, std::span<const global_address> lot) {
  const std::uint32_t owner = lot.front().rank;
  heap.objects_returned += lot.size();
  ++heap.returns;
  if (heap.map.maps(owner)) {
    offsets blocks(lot.size());
    std::ranges::transform(lot, blocks.begin(), &global_address::offset);
    return owner == heap.map.rank() ? heap.blocks->free(blocks)
                                    : heap.blocks->send_home(owner, blocks);
  }
  try {
    heap.port.post<on_demand<&take_back>{}>(static_cast<rank_id>(owner), heap.tokens[owner], lot);
  } catch (const peer_lost&) {  // NOLINT(bugprone-empty-catch): its objects went with it.
  }
}

inline void return_to_owners(heap_core& heap, std::span<global_address> objects) {
  // The owners are usually one or two, and for those this is cheaper than a sort.
  for (unsigned lots = 0; !objects.empty(); ++lots) {
    constexpr unsigned few = 4;
    if (lots == few) std::ranges::sort(objects, {}, &global_address::rank);
    const auto same = [owner = objects[0].rank](global_address each) { return each.rank == owner; };
    const auto end = lots < few ? std::ranges::partition(objects, same).begin()
                                : std::ranges::partition_point(objects, same);
    return_lot(heap, {objects.begin(), end});
    objects = {end, objects.end()};
  }
}

/// `objects` were retired before the survey began.
inline void settle(heap_core& heap, addresses objects, survey found) {
  limbo& all = heap.retired;
  addresses safe;
  {
    const std::scoped_lock lock(all.mutex);
    if (!objects.empty()) all.waiting.push_back({found.epoch, std::move(objects)});
    for (; !all.waiting.empty() && all.waiting.front().epoch <= found.oldest;
         all.waiting.pop_front())
      append(safe, std::move(all.waiting.front().objects));
  }
  all.count -= safe.size();
  return_to_owners(heap, safe);
}

inline future<void> settle_later(std::uint64_t token, addresses objects, future<survey> answer) {
  survey found;
  std::exception_ptr failure;
  try {
    found = co_await answer;
  } catch (const error&) {
    failure = std::current_exception();
  }
  const heap_core::visit heap(token);
  if (!failure) settle(*heap, std::move(objects), found);
  const std::scoped_lock lock(heap->retired.mutex);
  --heap->retired.surveys;
  // A rank has left, and as it might hold a guard, nothing can be freed again.
  if (failure) std::rethrow_exception(heap->retired.failure = failure);
}

/// Puts `objects` in the limbo, and surveys by calls unless that is under way and not `urgent`.
inline future<void> survey_by_calls(heap_core& heap, addresses objects, bool urgent) {
  {
    const std::scoped_lock lock(heap.retired.mutex);
    append(heap.retired.fresh, std::move(objects));
    if (!urgent && (heap.retired.surveys > 0 || heap.retired.failure)) return {};
    ++heap.retired.surveys;
    objects = std::exchange(heap.retired.fresh, {});
  }
  return settle_later(heap.listing.token(), std::move(objects),
                      heap.call<on_demand<&ask_for_survey>{}>(0));
}

inline addresses take_retired(heap_core& heap, slot_cache& cache) {
  heap.retired.count += cache.retired.size();
  cache.retired_bytes = 0;
  return std::exchange(cache.retired, {});
}

inline void survey_in_place(heap_core& heap, addresses objects) {
  settle(heap, std::move(objects), survey_memory(heap));
  heap.blocks->free_returned();
}

[[gnu::noinline]] inline void pass_on_retired(heap_core& heap, slot_cache& cache) {
  addresses objects = take_retired(heap, cache);
  const std::size_t lot = objects.size();
  cache.retired.reserve(lot);
  if (heap.map.maps_all()) {
    survey_in_place(heap, std::move(objects));
  } else {
    survey_by_calls(heap, std::move(objects), false);
    heap.poll();
  }
  // Ranks often outnumber cores, and the one that holds things up may be waiting for this core. If
  // it is waiting for another, going slowly keeps the backlog short.
  if (const std::size_t behind = heap.retired.count; behind > 256 * lot)
    std::this_thread::sleep_for(std::chrono::microseconds(50));
  else if (behind > 16 * lot)
    std::this_thread::yield();
}

inline void retire(heap_core& heap, const guard_table::lease& held, global_address address,
                   std::size_t size) {
  if (address.offset == 0 || heap.closing) return;
  if (std::byte* const block = heap.map.block(address)) mark_retired(block, address);
  slot_cache& cache = held.cache();
  cache.retired.push_back(address);
  bump(held.slot().retired);
  // A lot is 256 small objects or fewer large ones, and a small part of a small heap.
  cache.retired_bytes += std::max<std::size_t>(size, 128);
  if (cache.retired_bytes >= std::min(32 * kib, heap.map.capacity() / 32)) [[unlikely]]
    pass_on_retired(heap, cache);
}

/// Empties the caches that nobody is using, and surveys for all that this rank has retired.
inline future<void> reclaim(heap_core& heap) {
  addresses objects;
  heap.guards.sweep([&](slot_cache& cache) {
    append(objects, take_retired(heap, cache));
    for (offsets& spare : cache.spare)
      if (!spare.empty()) heap.blocks->put_back(std::exchange(spare, {}));
  });
  if (!heap.map.maps_all()) return survey_by_calls(heap, std::move(objects), true);
  survey_in_place(heap, std::move(objects));
  return make_ready_future();
}

}  // namespace wharf::detail
