// What needs no second rank. It also runs under the sanitizers.

#include <array>
#include <set>
#include <tuple>
#include <vector>

#include <boost/test/unit_test.hpp>

#include "suite.hpp"

using namespace std::chrono_literals;
using test::error_of;
using wharf::global_address;
using wharf::global_ptr;

struct small_heap {
  /// Frees an object and makes another, which takes its place.
  global_ptr<int> recycle(global_ptr<int> old) {
    heap.retire(old);
    heap.reclaim();
    for (std::vector<global_ptr<int>> others;; others.push_back(heap.make<int>()))
      if (!others.empty() && others.back().address().offset == old.address().offset) {
        for (std::size_t i = 0; i + 1 < others.size(); ++i) heap.retire(others[i]);
        return others.back();
      }
  }

  wharf::parcelport<wharf::inproc_endpoint> port;
  wharf::global_heap heap{port, {.capacity = 256 * wharf::kib, .patience = 10ms}};
};

namespace {

using wide_table = wharf::basic_descriptor_table<32, 4>;
using tiny_table = wharf::basic_descriptor_table<8, 2>;
using strategies = std::tuple<wharf::compressed_pointer, wharf::descriptor_table, wide_table,
                              tiny_table, wharf::remote_execution>;

template <class Strategy>
constexpr unsigned rank_bits = Strategy::rank_bits;
template <>
constexpr unsigned rank_bits<wharf::compressed_pointer> = 16;
template <>
constexpr unsigned rank_bits<wharf::remote_execution> = 32;

}  // namespace

static_assert(!wharf::AtomicStrategy<int>);
static_assert(sizeof(wharf::local_atomic_object<int>) == 8 &&
              wharf::local_atomic_object<int>::is_always_lock_free);
static_assert(sizeof(wharf::local_aba_object<int>) == 16 && sizeof(global_ptr<int>) == 16);

BOOST_AUTO_TEST_CASE_TEMPLATE(a_strategy_restores_what_it_encodes, Strategy, strategies) {
  BOOST_TEST((Strategy::encode({}) == typename Strategy::word{}));
  BOOST_TEST(!global_ptr<int>(Strategy::decode({})));
  std::mt19937_64 random(1);
  for (int i = 0; i < 1000; ++i) {
    const auto rank =
        static_cast<std::uint32_t>((i == 0 ? ~0UL : random()) >> (64 - rank_bits<Strategy>));
    const global_address given = global_address::at(rank, (random() >> 36) * 16, random(), 27);
    const global_address back = Strategy::decode(Strategy::encode(given));
    BOOST_TEST_REQUIRE((back.rank == rank && back.offset == given.offset && back == given));
    BOOST_TEST_REQUIRE(back.known_bits() == Strategy::generation_bits);
  }
}

BOOST_AUTO_TEST_CASE(what_does_not_fit_a_word_is_an_error) {
  using wharf::compressed_pointer;
  using wharf::descriptor_table;
  TEST_CONTAINS(error_of([] { compressed_pointer::encode({16, 65536}); }), "too few for 65536");
  TEST_CONTAINS(error_of([] { compressed_pointer::encode({1UL << 48, 0}); }), "48 bits");
  TEST_CONTAINS(error_of([] { descriptor_table::encode({16, 1U << 20}); }), "20 bits for the rank");
  TEST_CONTAINS(error_of([] { descriptor_table::encode({1UL << 34, 0}); }), "30 bits for the slot");
  TEST_CONTAINS(error_of([] { descriptor_table::encode({24, 0}); }), "at offset 0x18");
}

// No port could hold such a job, so each of its ranks is simulated by its part of a heap alone.
BOOST_AUTO_TEST_CASE(descriptors_lead_to_objects_on_ranks_past_two_to_the_sixteenth) {
  namespace detail = wharf::detail;
  for (const std::uint32_t rank : {65'536U, 1'000'003U, UINT32_MAX - 1}) {
    const auto memory = detail::private_memory(detail::heap_map::part_size(4096));
    const detail::heap_map map(memory.get(), 4096, rank, UINT32_MAX, false);
    const detail::heap_map namesake(memory.get(), 4096, rank % 65'536, UINT32_MAX, false);
    detail::block_store store(map, 3);
    detail::offsets blocks;
    store.take(0, blocks);
    detail::block_header::of(map.own(blocks[0])).set(3, detail::block_state::live);
    const auto back = wide_table::decode(wide_table::encode(map.address_of(rank, blocks[0])));
    BOOST_TEST((map.object(back, 8) == map.own(blocks[0]) && !namesake.object(back, 8)));
    store.free(std::span(blocks).first(1));
    BOOST_CHECK_THROW(map.object(back, 8), wharf::stale_pointer);
  }
}

BOOST_FIXTURE_TEST_CASE(a_generation_shows_reuse_until_it_wraps_around, small_heap) {
  global_ptr<int> now = heap.make<int>();
  const wharf::global_atomic_object<int, tiny_table> word(heap, 0, now);
  const wharf::global_aba_object<int, tiny_table> counted(heap, 0, now);
  const global_ptr<int> whole = now;
  const global_ptr<int> first = word.load();
  const auto first_counted = counted.load();
  for (int reuses = 1; reuses <= 9; ++reuses) {
    now = recycle(now);
    word.store(now);
    counted.store(now);
    const bool wrapped = reuses % 4 == 0;
    BOOST_TEST(word.compare_exchange(first, now).exchanged == wrapped);
    BOOST_TEST(heap.is_live(first) == wrapped);
    BOOST_TEST(!counted.compare_exchange(first_counted, now).exchanged);
    BOOST_CHECK_THROW(heap.read(whole), wharf::stale_pointer);
  }
}

BOOST_FIXTURE_TEST_CASE(a_guard_keeps_a_place_from_being_reused, small_heap) {
  const global_ptr<int> held = heap.make<int>(42);
  const wharf::heap_guard guard = heap.pin();
  heap.retire(held);
  TEST_CONTAINS(error_of([&] { heap.retire(held); }), "retired twice");
  const auto churn = [&] {
    for (;;) heap.retire(heap.make<int>(7));
  };
  BOOST_CHECK_THROW(churn(), wharf::heap_full);
  BOOST_TEST(heap.read(held) == 42);
}

BOOST_FIXTURE_TEST_CASE(a_full_heap_says_so_and_recovers, small_heap) {
  std::vector<global_ptr<long>> all;
  const auto fill = [&] {
    for (;;) all.push_back(heap.make<long>());
  };
  TEST_CONTAINS(error_of(fill), "the heap of rank 0 is full: its 262144 bytes");
  TEST_CONTAINS(error_of(fill), "raise heap_options::capacity");
  BOOST_TEST(all.size() > 262'144U / 32 - 10);
  heap.retire(all.back());
  BOOST_TEST(heap.read(heap.make<long>(5)) == 5);
  BOOST_CHECK_THROW((void)(heap.make<std::array<char, 300'000>>()), wharf::heap_full);
}

BOOST_AUTO_TEST_CASE(every_size_has_a_block_that_fits_it_closely) {
  using wharf::detail::size_class;
  for (std::size_t size = 1; size < std::size_t{1} << 46; size += 1 + size / 100)
    for (const std::size_t alignment : {8UL, 64UL}) {
      const std::uint16_t id = size_class::of(wharf::detail::round_up(size, alignment), alignment);
      const std::size_t stride = size_class::stride(id);
      BOOST_TEST_REQUIRE((stride >= size + 16 && stride <= size + size / 4 + 144));
      BOOST_TEST_REQUIRE((id != size_class::registered && stride % std::max(alignment, 32UL) == 0));
    }
}

BOOST_FIXTURE_TEST_CASE(objects_are_aligned_and_do_not_overlap, small_heap) {
  struct alignas(64) line {
    char value;
  };
  std::mt19937 random(1);
  std::vector<std::pair<wharf::global_heap::array_ptr<char>, std::vector<char>>> arrays;
  for (char i = 0; i < 100; ++i) {
    const std::vector<char> items(random() % 700, i);
    arrays.emplace_back(heap.make_array<char>(items), items);
    BOOST_TEST_REQUIRE(reinterpret_cast<std::uintptr_t>(heap.local(heap.make<line>(i))) % 64 == 0U);
  }
  for (const auto& [array, items] : arrays) BOOST_TEST_REQUIRE(heap.read(array) == items);
}

BOOST_AUTO_TEST_CASE(each_destructor_runs_once_and_may_retire_more) {
  struct link {
    link(wharf::global_heap& heap, int& ends, global_ptr<link> next)
        : heap(heap), ends(ends), next(next) {
      if (ends < 0) wharf::fail("refused");
    }
    ~link() { ++ends, heap.retire(next); }  // NOLINT(bugprone-exception-escape)

    wharf::global_heap& heap;
    int& ends;
    global_ptr<link> next;
  };
  int ends = -1;
  {
    small_heap own;
    TEST_CONTAINS(error_of([&] { (void)own.heap.make<link>(own.heap, ends, nullptr); }), "refused");
    ends = 0;
    std::array<global_ptr<link>, 2> chains;
    for (std::size_t i = 0; i < 10; ++i)
      chains[i % 2] = own.heap.make<link>(own.heap, ends, chains[i % 2]);
    own.heap.retire(chains[0]);
    BOOST_TEST(test::live_objects(own.heap) == 5U);
    BOOST_TEST(ends == 5);
  }
  BOOST_TEST(ends == 10);
}

BOOST_FIXTURE_TEST_CASE(guards_are_limited_and_can_move_between_threads, small_heap) {
  std::vector<wharf::heap_guard> guards;
  const auto open_all = [&] {
    for (;;) guards.push_back(heap.pin());
  };
  TEST_CONTAINS(error_of(open_all), "at most 1024 guards");
  std::jthread([&] { guards.clear(); }).join();
  heap.retire(heap.make<int>());
  BOOST_TEST(test::live_objects(heap) == 0U);
}

BOOST_FIXTURE_TEST_CASE(misused_batches_and_cells_are_refused, small_heap) {
  using counter = wharf::global_atomic<int>;
  wharf::global_heap other(port, {wharf::mib});
  const counter word(heap, 0, 5);
  wharf::atomic_batch batch(heap);
  const auto result = word.fetch_add(1, batch);
  TEST_CONTAINS(error_of([&] { result.get(); }), "has not been run");
  batch.run();
  batch.run();
  BOOST_TEST((result.get() == 5 && word.load() == 6));
  batch.clear();
  TEST_CONTAINS(error_of([&] { result.get(); }), "has been cleared");
  TEST_CONTAINS(error_of([&] { counter(other, 0).load(batch); }), "of its own heap");
  BOOST_CHECK_THROW(other.read(heap.make<int>()), wharf::stale_pointer);

  counter::cell outside;
  TEST_CONTAINS(error_of([&] { counter(heap, heap.register_object(outside)); }), "registered");
  TEST_CONTAINS(error_of([&] { counter(heap, nullptr); }), "null global_ptr");
}

BOOST_AUTO_TEST_CASE(local_objects_lose_no_update) {
  constexpr int each = 30'000;
  std::vector<char> items(4 * each + 1);
  wharf::local_atomic_object<char> plain(items.data());
  wharf::local_aba_object<char> counted(items.data());
  std::atomic<bool> torn = false;
  test::on_threads(4, [&] {
    for (int i = 0; i < each; ++i) {
      char* seen = plain.load(std::memory_order_relaxed);
      while (!plain.compare_exchange_weak(seen, seen + 1, std::memory_order_acq_rel)) {
      }
      auto pair = counted.load();
      if (pair.pointer != &items[pair.count]) torn = true;
      while (!counted.compare_exchange_weak(pair, pair.pointer + 1)) {
      }
    }
  });
  BOOST_TEST((plain == &items.back() && counted.load().pointer == &items.back() && !torn));
}

BOOST_AUTO_TEST_CASE(a_local_count_notices_a_return) {
  int a = 0;
  int b = 0;
  wharf::local_aba_object<int> word(&a);
  auto seen = word.load();
  word.store(&b);
  BOOST_TEST((word.exchange(&a) == wharf::counted<int*>{&b, 1}));
  BOOST_TEST(!word.compare_exchange_strong(seen, &b));
  BOOST_TEST((seen == wharf::counted<int*>{&a, 2} && word.compare_exchange_strong(seen, &b)));
}

#ifdef WHARF_ADDRESS_SANITIZER
BOOST_FIXTURE_TEST_CASE(address_sanitizer_is_told_of_freed_objects, small_heap) {
  const global_ptr<int> object = heap.make<int>();
  const int* const address = heap.local(object);
  heap.retire(object);
  BOOST_TEST(__asan_address_is_poisoned(address) == 0);
  heap.reclaim();
  BOOST_TEST(__asan_address_is_poisoned(address) == 1);
}
#endif
