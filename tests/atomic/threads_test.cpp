// Ranks as threads of one process. It also runs under the sanitizers.

#include <array>
#include <atomic>
#include <cstdlib>
#include <set>
#include <thread>
#include <vector>

#include <boost/test/unit_test.hpp>

#include "suite.hpp"
#include "support/ranks.hpp"
#include "unruly.hpp"

namespace {

using namespace std::chrono_literals;
using test::all_succeed;
using wharf::atomic_way;
using wharf::basic_port;
using wharf::global_heap;
using wharf::global_ptr;
using counter = wharf::global_atomic<std::int64_t>;

#if defined(WHARF_THREAD_SANITIZER) || defined(WHARF_ADDRESS_SANITIZER)
constexpr int scale = 1;
#else
constexpr int scale = 4;
#endif

constexpr std::array all_ways{atomic_way::shared_memory, atomic_way::network,
                              atomic_way::owner_calls};

void in_every_way(int size, const std::function<void(basic_port&, atomic_way)>& body,
                  const wharf::port_options& options = {}) {
  for (const atomic_way way : all_ways) {
    BOOST_TEST_CONTEXT(name_of(way))
    all_succeed(test::on_ranks<test::unruly_port>(
        size,
        [&](basic_port& port) {
          body(port, way);
          port.quiesce();
        },
        options));
  }
}

void on_every_heap(int size, const std::function<void(global_heap&)>& body,
                   std::size_t capacity = wharf::mib) {
  in_every_way(size, [&](basic_port& port, atomic_way way) {
    global_heap heap(port, {capacity, way, 20s});
    body(heap);
    heap.quiesce();
  });
}

}  // namespace

BOOST_AUTO_TEST_CASE(the_suite_holds_when_messages_are_delayed_and_reordered) {
  const char* const asked = std::getenv("WHARF_TEST_SEEDS");
  for (unsigned seed = 1; seed <= (asked ? std::stoul(asked) : 3); ++seed) {
    test::unruly_endpoint::seed = seed;
    BOOST_TEST_CONTEXT("seed " << seed)
    in_every_way(2 + static_cast<int>(seed % 3),
                 [&](basic_port& port, atomic_way way) {
                   test::check_everything(port, way, {seed, 10 * scale});
                 },
                 {.progress_thread = seed % 4 == 3});
  }
}

BOOST_AUTO_TEST_CASE(the_history_check_catches_a_broken_strategy) {
  on_every_heap(2, [](global_heap& heap) {
    EXPECT_ERROR(test::check_broken_strategy(heap), "linearizable");
  });
}

BOOST_AUTO_TEST_CASE(the_history_check_respects_real_time) {
  using enum test::event::kind;
  const auto allows = [](const test::history& events, const test::model& start = {}) {
    return test::is_linearizable(events, start);
  };
  BOOST_TEST(allows({{store, 1, 0, 0, 0, 5}, {load, 0, 0, 0, 4, 6}}, {0}));
  BOOST_TEST(!allows({{store, 1, 0, 0, 0, 3}, {load, 0, 0, 0, 4, 6}}, {0}));
  BOOST_TEST(!allows({{add, 1, 0, 0, 0, 9}, {add, 1, 0, 0, 0, 9}}, {0}));
  BOOST_TEST(allows({{push, 1, 0, 0, 0, 2}, {push, 2, 0, 0, 1, 3}, {pop_oldest, 0, 0, 2, 4, 5}}));
  BOOST_TEST(!allows({{push, 1, 0, 0, 0, 1}, {push, 2, 0, 0, 2, 3}, {pop_oldest, 0, 0, 2, 4, 5}}));
  BOOST_TEST(!allows({{push, 1, 0, 0, 0, 1}, {pop_newest, 0, 0, test::event::nothing, 2, 3}}));
}

BOOST_AUTO_TEST_CASE(a_network_that_gives_wrong_results_is_refused) {
  test::unruly_endpoint::forgets = true;
  all_succeed(test::on_ranks<test::unruly_port>(2, [](basic_port& port) {
    EXPECT_ERROR(global_heap(port, {wharf::mib, atomic_way::network}), "give wrong results");
    port.quiesce();
  }));
  test::unruly_endpoint::forgets = false;
}

// Many times the capacity passes through the heap, from one rank to another.
BOOST_AUTO_TEST_CASE(memory_stays_flat_under_churn) {
  using parcel = std::array<long, 100>;
  on_every_heap(
      2,
      [](global_heap& heap) {
        const wharf::global_queue<parcel> queue(heap);
        for (long i = 0; i < 800L * scale; ++i) {
          std::optional<parcel> got;
          if (heap.port().rank() == 0) queue.push({i});
          while (heap.port().rank() == 1 && !(got = queue.pop())) heap.port().progress();
          EXPECT(!got || got->front() == i);
          if (i % 16 == 0) heap.port().barrier();
        }
        EXPECT(heap.counters().bytes_used < 400 * wharf::kib);
      },
      4 * wharf::mib);
}

BOOST_AUTO_TEST_CASE(a_full_heap_waits_for_what_others_have_retired) {
  on_every_heap(
      3,
      [](global_heap& heap) {
        const wharf::global_atomic_object<int> latest(heap, 0);
        for (int i = 0; i < 1500; ++i) heap.retire(latest.exchange(heap.make<int>(i)));
      },
      16 * wharf::kib);
}

BOOST_AUTO_TEST_CASE(threads_of_several_ranks_share_containers) {
  on_every_heap(2, [](global_heap& heap) {
    const int count = heap.way() == atomic_way::shared_memory ? 5000 * scale : 30 * scale;
    const wharf::global_queue<std::int64_t> queue(heap);
    const wharf::global_stack<std::int64_t> stack(heap);
    const counter sum(heap, 0);
    std::atomic<int> left = 3;
    const std::jthread workers(test::on_threads, left.load(), [&] {
      for (int i = 1; i <= count; ++i) {
        queue.push(i);
        stack.push(queue.pop().value());
        sum.fetch_add(stack.pop().value(), std::memory_order_relaxed);
      }
      --left;
    });
    heap.port().wait_until([&] { return left == 0; });
    heap.port().barrier();
    EXPECT(sum.load() == 3L * count * (count + 1) && queue.empty() && stack.empty());
  });
}

BOOST_AUTO_TEST_CASE(containers_hold_values_that_are_not_plain) {
  on_every_heap(2, [](global_heap& heap) {
    const std::string text(50, 'q');
    const wharf::global_queue<std::string> queue(heap);
    if (heap.port().rank() == 0) queue.push(text), queue.push("left for the heap's end" + text);
    heap.port().barrier();
    EXPECT(heap.port().rank() == 0 || queue.pop() == text);
  });
}

BOOST_AUTO_TEST_CASE(a_rank_that_spins_on_its_own_word_still_answers) {
  on_every_heap(2, [](global_heap& heap) {
    const counter flag(heap, 0);
    if (heap.port().rank() == 1) flag.store(1);
    while (flag.load() == 0) std::this_thread::yield();
  });
}

namespace {

struct relay {
  wharf::future<std::int64_t> add() const { return word.fetch_add(1, wharf::async); }
  std::int64_t add_and_wait() const { return word.fetch_add(1); }
  counter word;
};

}  // namespace

BOOST_AUTO_TEST_CASE(a_handler_can_use_async_operations_but_not_wait) {
  on_every_heap(2, [](global_heap& heap) {
    const global_ptr<relay> theirs = test::from_next_rank(heap, heap.make<relay>(counter(heap, 0)));
    if (heap.port().rank() != 0) return;
    if (heap.way() != atomic_way::shared_memory)
      EXPECT_ERROR(heap.call<&relay::add_and_wait>(theirs).get(), "use wharf::async");
    EXPECT(heap.call<&relay::add>(theirs).get() == 0 && heap.call<&relay::add>(theirs).get() == 1);
  });
}

BOOST_AUTO_TEST_CASE(heaps_of_one_port_come_and_go) {
  in_every_way(3, [](basic_port& port, atomic_way way) {
    global_heap lasting(port, {wharf::mib, way});
    const counter total(lasting, 1);
    for (int round = 0; round < 10; ++round) {
      global_heap brief(port, {wharf::mib, way});
      const counter part(brief, round % 3, round);
      total.fetch_add(part.load());
      for (int i = 0; i < 300; ++i) brief.retire(brief.make<int>());  // Surveys outlast it.
      port.barrier();
    }
    EXPECT(total.load() == 3L * 45);
    port.barrier();
  });
}

BOOST_AUTO_TEST_CASE(a_heap_that_its_rank_has_destroyed_gives_errors) {
  in_every_way(2, [](basic_port& port, atomic_way way) {
    std::optional<global_heap> heap(std::in_place, port, wharf::heap_options{wharf::mib, way});
    const counter word(*heap, 1);
    port.barrier();
    if (port.rank() == 1) heap.reset();
    port.barrier();
    if (port.rank() == 1) return;
    if (way == atomic_way::shared_memory) return EXPECT(word.fetch_add(1) == 0);
    EXPECT_ERROR(word.fetch_add(1), "the heap has been destroyed (on rank 1)");
    EXPECT_ERROR(heap->reclaim(), "the heap has been destroyed");
  });
}

BOOST_AUTO_TEST_CASE(hundreds_of_ranks_share_a_heap) {
  constexpr int size = 50 * scale;
  for (const atomic_way way : {atomic_way::automatic, atomic_way::owner_calls})
    all_succeed(test::on_ranks(size, [&](basic_port& port) {
      global_heap heap(port, {way == atomic_way::automatic ? 0 : wharf::mib, way});
      const auto all =
          wharf::on_every_rank<wharf::global_atomic_object<int>>(heap, heap.make<int>(port.rank()));
      const global_ptr<int> taken =
          all[static_cast<std::size_t>(test::next_rank(heap))].exchange({});
      EXPECT(heap.read(taken) == test::next_rank(heap));
      heap.retire(taken);
      EXPECT(test::live_objects(heap) == size);
      port.quiesce();
    }));
}

BOOST_AUTO_TEST_CASE(bad_options_fail_on_every_rank) {
  all_succeed(test::on_ranks(2, [](basic_port& port) {
    const std::size_t unequal = port.rank() == 0 ? wharf::mib : 0;
    EXPECT_ERROR(global_heap(port, {unequal}), "the same capacity and way");
    EXPECT_ERROR(global_heap(port, {100}), "from 4 KiB");
    EXPECT_ERROR(global_heap(port, {(1UL << 46) + 1}), "to 64 TiB");
    global_heap heap(port, {.capacity = 4 * wharf::kib, .patience = 0ms});
    EXPECT_ERROR(counter(heap, 2), "there is no rank 2");
    EXPECT_ERROR(for (;;) counter(heap, 1), "the heap of rank 1 is full");
    port.barrier();
  }));
}

BOOST_AUTO_TEST_CASE(a_double_retire_is_found_by_the_owner) {
  all_succeed(test::on_ranks(2, [](basic_port& port) {
    global_heap heap(port, {wharf::mib, atomic_way::owner_calls});
    const global_ptr<int> theirs = test::from_next_rank(heap, heap.make<int>());
    heap.retire(theirs);
    heap.retire(theirs);
    EXPECT_ERROR((heap.reclaim(), port.barrier()), "retired twice");
  }));
}
