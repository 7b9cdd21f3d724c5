#include <atomic>
#include <latch>
#include <mutex>
#include <set>
#include <stdexcept>
#include <thread>
#include <tuple>

#include <boost/test/unit_test.hpp>

#include <wharf/device.hpp>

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

using schedulers = std::tuple<wharf::greedy, second_only>;
static_assert(!wharf::Scheduler<int>);

template <class S>
using pool_of = wharf::device_pool<S, wharf::host_backend>;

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
  pool_of<wharf::greedy> narrow{wharf::host_backend(1)};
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
