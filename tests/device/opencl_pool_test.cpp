#include <algorithm>
#include <atomic>
#include <latch>
#include <stdexcept>
#include <tuple>

#include <boost/test/unit_test.hpp>

#include "device/opencl_setup.hpp"
#include "support/folder.hpp"

namespace {

using namespace test;
using wharf::in, wharf::inout, wharf::opencl_backend;

using schedulers = std::tuple<wharf::greedy, wharf::largest_first, wharf::earliest_finish>;

/// Knows nothing of kinds, and keeps every task for device 0.
struct first_only {
  static void add_device(wharf::device_id) {}
  void push(wharf::ready_task task) { ready = task.id; }
  std::optional<wharf::task_id> next(wharf::device_id device) {
    return device == 0 ? std::exchange(ready, {}) : std::nullopt;
  }
  std::optional<wharf::task_id> ready;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(pool)

BOOST_AUTO_TEST_CASE_TEMPLATE(random_graphs_equal_sequential_execution, S, schedulers) {
  const auto roomy = devices(2);
  const auto cramped = devices(1, {.memory_limit = 3 * array_bytes});
  for (unsigned seed = 0; seed < stress_runs(30); ++seed) {
    const wharf::opencl_queue_options options{.queues = 1 + seed % 4, .coarse = seed % 7 == 0};
    std::string problem;
    if (seed % 2 == 0) {
      device_only_pool<S> pool{opencl_backend(roomy, options)};
      problem = check_random_graph(pool, seed, blend);
    } else {
      mixed_pool<S> pool{wharf::host_backend(2), opencl_backend({roomy[0], cramped[0]}, options)};
      problem = check_random_graph(pool, seed, blend);
    }
    BOOST_TEST_REQUIRE(problem == "");
  }
  BOOST_TEST(cramped[0].statistics().evictions > 0U);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(chains_fed_from_two_threads_keep_their_order, S, schedulers) {
  const words one = counting();
  device_only_pool<S> pool{opencl_backend(devices(2))};
  const auto feed = [&](const words& sum, std::atomic<std::uint32_t>& in_order) {
    for (std::uint32_t i = 0; i < 500; ++i) {
      wharf::task step = add(in(one), inout(sum), 1);
      step.callback = [&in_order, i](auto&) { in_order += in_order == i ? 1U : 0U; };
      pool.submit(step);
    }
  };
  const std::array sums{words(array_length), words(array_length)};
  std::array<std::atomic<std::uint32_t>, 2> in_order{};
  std::thread other([&] { feed(sums[0], in_order[0]); });
  feed(sums[1], in_order[1]);
  other.join();
  pool.finish();
  BOOST_TEST((is_line(sums[0], 500, 500) && is_line(sums[1], 500, 500)));
  BOOST_TEST(in_order[0] + in_order[1] == 1000U);
}

BOOST_AUTO_TEST_CASE(a_failure_in_a_long_chain_fails_the_rest_in_order) {
  const words one = counting();
  device_only_pool<> pool{opencl_backend(devices(1))};
  for (unsigned broken = 100; broken < 3000; broken += 290) {
    const words sum(array_length);
    unsigned ended = 0;
    unsigned as_expected = 0;
    for (unsigned i = 0; i < 3000; ++i) {
      wharf::task step = i == broken ? kernels.task("add", {array_length, 16}, inout(sum))
                                     : add(in(one), inout(sum));
      step.callback = [&, i](const wharf::completion& end) {
        if (ended++ == i && (end.failure != nullptr) == (i >= broken)) ++as_expected;
      };
      pool.submit(step);
    }
    TEST_CONTAINS(error_of([&] { pool.finish(); }), "takes 3 arguments");
    BOOST_TEST_REQUIRE(as_expected == 3000U);
    BOOST_TEST_REQUIRE(is_line(sum, broken, 0));
  }
}

BOOST_AUTO_TEST_CASE(an_early_destructor_and_throwing_callbacks_never_hang) {
  const auto two = devices(2);
  for (unsigned run = 0; run < stress_runs(20); ++run) {
    std::atomic<int> calls = 0;
    {
      device_only_pool<> pool{opencl_backend(two)};
      const words shared(array_length);
      for (int i = 0; i < 40; ++i) {
        wharf::task work = add(in(counting()), inout(i % 2 == 0 ? shared : counting()));
        work.callback = [&](auto&) {
          if (++calls % 9 == 0) throw std::runtime_error("callback");
        };
        pool.submit(work);
      }
    }
    BOOST_TEST_REQUIRE(calls == 40);
  }
}

BOOST_AUTO_TEST_CASE(a_broadcast_fills_each_devices_own_array) {
  const wharf::per_device_array<std::uint32_t> table(array_length);
  device_only_pool<> pool{opencl_backend(devices(2))};
  wharf::task fill = add(in(counting()), inout(table), 1);
  fill.where = wharf::placement::broadcast;
  pool.submit(fill);
  fill.where = wharf::placement::one_device;
  fill.device = 1;
  pool.submit(fill);
  for (std::uint32_t device = 0; device < 2; ++device) {
    const words result(array_length);
    wharf::task look = add(in(table), inout(result));
    look.device = device;
    pool.submit(look);
    BOOST_TEST(is_line(result, device + 1, device + 1));
  }
}

BOOST_AUTO_TEST_CASE(a_split_kernel_covers_its_range_and_moves_only_each_share) {
  const auto two = devices(2);
  const words from = counting();
  const words to = counting();
  device_only_pool<> pool{opencl_backend(two)};
  wharf::task rows =
      kernels.task("add", {{16, 16}, {16, 1}}, in(from).partial(), inout(to).partial(), 1U);
  rows.where = wharf::placement::split;
  pool.submit(rows).get();
  BOOST_TEST(two[0].statistics().bytes_uploaded == array_bytes);
  BOOST_TEST(two[1].statistics().bytes_uploaded == array_bytes);
  for (int run = 0; run < 9; ++run) pool.submit(rows);
  BOOST_TEST(is_line(to, 11, 10));

  wharf::task whole = add(in(from), inout(to));
  whole.where = wharf::placement::split;
  TEST_CONTAINS(error_of([&] { pool.submit(whole); }), "partial()");
  whole = add(in(to), inout(to).partial());
  whole.where = wharf::placement::split;
  TEST_CONTAINS(error_of([&] { pool.submit(whole); }), "what the others write");
}

BOOST_AUTO_TEST_CASE(devices_join_a_running_pool) {
  std::latch release(1);
  const words sum(array_length);
  const auto one = devices(1);
  mixed_pool<> pool{wharf::host_backend(1), opencl_backend(std::vector<wharf::opencl_device>{})};
  wharf::task work = add(in(counting()), inout(sum), 2);
  TEST_CONTAINS(error_of([&] { pool.submit(work); }), "needs an OpenCL device");
  pool.submit({[&] { release.wait(); }});
  work.host = [] { throw std::runtime_error("the host thread is busy"); };
  const wharf::task_future end = pool.submit(work);
  pool.add(opencl_backend(one));
  end.wait();
  release.count_down();
  BOOST_TEST(is_line(sum, 1, 2));
  BOOST_TEST(pool.device_count(wharf::device_kind::host) == 1U);
  BOOST_TEST(pool.device_count() == 2U);
  TEST_CONTAINS(error_of([&] { pool.add(opencl_backend(one)); }), "in a pool already");
}

BOOST_AUTO_TEST_CASE(a_rehearsal_changes_nothing_and_delays_nothing) {
  std::latch release(1);
  std::latch rehearsing(1);
  std::atomic<int> launches = 0;
  const words sum = counting();
  mixed_pool<wharf::earliest_finish> pool{wharf::host_backend(1), opencl_backend(devices(1))};
  wharf::task work = wharf::in_sequence(
      {add(in(counting()), inout(sum).download(), 100), wharf::opencl_task("stall", {}, [&](auto&) {
         if (launches++ == 0) rehearsing.count_down();
         release.wait();
       })});
  work.host = [&] { std::ranges::for_each(sum.write(), [](auto& value) { ++value; }); };
  pool.submit({[&] { rehearsing.wait(); }});
  for (int i = 0; i < 10; ++i) pool.submit(work);
  pool.finish();
  release.count_down();
  pool.submit(add(in(counting()), inout(counting()))).get();  // Queues behind the rehearsal.
  BOOST_TEST(launches == 1);
  BOOST_TEST(is_line(sum, 1, 10));
}

BOOST_AUTO_TEST_CASE(a_kernel_that_fails_its_rehearsal_is_reported_and_left_to_the_host) {
  std::latch release(1);
  int runs = 0;
  mixed_pool<wharf::earliest_finish> pool{wharf::host_backend(1), opencl_backend(devices(1))};
  wharf::task work = kernels.task("absent", {16});
  work.host = [&] { ++runs; };
  pool.submit({[&] { release.wait(); }});
  for (int i = 0; i < 10; ++i) pool.submit(work);
  pool.submit(add(in(counting()), inout(counting()))).get();
  release.count_down();
  TEST_CONTAINS(error_of([&] { pool.finish(); }), "no kernel called absent");
  BOOST_TEST(runs == 10);
}

BOOST_AUTO_TEST_CASE(a_scheduler_that_picks_the_wrong_kind_fails_the_task) {
  mixed_pool<first_only> pool{wharf::host_backend(1), opencl_backend(devices(1))};
  TEST_CONTAINS(error_of([&] { pool.submit(add(in(counting()), inout(counting()))).get(); }),
                "has no body for");
}

BOOST_AUTO_TEST_CASE(the_timeline_has_a_lane_for_each_thread_and_queue) {
  const words sum(array_length);
  mixed_pool<> pool{wharf::host_backend(1), opencl_backend(devices(1))};
  pool.submit({[] {}}).get();
  pool.record_timeline();
  const std::int64_t start = wharf::timeline::now();
  pool.submit(add(in(counting()), inout(sum).download()));
  pool.submit({.host = [] {}, .data = {in(sum)}, .name = "report"});
  pool.finish();
  const wharf::timeline record = pool.take_timeline(7);
  BOOST_TEST(record.lanes.size() == 4U);
  std::string seen;
  for (const wharf::timeline::event& event : record.events) {
    seen += fmt::format("{}:{}:{} ", event.process, event.lane, event.name);
    BOOST_TEST((start <= event.start && event.start <= event.end));
    BOOST_TEST(event.end <= wharf::timeline::now());
  }
  BOOST_TEST(seen == "7:1:upload 7:1:clear 7:1:add 7:1:download 7:0:report ");
  BOOST_TEST(pool.take_timeline().events.empty());
}

BOOST_AUTO_TEST_SUITE_END()

// CTest runs it with the drivers hidden.
BOOST_AUTO_TEST_CASE(without_a_driver, *boost::unit_test::disabled()) {
  BOOST_TEST_REQUIRE(wharf::find_opencl_devices().empty());
  mixed_pool<wharf::earliest_finish> pool;
  wharf::task work = kernels.task("add", {16});
  TEST_CONTAINS(error_of([&] { pool.submit(work); }), "OpenCL driver");
  bool ran = false;
  work.host = [&] { ran = true; };
  pool.submit(work).get();
  BOOST_TEST(ran);
}
