#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "word_checks.hpp"

namespace test {

using int_ptr = wharf::global_ptr<int>;

/// Collective. Null, and then an object of each rank.
inline std::vector<int_ptr> pointer_table(wharf::global_heap& heap) {
  std::vector<int_ptr> table = heap.port().all_gather(heap.make<int>(heap.port().rank()));
  table.insert(table.begin(), nullptr);
  return table;
}

inline std::int64_t place_in(const std::vector<int_ptr>& table, int_ptr pointer) {
  return std::ranges::find(table, pointer) - table.begin();
}

template <class Atomic>
void pointer_histories_are_linearizable(wharf::global_heap& heap, effort work) {
  const std::vector<int_ptr> table = pointer_table(heap);
  const Atomic word(heap, heap.port().size() / 2);
  check_register(heap, work, 4, static_cast<unsigned>(table.size()),
                 [&](const event& next, unsigned manner, auto& batch) {
                   return start_on(word, next.what, manner, batch, table.begin()[next.operand],
                                   table.begin()[next.expected],
                                   [&](int_ptr pointer) { return place_in(table, pointer); });
                 });
}

/// The counts put all writes in one order, which each must have seen the last of.
template <class Strategy>
void counts_order_all_writes(wharf::global_heap& heap, effort work) {
  const std::vector<int_ptr> table = pointer_table(heap);
  const wharf::global_aba_object<int, Strategy> word(heap, 0);
  std::mt19937 random = random_for(heap, work);
  std::vector<std::array<std::int64_t, 3>>
      mine;  // The count and value before, and the value after.
  for (int round = 0; round < work.rounds / 2; ++round) {
    const int_ptr desired = table[random() % table.size()];
    auto before = round % 2 == 0 ? word.load() : word.exchange(desired, wharf::async).get();
    while (round % 2 == 0 && !word.compare_exchange_strong(before, desired)) {
    }
    mine.push_back({static_cast<std::int64_t>(before.count), place_in(table, before.pointer),
                    place_in(table, desired)});
  }
  decltype(mine) all;
  for (const auto& each : heap.port().all_gather(mine))
    all.insert(all.end(), each.begin(), each.end());
  std::ranges::sort(all);
  for (std::size_t i = 0; i < all.size(); ++i)
    EXPECT(all[i][0] == static_cast<std::int64_t>(i) && all[i][1] == (i == 0 ? 0 : all[i - 1][2]));
}

template <class Strategy>
void only_a_count_notices_a_return(wharf::global_heap& heap) {
  const int_ptr a = heap.make<int>();
  const int_ptr b = heap.make<int>();
  const auto next = static_cast<std::size_t>(next_rank(heap));
  const auto plain = wharf::on_every_rank<wharf::global_atomic_object<int, Strategy>>(heap)[next];
  const auto counted = wharf::on_every_rank<wharf::global_aba_object<int, Strategy>>(heap)[next];
  plain.store(a);
  counted.store(a);
  auto plain_seen = plain.load();
  auto counted_seen = counted.load();
  for (const int_ptr each : {b, a}) plain.store(each), counted.store(each);
  EXPECT(plain.compare_exchange_strong(plain_seen, b));
  EXPECT(!counted.compare_exchange_strong(counted_seen, b));
  EXPECT(counted_seen.pointer == a && counted_seen.count == 3);
  EXPECT(counted.compare_exchange_strong(counted_seen, b) && counted.load().count == 4);

  using enum wharf::atomic_way;
  const bool wide = sizeof(typename Strategy::word) == 16;
  EXPECT(plain.way() == (wide ? owner_calls : heap.way()));
  EXPECT(counted.way() == (wide || heap.way() == network ? owner_calls : heap.way()));

  // A rank of a larger job than this one.
  const int_ptr far(wharf::global_address::at(70'000, 4096, 5, 27));
  if (std::is_same_v<Strategy, wharf::compressed_pointer>) {
    EXPECT_ERROR(plain.store(far), "too few for 70000");
    EXPECT(plain.load() == b);
  } else {
    EXPECT(plain.exchange(far) == b && plain.load() == far && plain.load().owner() == 70'000);
  }
}

inline void check_container(wharf::global_heap& heap, effort work, event::kind pop_kind,
                            const std::function<void(std::int64_t)>& push,
                            const std::function<std::optional<std::int64_t>()>& pop) {
  std::mt19937 random = random_for(heap, work);
  std::int64_t serial = heap.port().rank() * 1'000'000L;
  history mine;
  // Short bursts, each drained, keep the search short.
  const auto record = [&](bool pushes) {
    event next{pushes ? event::kind::push : pop_kind, ++serial, 0, 0, moment()};
    pushes ? push(next.operand) : void(next.result = pop().value_or(event::nothing));
    next.end = moment();
    return mine.emplace_back(next).result != event::nothing;
  };
  for (int done = 0; done < work.rounds; done += 12) {
    mine.clear();
    heap.port().barrier();
    for (int i = 0; i < 8; ++i) record(i % 2 == 0 || random() % 8 == 0);
    while (record(false)) {
    }
    expect_linearizable(heap.port(), mine, {});
  }
}

template <class Container>
void containers_are_linearizable(wharf::global_heap& heap, effort work, event::kind pop_kind) {
  const std::uint64_t live = live_objects(heap);
  const Container items(heap, heap.port().size() - 1);
  check_container(
      heap, work, pop_kind, [&](std::int64_t value) { items.push(value); },
      [&] { return items.pop(); });
  EXPECT(items.empty());
  heap.port().barrier();
  items.push(1);
  EXPECT(!items.empty());
  heap.port().barrier();
  if (heap.port().rank() == 0) items.destroy();
  EXPECT(live_objects(heap) == live);
}

template <class Strategy>
void check_strategy(wharf::global_heap& heap, effort work) {
  using enum event::kind;
  pointer_histories_are_linearizable<wharf::global_atomic_object<int, Strategy>>(heap, work);
  counts_order_all_writes<Strategy>(heap, work);
  only_a_count_notices_a_return<Strategy>(heap);
  containers_are_linearizable<wharf::global_stack<std::int64_t, Strategy>>(heap, work, pop_newest);
  containers_are_linearizable<wharf::global_queue<std::int64_t, Strategy>>(heap, work, pop_oldest);
}

inline void pointers_pass_between_strategies(wharf::global_heap& heap) {
  using wharf::global_atomic_object;
  const int_ptr theirs = from_next_rank(heap, heap.make<int>(7));
  const global_atomic_object<int, wharf::compressed_pointer> bare(
      heap, decltype(bare)::make_cell(heap, theirs));
  const global_atomic_object<int, wharf::remote_execution> whole(
      heap, decltype(whole)::make_cell(heap, theirs));
  int_ptr expected = bare.load();
  EXPECT(expected == theirs && whole.compare_exchange_strong(expected, nullptr));
  heap.retire(theirs);
  heap.quiesce();
  EXPECT_ERROR(whole.store(bare.load()), "is stale");
}

}  // namespace test
