// The conformance suite for schedulers, on simulated devices and a simulated clock.

#include <algorithm>
#include <functional>
#include <numeric>
#include <random>
#include <tuple>
#include <vector>

#include <boost/test/unit_test.hpp>

#include <wharf/device/detail/shares.hpp>
#include <wharf/device/earliest_finish.hpp>
#include <wharf/device/greedy.hpp>
#include <wharf/device/largest_first.hpp>

namespace {

using wharf::device_id;
using wharf::device_kind;
using wharf::ready_task;

struct simulated_device {
  double speed = 1;
  device_kind kind = device_kind::opencl;
  bool timed = true;
  double free_at = 0;
  double first_estimate = 1;  ///< Its times look this much longer until it has ended a task.
};

class simulation final : public wharf::device_view {
 public:
  explicit simulation(std::vector<simulated_device> all) : devices(std::move(all)) {}

  std::vector<simulated_device> devices;
  std::vector<std::vector<device_id>> ran_on;
  std::vector<wharf::task_id> order;
  double transfer_if_away = 0;  // A task's data is on device `id % count()`.

  /// Returns when the last task ends. It stops when every device is idle and has been refused.
  template <class S>
  double run(const std::vector<ready_task>& tasks) {
    S scheduler;
    for (device_id device = 0; device < count(); ++device) scheduler.add_device(device);
    for (const ready_task& task : tasks) scheduler.push(task);
    ran_on.assign(tasks.size(), {});
    for (;;) {
      std::vector<double> ends;
      for (device_id id = count(); id-- > 0;) {
        simulated_device& device = devices[id];
        if (const auto next = busy_for(id) > 0 ? std::nullopt : scheduler.next(id, *this)) {
          const ready_task& task = tasks.at(*next);
          device.free_at = now_ + seconds(task, id) + transfer_time(task, id);
          device.timed = true;
          ran_on[*next].push_back(id);
          order.push_back(*next);
        }
        if (device.free_at > now_) ends.push_back(device.free_at);
      }
      if (ends.empty()) return now_;
      now_ = std::ranges::min(ends);
    }
  }

  std::size_t count() const override { return devices.size(); }
  device_kind kind(device_id device) const override { return devices[device].kind; }
  double busy_for(device_id device) const override {
    return std::max(0.0, devices[device].free_at - now_);
  }
  std::optional<double> run_time(const ready_task& task, device_id device) const override {
    if (!devices[device].timed) return std::nullopt;
    return seconds(task, device) * (now_ == 0 ? devices[device].first_estimate : 1);
  }
  double transfer_time(const ready_task& task, device_id device) const override {
    return task.id % count() == device ? 0 : transfer_if_away;
  }

 private:
  double seconds(const ready_task& task, device_id device) const {
    return wharf::pool_detail::weight_of(task.cost) / devices[device].speed;
  }

  double now_ = 0;
};

std::vector<ready_task> tasks_costing(const std::vector<double>& costs) {
  std::vector<ready_task> tasks(costs.size());
  for (std::size_t id = 0; id < costs.size(); ++id) tasks[id] = {id, costs[id]};
  return tasks;
}

using scheduler_types = std::tuple<wharf::greedy, wharf::largest_first, wharf::earliest_finish>;
const auto per_element = boost::test_tools::per_element();

}  // namespace

BOOST_AUTO_TEST_CASE_TEMPLATE(each_task_goes_once_to_a_device_that_can_run_it, S, scheduler_types) {
  std::mt19937 random(1);
  const auto pick = [&](unsigned limit) { return static_cast<unsigned>(random() % limit); };
  for (int round = 0; round < 300; ++round) {
    simulation world({{1, device_kind::host}, {0.01 * (1 + pick(999)), device_kind::opencl}});
    for (unsigned more = pick(4); more > 0; --more)
      world.devices.push_back({0.1 * (1 + pick(30)), device_kind(1 + pick(2)), pick(2) == 0});
    world.transfer_if_away = pick(3) * 20;
    std::vector<ready_task> tasks(pick(60));
    for (std::size_t id = 0; id < tasks.size(); ++id)
      tasks[id] = {id, pick(100) - 2.0, device_kind(1 + pick(3)), pick(3)};
    world.run<S>(tasks);
    for (const ready_task& task : tasks) {
      BOOST_TEST_REQUIRE(world.ran_on[task.id].size() == 1U);
      BOOST_TEST_REQUIRE(task.runs_on(world.kind(world.ran_on[task.id][0])));
    }
  }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(equal_devices_share_equal_tasks_in_order, S, scheduler_types) {
  simulation world({{}, {}, {}});
  BOOST_TEST(world.run<S>(tasks_costing(std::vector(30, 2.0))) == 20);
  BOOST_TEST(std::ranges::is_sorted(world.order));
}

BOOST_AUTO_TEST_CASE(largest_first_goes_by_cost_across_kinds) {
  std::vector<ready_task> tasks = tasks_costing({1, 5, 3, 5, 9});
  tasks[2].kinds = tasks[3].kinds = device_kind::opencl;
  simulation world(std::vector<simulated_device>(1));
  world.run<wharf::largest_first>(tasks);
  BOOST_TEST(world.order == (std::vector<std::size_t>{4, 1, 3, 2, 0}), per_element);
}

BOOST_AUTO_TEST_CASE(earliest_finish_comes_near_the_ideal_and_a_slow_device_does_no_harm) {
  std::mt19937 random(2);
  for (int round = 0; round < 200; ++round) {
    std::vector<double> costs(40);
    for (double& cost : costs) cost = static_cast<double>(1 << random() % 6);
    const double work = std::ranges::fold_left(costs, 0.0, std::plus());
    for (const double slow : {1.0, 0.33, 0.1, 0.01, 0.0001}) {
      simulation world({{1}, {slow}});
      const double end = world.run<wharf::earliest_finish>(tasks_costing(costs));
      BOOST_TEST_REQUIRE(end <= work);
      BOOST_TEST_REQUIRE(end <= 1.04 * work / (1 + slow));
    }
  }
}

BOOST_AUTO_TEST_CASE(earliest_finish_survives_a_first_estimate_that_is_half_as_long_again) {
  std::vector<double> costs(40);
  std::ranges::iota(costs, 1);
  simulation world({{.speed = 1, .first_estimate = 1.5}, {.speed = 0.04}});
  BOOST_TEST(world.run<wharf::earliest_finish>(tasks_costing(costs)) <= 820);
}

BOOST_AUTO_TEST_CASE(earliest_finish_tries_an_untimed_device_with_the_smallest_task) {
  simulation world({{.speed = 1}, {.speed = 0.01, .timed = false}});
  world.run<wharf::earliest_finish>(tasks_costing({50, 50, 1, 50}));
  BOOST_TEST(world.ran_on == (std::vector<std::vector<device_id>>{{0}, {0}, {1}, {0}}));
}

BOOST_AUTO_TEST_CASE(earliest_finish_takes_tasks_to_their_data) {
  simulation world({{}, {}});
  world.transfer_if_away = 5;
  BOOST_TEST(world.run<wharf::earliest_finish>(tasks_costing(std::vector(20, 1.0))) == 10);
}

BOOST_AUTO_TEST_CASE(shares_follow_the_speeds_and_their_changes) {
  using wharf::pool_detail::timing;
  wharf::pool_detail::family_speeds speeds;
  const std::vector<std::size_t> models{1, 2};
  const auto shares = [&](std::size_t layers) { return share_layers(layers, 1, speeds, models); };
  BOOST_TEST(shares(100) == (std::vector<std::size_t>{50, 50}), per_element);
  BOOST_TEST(shares(1) == (std::vector<std::size_t>{1, 0}), per_element);
  speeds.learn(1, 50, 99, timing::cold);
  speeds.learn(1, 50, 1, timing::clean);
  speeds.learn(2, 50, 3, timing::clean);
  BOOST_TEST(shares(100) == (std::vector<std::size_t>{75, 25}), per_element);
  for (int run = 0; run < 8; ++run) {
    speeds.learn(1, 50, 1, timing::clean);
    speeds.learn(2, 50, 1, timing::clean);
  }
  BOOST_TEST(shares(100) == (std::vector<std::size_t>{50, 50}), per_element);
}

BOOST_AUTO_TEST_CASE(short_samples_count_after_three_and_by_their_best) {
  wharf::pool_detail::family_speeds speeds;
  for (const double seconds : {0.009, 0.001, 0.005}) {
    BOOST_TEST(!speeds.seconds(0, 1));
    speeds.learn(0, 1, seconds, wharf::pool_detail::timing::clean);
  }
  BOOST_TEST(speeds.seconds(0, 1).value_or(0) == 0.001);
}

BOOST_AUTO_TEST_CASE(a_device_that_was_once_slow_is_timed_again_after_long) {
  wharf::pool_detail::family_speeds speeds;
  speeds.learn(1, 1, 10, wharf::pool_detail::timing::clean);
  speeds.learn(0, 900, 900, wharf::pool_detail::timing::clean);
  BOOST_TEST(speeds.seconds(1, 1).value_or(0) == 10);
  speeds.learn(0, 200, 200, wharf::pool_detail::timing::clean);
  BOOST_TEST(!speeds.seconds(1, 1));
}
