#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <numeric>
#include <vector>

#include "suite.hpp"

namespace test {

using counter = wharf::global_atomic<std::int64_t>;

inline void integers_wrap_around(wharf::global_heap& heap) {
  const auto all = wharf::on_every_rank<wharf::global_atomic<std::int8_t>>(heap, std::int8_t{127});
  const auto& small = all[static_cast<std::size_t>(next_rank(heap))];
  EXPECT(small.home() == next_rank(heap) && small.fetch_add(1) == 127);
  std::int8_t expected = -128;
  EXPECT(small.compare_exchange_strong(expected, 12) && small.fetch_sub(13) == 12);
  EXPECT(small.fetch_and(0x3c) == -1 && small.fetch_or(3) == 0x3c && small.fetch_xor(9) == 0x3f);
  EXPECT(!small.compare_exchange_weak(expected, 0) && expected == 0x36);
}

inline void operations_take_the_chosen_way(wharf::global_heap& heap) {
  using enum wharf::atomic_way;
  const counter theirs =
      wharf::on_every_rank<counter>(heap)[static_cast<std::size_t>(next_rank(heap))];
  heap.quiesce();
  const wharf::heap_counters before = heap.counters();
  const std::uint64_t parcels = heap.port().counters().parcels_sent;
  heap.port().barrier();
  theirs.fetch_add(1);
  theirs.fetch_add(1, wharf::async).get();
  wharf::atomic_batch batch(heap);
  for (int i = 0; i < 8; ++i) theirs.fetch_add(1, batch);
  batch.run();
  EXPECT(theirs.load() == 10 && theirs.way() == heap.way());
  heap.port().barrier();

  const wharf::heap_counters after = heap.counters();
  const bool calls = heap.way() == owner_calls && heap.port().size() > 1;
  EXPECT(after.operations_sent - before.operations_sent == (calls ? 11 : 0));
  EXPECT(after.operations_served - before.operations_served == (calls ? 11 : 0));
  EXPECT(after.network_operations - before.network_operations == (heap.way() == network ? 11 : 0));
  // The batch is one call, and each call has a reply.
  if (heap.way() != network)
    EXPECT(heap.port().counters().parcels_sent - parcels == (calls ? 8 : 0));
}

/// Every way to add one gives a ticket, and no two may be the same.
inline void no_update_is_lost(wharf::global_heap& heap, effort work) {
  const counter next(heap, heap.port().size() - 1);
  std::vector<std::int64_t> tickets;
  std::vector<wharf::future<std::int64_t>> futures;
  wharf::atomic_batch batch(heap);
  std::vector<wharf::atomic_batch::result<std::int64_t>> results;
  for (int round = 0; round < work.rounds; ++round) {
    futures.push_back(next.fetch_add(1, wharf::async));
    for (int i = 0; i < 4; ++i) results.push_back(next.fetch_add(1, batch));
    std::int64_t seen = next.load();
    while (round % 4 == 0 && !next.compare_exchange_weak(seen, seen + 1)) {
    }
    tickets.push_back(round % 4 == 0 ? seen : next.fetch_add(1));
  }
  batch.run();
  for (auto& each : futures) tickets.push_back(each.get());
  for (const auto& each : results) tickets.push_back(each.get());
  std::vector<std::int64_t> all;
  for (const auto& each : heap.port().all_gather(tickets))
    all.insert(all.end(), each.begin(), each.end());
  std::ranges::sort(all);
  EXPECT(all.front() == 0 && all.back() + 1 == std::ssize(all) && next.load() == std::ssize(all));
  EXPECT(std::ranges::adjacent_find(all) == all.end());
}

/// Gives a way to fetch the result of an operation that it starts: waited for, async or batched.
using result_getter = std::function<std::int64_t()>;
using starter = std::function<result_getter(const event&, unsigned manner, wharf::atomic_batch&)>;

/// `operate(how)` gives a value, a future or a batch's result, which `number` identifies.
template <class Operate, class Number>
result_getter in_manner(unsigned manner, wharf::atomic_batch& batch, Operate operate,
                        Number number) {
  if (manner == 0) return [result = number(operate(std::memory_order_seq_cst))] { return result; };
  if (manner == 1) return [=, later = operate(batch)] { return number(later.get()); };
  auto later = operate(wharf::async);
  return [=, held = std::make_shared<decltype(later)>(std::move(later))] {
    return number(held->get());
  };
}

/// Records random operations on a register that starts as 0, up to three at a time.
inline void check_register(wharf::global_heap& heap, effort work, unsigned kinds, unsigned values,
                           const starter& start) {
  std::mt19937 random = random_for(heap, work);
  const auto below = [&](unsigned limit) { return static_cast<unsigned>(random() % limit); };
  history mine;
  wharf::atomic_batch batch(heap);
  heap.port().barrier();
  while (std::ssize(mine) < std::min(work.rounds, 60)) {
    std::vector<result_getter> getters;
    for (unsigned left = below(4) == 0 ? 3 : 1; left > 0; --left) {
      mine.push_back({event::kind{below(kinds)}, below(values), below(values), 0, moment()});
      getters.push_back(start(mine.back(), below(3), batch));
    }
    if (below(2) == 0) std::this_thread::yield();
    batch.run();
    for (std::size_t i = 0; i < getters.size(); ++i) {
      event& each = mine[mine.size() - getters.size() + i];
      each.result = getters[i]();
      each.end = moment();
    }
  }
  expect_linearizable(heap.port(), mine, {0});
}

/// Starts a load, store, exchange or compare-exchange.
template <class Atomic, class Value, class Number>
result_getter start_on(const Atomic& word, event::kind what, unsigned manner,
                       wharf::atomic_batch& batch, Value operand, Value expected, Number number) {
  using enum event::kind;
  if (what == store && manner == 0) return word.store(operand), [] { return 0; };
  if (what == store) return [later = word.store(operand, batch)] { return later.get(), 0; };
  if (what == load)
    return in_manner(manner, batch, [&](auto&& how) { return word.load(how); }, number);
  if (what == exchange)
    return in_manner(
        manner, batch, [&](auto&& how) { return word.exchange(operand, how); }, number);
  return in_manner(
      manner, batch, [&](auto&& how) { return word.compare_exchange(expected, operand, how); },
      [=](wharf::exchange_result<Value> result) {
        return result.exchanged == (result.found == expected) ? number(result.found) : -2;
      });
}

inline void integer_histories_are_linearizable(wharf::global_heap& heap, effort work) {
  const counter word(heap, 0);
  const auto same = [](std::int64_t value) { return value; };
  check_register(heap, work, 5, 4, [&](const event& next, unsigned manner, auto& batch) {
    if (next.what != event::kind::add)
      return start_on(word, next.what, manner, batch, next.operand, next.expected, same);
    return in_manner(
        manner, batch, [&](auto&& how) { return word.fetch_add(next.operand, how); }, same);
  });
}

}  // namespace test
