#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <thread>
#include <utility>
#include <vector>

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_group.h>

#include <wharf/device.hpp>

#include "devices/cases.hpp"
#include "devices/tiny.hpp"
#include "support/timing.hpp"

namespace bench {
namespace {

/// A chain of multiplications, which the compiler cannot shorten.
[[gnu::noinline]] std::uint64_t churn(std::uint64_t state, std::uint64_t steps) {
  for (; steps > 0; --steps) state = (state ^ state >> 31) * 0x9e3779b97f4a7c15 + 1;
  return state;
}

double steps_per_microsecond() {
  std::vector<double> rates(9);
  for (double& rate : rates) {
    const stopwatch clock;
    const volatile std::uint64_t result = churn(static_cast<std::uint64_t>(rates[0]), 1'000'000);
    rate = static_cast<double>(result != 0) / clock.seconds();
  }
  return median(rates);
}

/// Task `i` takes `microseconds(i)`. One thread makes the tasks, and two threads run them.
sample against_tbb(double (*microseconds)(std::size_t), double effort) {
  const double rate = steps_per_microsecond();
  struct item {
    std::uint64_t steps, expected, result;
  };
  std::vector<item> items(tiny::tasks);
  for (std::size_t i = 0; i < items.size(); ++i) {
    items[i].steps = static_cast<std::uint64_t>(rate * microseconds(i));
    items[i].expected = churn(items[i].steps, items[i].steps) + 1;
  }
  const auto timed = [&](auto submit, auto finish) {
    // The other contender's threads spin for a while before they sleep.
    std::this_thread::sleep_for(std::chrono::milliseconds(3));
    const stopwatch clock;
    for (item& each : items) submit([&each] { each.result += churn(each.steps, each.steps) + 1; });
    finish();
    const double seconds = clock.seconds();
    for (item& each : items)
      if (std::exchange(each.result, 0) != each.expected) wharf::fail("a host task went wrong");
    return seconds;
  };
  wharf::device_pool<wharf::greedy, wharf::host_backend> pool{wharf::host_backend(2)};
  const tbb::global_control two(tbb::global_control::max_allowed_parallelism, 2);
  tbb::task_group group;
  const auto ours = [&] {
    return timed([&](auto body) { pool.submit({body}); }, [&] { pool.finish(); });
  };
  const auto theirs = [&] {
    return timed([&](auto body) { group.run(body); }, [&] { group.wait(); });
  };
  return per_second(tiny::tasks, alternate(ours, theirs, 1.5 * effort));
}

}  // namespace

std::vector<device_case> host_cases() {
  const auto taking = [](double (*microseconds)(std::size_t)) {
    return std::bind_front(against_tbb, microseconds);
  };
  const char* const unit = "tasks/s";
  return {
      {"host-tasks", unit, 1, taking([](std::size_t) { return 1.0; })},
      {"host-empty", unit, {}, taking([](std::size_t) { return 0.0; })},
      {"host-uneven", unit, {}, taking([](std::size_t i) { return i % 997 == 0 ? 1000.0 : 2.0; })},
  };
}

}  // namespace bench
