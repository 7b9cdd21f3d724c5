#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <numeric>
#include <optional>
#include <string>
#include <vector>

#include "suite.hpp"

namespace test {

using wharf::async;
using wharf::global_heap;
using wharf::global_ptr;

struct point {
  long shift(long by) { return x += by; }

  long x = 0;
  long y = 0;
};

inline std::size_t append_to(std::string& text, const std::string& more) {
  return (text += more).size();
}

inline void objects_can_be_read_and_written(global_heap& heap) {
  const long next = next_rank(heap);
  const global_ptr<point> mine = heap.make<point>(heap.port().rank(), -1);
  const global_ptr<point> theirs = from_next_rank(heap, mine);
  EXPECT(theirs.owner() == next && heap.read(theirs).x == next);
  EXPECT(heap.read(theirs, &point::y) == -1 && heap.read(theirs, async).get().y == -1);
  heap.write(theirs, {10, 20});
  heap.write(theirs, &point::y, 21, async).get();
  EXPECT(heap.read(theirs, &point::y, async).get() == 21);
  EXPECT(heap.call<&point::shift>(theirs, 5).get() == 15);
  heap.port().barrier();
  EXPECT(heap.local(mine)->x == 15 && heap.pointer_to(heap.local(mine)) == mine);

  const global_ptr<point> ordered = heap.make_on<point>(next_rank(heap), 3L, 4L).get();
  EXPECT(ordered.owner() == next && heap.read(ordered).y == 4);

  for (const std::size_t size : {0UL, 1UL, 30'001UL}) {
    std::vector<int> numbers(size);
    std::ranges::iota(numbers, 7);
    EXPECT(heap.read(from_next_rank(heap, heap.make_array<int>(numbers))) == numbers);
  }
}

inline void objects_need_not_be_plain(global_heap& heap) {
  const std::string text(100, 'x');
  const global_ptr<std::string> theirs = from_next_rank(heap, heap.make<std::string>(text));
  EXPECT(heap.call<&append_to>(theirs, "yz").get() == 102 && heap.read(theirs) == text + "yz");
  heap.write(theirs, text + text);
  EXPECT(heap.read(theirs, async).get() == text + text);
}

inline void existing_objects_can_be_registered(global_heap& heap) {
  point plain{1, 2};
  auto shared = std::make_shared<point>(3, 4);
  const std::weak_ptr<point> watch = shared;
  const std::array mine{heap.register_object(plain), heap.register_object(std::move(shared))};
  const auto theirs = from_next_rank(heap, mine);
  EXPECT(heap.local(mine[0]) == &plain && heap.read(theirs[1]).y == 4);
  heap.write(theirs[0], &point::y, 9);
  heap.quiesce();
  EXPECT(plain.y == 9 && !watch.expired());
  heap.port().barrier();
  for (const global_ptr<point> each : theirs) heap.retire(each);
  heap.quiesce();
  EXPECT(watch.expired() && !heap.is_live(theirs[0]));
}

inline void bad_pointers_are_refused(global_heap& heap) {
  using address = wharf::global_address;
  const auto size = static_cast<std::uint32_t>(heap.port().size());
  EXPECT_ERROR(heap.read(global_ptr<point>()), "null global_ptr");
  EXPECT_ERROR(heap.read(global_ptr<point>(address::at(size, 80))), "is not where");
  EXPECT_ERROR(heap.read(global_ptr<point>(address::at(0, heap.capacity()))), "is not where");
  point outside;
  EXPECT_ERROR(heap.pointer_to(&outside), "not made by this heap");

  const global_ptr<point> theirs = from_next_rank(heap, heap.make<point>());
  EXPECT(heap.is_live(theirs));
  heap.retire(theirs);
  heap.quiesce();
  EXPECT(!heap.is_live(theirs));
  EXPECT_ERROR(heap.read(theirs), "is stale");
  EXPECT_ERROR(heap.write(theirs, {}), "is stale");
  EXPECT_ERROR(heap.call<&point::shift>(theirs, 1).get(), "is stale");
}

inline void local_objects_take_only_own_pointers(global_heap& heap) {
  const global_ptr<point> first = heap.make<point>();
  const global_ptr<point> second = heap.make<point>();
  wharf::local_atomic_object<point> head(heap, first);
  global_ptr<point> expected = second;
  EXPECT(!head.compare_exchange_strong(heap, expected, nullptr) && expected == first);
  EXPECT(head.compare_exchange_weak(heap, expected, second) && head.load() == heap.local(second));
  EXPECT(head.exchange(heap, first) == second);
  const global_ptr<point> theirs = from_next_rank(heap, second);
  if (theirs != second) EXPECT_ERROR(head.store(heap, theirs), "has no address on rank");
  EXPECT(head.load(heap) == first);
}

inline void a_guard_on_any_rank_keeps_an_object(global_heap& heap) {
  const bool last = heap.port().rank() == heap.port().size() - 1;
  const global_ptr<point> theirs = from_next_rank(heap, heap.make<point>(5, 6));
  std::optional<wharf::heap_guard> early;
  if (last) early = heap.pin();
  heap.port().barrier();
  heap.retire(theirs);
  heap.quiesce();
  EXPECT(heap.read(theirs).y == 6);
  heap.port().barrier();
  const wharf::heap_guard late = heap.pin();
  early.reset();
  heap.quiesce();
  EXPECT(!heap.is_live(theirs));
}

inline void objects_go_home_in_bulk(global_heap& heap) {
  const std::uint64_t live = live_objects(heap);
  const std::uint64_t returns = heap.counters().returns;
  std::vector<global_ptr<point>> mine(1000);
  for (global_ptr<point>& each : mine) each = heap.make<point>();
  for (const global_ptr<point> each : from_next_rank(heap, mine)) heap.retire(each);
  EXPECT(live_objects(heap) == live);
  EXPECT(heap.counters().returns > returns && heap.counters().returns - returns < 10);
}

/// Each object is large, so that lots are short and many are freed while others read.
inline void readers_never_meet_a_freed_object(global_heap& heap, effort work) {
  using page = std::array<long, 500>;
  const wharf::global_atomic_object<page> current(heap, 0, heap.make<page>());
  for (long round = 0; round < work.rounds; ++round) {
    page filled;
    filled.fill(round * 1000 + heap.port().rank());
    heap.retire(current.exchange(heap.make<page>(filled)));
    const wharf::heap_guard guard = heap.pin();
    const global_ptr<page> seen = current.load();
    const page first = heap.read(seen);
    if (round % 8 == 0) heap.reclaim();
    EXPECT(first.front() == first.back() && heap.read(seen) == first);
  }
}

}  // namespace test
