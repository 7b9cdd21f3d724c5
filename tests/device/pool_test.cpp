#include <atomic>
#include <cmath>
#include <latch>
#include <mutex>
#include <set>
#include <stdexcept>
#include <thread>
#include <tuple>

#include <boost/test/unit_test.hpp>

#include <wharf/device.hpp>

#include "device/random_graph.hpp"
#include "support/folder.hpp"

namespace {

/// Keeps every task for the second device, newest first.
class second_only {
 public:
  static void add_device(wharf::device_id) {}
  void push(wharf::ready_task task) { ready_.push_back(task.id); }
  std::optional<wharf::task_id> next(wharf::device_id device) {
    if (device != 1 || ready_.empty()) return std::nullopt;
    const wharf::task_id newest = ready_.back();
    ready_.pop_back();
    return newest;
  }

 private:
  std::vector<wharf::task_id> ready_;
};

using schedulers =
    std::tuple<wharf::greedy, wharf::largest_first, wharf::earliest_finish, second_only>;
static_assert(!wharf::Scheduler<int>);

template <class S>
using pool_of = wharf::device_pool<S, wharf::host_backend>;
using host_pool = pool_of<wharf::greedy>;

/// Passes on what `greedy` chooses without a view of the devices.
struct wrapper {
  static void add_device(wharf::device_id) {}
  void push(wharf::ready_task task) { inner.push(task); }
  std::optional<wharf::task_id> next(wharf::device_id device) { return inner.next(device); }
  wharf::greedy inner;
};

/// Gives out an id that it was never given, before each true one.
struct liar : second_only {
  std::optional<wharf::task_id> next(wharf::device_id device) {
    return device == 1 ? second_only::next(device) : 12345;
  }
};

}  // namespace

BOOST_AUTO_TEST_CASE_TEMPLATE(each_task_runs_once_whoever_submits_it, S, schedulers) {
  std::vector<std::atomic<int>> runs(3000);
  pool_of<S> pool{wharf::host_backend(3)};
  const auto submit_third = [&](std::size_t first) {
    for (std::size_t i = first; i < runs.size(); i += 3) pool.submit({[&runs, i] { ++runs[i]; }});
  };
  std::thread other(submit_third, 0);
  pool.submit({[&] { submit_third(1); }});
  submit_third(2);
  other.join();
  pool.finish();
  BOOST_TEST(std::ranges::count_if(runs, [](const auto& count) { return count == 1; }) == 3000);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(an_exception_comes_out_of_finish_once, S, schedulers) {
  pool_of<S> pool{wharf::host_backend(2)};
  std::atomic<int> others = 0;
  pool.submit({[] { throw std::runtime_error("broken task"); }});
  pool.submit({[&] { ++others; }});
  BOOST_TEST(test::error_of([&] { pool.finish(); }) == "broken task");
  BOOST_TEST(test::error_of([&] { pool.finish(); }) == "no error");
  BOOST_TEST(others == 1);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(the_destructor_waits_for_the_tasks, S, schedulers) {
  std::atomic<int> runs = 0;
  {
    pool_of<S> pool{wharf::host_backend(2)};
    for (int i = 0; i < 100; ++i) pool.submit({[&] { pool.submit({[&] { ++runs; }}); }});
  }
  BOOST_TEST(runs == 100);
}

BOOST_AUTO_TEST_CASE(greedy_uses_every_device_at_once_and_keeps_the_order) {
  std::latch together(4);
  pool_of<wharf::greedy> wide{wharf::host_backend(4)};
  BOOST_TEST(wide.device_count() == 4U);
  for (int i = 0; i < 4; ++i) wide.submit({[&] { together.arrive_and_wait(); }});
  wide.finish();

  std::vector<int> order;
  pool_of<wrapper> narrow{wharf::host_backend(1)};
  for (int i = 0; i < 5; ++i) narrow.submit({[&order, i] { order.push_back(i); }});
  narrow.finish();
  BOOST_TEST(order == (std::vector{0, 1, 2, 3, 4}), boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(the_scheduler_chooses_the_device) {
  std::mutex mutex;
  std::set<std::thread::id> threads;
  pool_of<second_only> pool{wharf::host_backend(3)};
  for (int i = 0; i < 200; ++i) {
    pool.submit({[&] {
      const std::scoped_lock lock(mutex);
      threads.insert(std::this_thread::get_id());
    }});
  }
  pool.finish();
  BOOST_TEST(threads.size() == 1U);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(random_graphs_equal_sequential_execution, S, schedulers) {
  for (unsigned seed = 0; seed < test::stress_runs(40); ++seed) {
    pool_of<S> pool{wharf::host_backend(2 + seed % 3)};
    BOOST_TEST_REQUIRE(test::check_random_graph(pool, seed) == "");
  }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(no_task_is_lost_as_threads_fall_idle_and_wake, S, schedulers) {
  pool_of<S> pool{wharf::host_backend(2)};
  std::atomic<unsigned> runs = 0;
  for (unsigned round = 0; round < 10 * test::stress_runs(40); ++round) {
    for (unsigned i = 0; i <= round % 9; ++i) pool.submit({[&] { ++runs; }});
    pool.finish();
    BOOST_TEST_REQUIRE(runs.exchange(0) == round % 9 + 1);
  }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_broadcast_runs_on_each_thread_and_calls_back_once, S, schedulers) {
  std::mutex mutex;
  std::multiset<std::thread::id> threads;
  std::size_t seen_by_callback = 0;
  pool_of<S> pool{wharf::host_backend(2)};
  pool.add(wharf::host_backend(1));
  pool.submit({.host =
                   [&] {
                     const std::scoped_lock lock(mutex);
                     threads.insert(std::this_thread::get_id());
                   },
               .callback = [&](const wharf::completion&) { seen_by_callback += threads.size(); },
               .where = wharf::placement::broadcast})
      .get();
  BOOST_TEST(seen_by_callback == 3U);
  BOOST_TEST(std::set(threads.begin(), threads.end()).size() == 3U);
}

BOOST_AUTO_TEST_CASE(readers_and_disjoint_slices_run_together) {
  const test::words shared(8);
  const test::words tiles(8);
  std::latch together(4);
  host_pool pool{wharf::host_backend(4)};
  for (std::size_t i = 0; i < 4; ++i) {
    pool.submit({.host = [&] { together.arrive_and_wait(); },
                 .data = {wharf::in(shared), wharf::out(tiles).slice(2 * i, 2)}});
  }
  pool.finish();
  BOOST_TEST(together.try_wait());
}

BOOST_AUTO_TEST_CASE(a_pinned_range_does_not_hold_up_other_devices) {
  std::latch others_done(50);
  host_pool pool{wharf::host_backend(2)};
  wharf::task_pool tasks;
  tasks.begin_same_device();
  for (int i = 0; i < 5; ++i) tasks.feed({[&] { others_done.wait(); }});
  tasks.end_range();
  for (int i = 0; i < 50; ++i) tasks.feed({[&] { others_done.count_down(); }});
  pool.enqueue(tasks);
  pool.finish();
  const auto devices = pool.devices();
  BOOST_TEST(std::min(devices[0].tasks_run, devices[1].tasks_run) == 5U);
}

BOOST_AUTO_TEST_CASE(tasks_batched_behind_a_long_one_go_to_an_idle_thread) {
  host_pool pool{wharf::host_backend(2)};
  for (int round = 0; round < 20; ++round) {
    std::latch rest(2999);
    wharf::task_pool tasks;
    for (int i = 0; i < 3000; ++i)
      tasks.feed({[&, i] { i == 1500 ? rest.wait() : rest.count_down(); }});
    pool.enqueue(tasks);
    pool.finish();
    BOOST_TEST(rest.try_wait());
  }
}

BOOST_AUTO_TEST_CASE(tasks_submitted_to_busy_threads_keep_their_order_and_futures) {
  std::latch release(1);
  std::vector<int> order;
  std::vector<wharf::task_future> ends;
  host_pool pool{wharf::host_backend(1)};
  pool.submit({[&] { release.wait(); }});
  for (int i = 0; i < 2000; ++i) {
    const auto body = [&order, i] {
      order.push_back(i);
      if (i == 1234) throw std::runtime_error("1234");
    };
    ends.push_back(pool.submit({.host = body, .sync_after = i % 300 == 0}));
    if (i == 1000) release.count_down();
  }
  BOOST_TEST(test::error_of([&] { ends[1234].get(); }) == "1234");
  ends.back().get();
  BOOST_TEST(std::ranges::all_of(ends, &wharf::task_future::ready));
  BOOST_TEST((order.size() == 2000 && std::ranges::is_sorted(order)));
}

BOOST_AUTO_TEST_CASE(a_task_pool_is_enqueued_as_a_copy) {
  std::atomic<int> sum = 0;
  host_pool pool{wharf::host_backend(2)};
  wharf::task_pool tasks;
  tasks.feed({[&] { sum += 1; }});
  pool.enqueue(tasks);
  tasks.feed({[&] { sum += 10; }});
  while (const wharf::task* next = tasks.next()) next->host();
  pool.enqueue(tasks);
  tasks.reset();
  BOOST_TEST(tasks.next() == tasks.tasks().data());
  tasks.clear();
  pool.enqueue(tasks);
  pool.finish();
  BOOST_TEST(sum == 1 + 11 + 11);
}

BOOST_AUTO_TEST_CASE(a_failure_reaches_dependants_and_futures_until_finish) {
  const test::words x(4);
  const test::words y(4);
  host_pool pool{wharf::host_backend(2)};
  const auto broken = pool.submit({[] { throw std::runtime_error("no x"); }, 1, {wharf::out(x)}});
  broken.wait();
  const wharf::task copy{[&] { y.write()[0] = x.read()[0] + 1; }, 1, {wharf::in(x), wharf::out(y)}};
  BOOST_TEST(test::error_of([&] { pool.submit(copy).get(); }) == "no x");
  BOOST_TEST(test::error_of([&] { y.read(); }) == "no x");
  BOOST_TEST(test::error_of([&] { pool.finish(); }) == "no x");
  pool.submit(copy);
  BOOST_TEST(y.read()[0] == 1U);
  BOOST_TEST(test::error_of([&] { broken.get(); }) == "no x");
}

BOOST_AUTO_TEST_CASE(a_throwing_callback_fails_its_task_and_futures_outlive_the_pool) {
  wharf::task_future end;
  {
    host_pool pool{wharf::host_backend(1)};
    end = pool.submit({.host = [] {}, .callback = [](auto&) { throw std::runtime_error("late"); }});
  }
  BOOST_TEST(end.ready());
  BOOST_TEST(test::error_of([&] { end.get(); }) == "late");
}

BOOST_AUTO_TEST_CASE(what_a_task_captured_is_gone_when_it_has_finished) {
  const auto token = std::make_shared<int>();
  host_pool pool{wharf::host_backend(2)};
  for (int i = 0; i < 1000; ++i) pool.submit({.host = [token] {}, .callback = [token](auto&) {}});
  pool.finish();
  BOOST_TEST(token.use_count() == 1);
}

BOOST_AUTO_TEST_CASE(a_task_that_would_wait_on_its_pool_gets_an_error) {
  const test::words x(4);
  host_pool pool{wharf::host_backend(1)};
  const auto error_in = [&](std::function<void()> body, std::vector<wharf::array_use> data = {}) {
    pool.submit({std::move(body), 1, std::move(data)});
    return test::error_of([&] { pool.finish(); });
  };
  const wharf::task writer{[] {}, 1, {wharf::out(x)}};
  TEST_CONTAINS(error_in([&] { pool.finish(); }), "cannot call its pool's finish");
  TEST_CONTAINS(error_in([&] { pool.submit(writer).wait(); }), "cannot wait");
  TEST_CONTAINS(error_in([&] { pool.submit(writer), x.read(); }), "declare it");
  TEST_CONTAINS(error_in([&] { x.write(); }, {wharf::in(x)}), "declared with in()");
}

BOOST_AUTO_TEST_CASE(an_array_serves_one_pool_at_a_time) {
  const test::words x(4);
  const test::words y(4);
  std::latch release(1);
  host_pool first{wharf::host_backend(1)};
  host_pool second{wharf::host_backend(1)};
  const wharf::task both{[] {}, 1, {wharf::in(y), wharf::in(x)}};
  first.submit({[&] { release.wait(); }, 1, {wharf::inout(x)}});
  TEST_CONTAINS(test::error_of([&] { second.submit(both); }), "another pool");
  release.count_down();
  first.submit(both).get();
  second.submit(both).get();
  for (std::uint32_t i = 1; i <= 200; ++i) {
    (i % 2 == 0 ? first : second)
        .submit({[&] { ++x.write()[0]; }, 1, {wharf::inout(x), wharf::in(x)}});
    BOOST_TEST_REQUIRE(x.read()[0] == i);
  }
}

BOOST_AUTO_TEST_CASE(malformed_tasks_and_ranges_are_refused_when_fed) {
  const test::words x(4);
  const auto nothing = [] {};
  const auto broadcast = wharf::placement::broadcast;
  wharf::task_pool tasks;
  const auto refusal = [&](const wharf::task& work) {
    return test::error_of([&] { tasks.feed(work); });
  };
  TEST_CONTAINS(refusal({}), "needs a body");
  TEST_CONTAINS(refusal({nothing, std::nan("")}), "cost");
  TEST_CONTAINS(refusal({nothing, 1, {wharf::in(x).partial()}}), "slice()");
  TEST_CONTAINS(refusal({.host = nothing, .data = {wharf::out(x)}, .where = broadcast}),
                "cannot write to the host");
  TEST_CONTAINS(refusal({.host = nothing, .where = wharf::placement::split}), "can be split");
  TEST_CONTAINS(test::error_of([&] { (void)wharf::in(x).slice(3, 2); }), "do not fit");
  TEST_CONTAINS(test::error_of([&] { tasks.end_range(); }), "without an open range");
  tasks.begin_serial();
  TEST_CONTAINS(test::error_of([&] { tasks.begin_same_device(); }), "cannot overlap");
  TEST_CONTAINS(refusal({.host = nothing, .where = broadcast}), "in a range");
  BOOST_TEST(tasks.size() == 0U);

  host_pool pool{wharf::host_backend(1)};
  TEST_CONTAINS(test::error_of([&] { pool.enqueue(tasks); }), "still open");
  TEST_CONTAINS(test::error_of([&] { pool.submit({.host = nothing, .device = 1}); }), "device 1");
}

BOOST_AUTO_TEST_CASE(a_scheduler_that_invents_a_task_is_reported) {
  pool_of<liar> pool{wharf::host_backend(2)};
  std::latch release(1);
  pool.submit({[&] { release.wait(); }});
  pool.submit({[] {}});
  release.count_down();
  TEST_CONTAINS(test::error_of([&] { pool.finish(); }), "did not hold");
}
