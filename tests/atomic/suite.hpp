#pragma once

#include <cstdint>
#include <random>
#include <thread>

#include <wharf/atomic.hpp>

#include "history.hpp"
#include "support/expect.hpp"

// What a heap promises over every endpoint and in every way. Each check is collective, and throws
// if a promise is broken.
namespace test {

struct effort {
  unsigned seed = 1;
  int rounds = 40;  ///< About how many operations each rank does in each check.
};

void check_objects(wharf::global_heap& heap);
void check_reclamation(wharf::global_heap& heap, effort work);
void check_integers(wharf::global_heap& heap, effort work);
void check_strategies(wharf::global_heap& heap, effort work);
/// Runs the history check with a strategy that mistakes one rank's objects for another's.
void check_broken_strategy(wharf::global_heap& heap);

/// All but the last, on a new heap.
inline void check_everything(wharf::basic_port& port, wharf::atomic_way way, effort work = {}) {
  wharf::global_heap heap(port, {.capacity = 4 * wharf::mib, .way = way});
  EXPECT(heap.way() == way);
  check_objects(heap);
  check_reclamation(heap, work);
  check_integers(heap, work);
  check_strategies(heap, work);
  heap.quiesce();
}

inline void on_threads(int count, const std::function<void()>& body) {
  std::vector<std::jthread> threads;
  while (std::ssize(threads) < count) threads.emplace_back(body);
}

inline wharf::rank_id next_rank(const wharf::global_heap& heap) {
  return (heap.port().rank() + 1) % heap.port().size();
}

/// Collective. Gives the next rank's `mine`.
template <class T>
T from_next_rank(wharf::global_heap& heap, const T& mine) {
  return heap.port().all_gather(mine)[static_cast<std::size_t>(next_rank(heap))];
}

inline std::mt19937 random_for(const wharf::global_heap& heap, effort work) {
  return std::mt19937(work.seed * 1000 + static_cast<unsigned>(heap.port().rank()));
}

/// Collective. The objects, of all ranks, that have been made and not freed.
inline std::uint64_t live_objects(wharf::global_heap& heap) {
  heap.quiesce();
  const wharf::heap_counters counters = heap.counters();
  return heap.port().all_reduce(counters.objects_made - counters.objects_freed, std::plus());
}

}  // namespace test
