#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <functional>
#include <random>
#include <semaphore>
#include <string>
#include <vector>

#include <wharf/opencl.hpp>

#include "devices/cases.hpp"
#include "devices/hardware.hpp"
#include "support/timing.hpp"

namespace bench {
namespace {

using device_list = std::vector<wharf::opencl_device>;
template <class Scheduler>
using pool_of = wharf::device_pool<Scheduler, wharf::opencl_backend>;

/// A device built with a greater SLOWDOWN takes that many times as long, for the same result.
const char* const source = R"(
  kernel void orbit(global float* values, int steps) {
    size_t i = get_global_id(0);
    float f = values[i];
    for (int step = 0; step < steps * SLOWDOWN; ++step) f = sin(cos(f));
    values[i] += f;
  })";

float orbit(float f, int steps) {
  for (int step = 0; step < steps; ++step) f = std::sin(std::cos(f));
  return f;
}

wharf::opencl_device core(std::size_t index, int slowdown = 1) {
  return {two_cores()[index], {.build_options = fmt::format("-D SLOWDOWN={}", slowdown)}};
}

/// Tasks of the given numbers of items, each with an upload and a download.
class workload {
 public:
  workload(const std::vector<std::size_t>& sizes, int steps,
           wharf::placement where = wharf::placement::one_device) {
    const wharf::program program(source);
    for (const std::size_t size : sizes) {
      const wharf::array_use values = wharf::inout(arrays_.emplace_back(size));
      tasks.push_back(program.task("orbit", {size, 64}, values.partial().download(), steps));
      tasks.back().where = where;
    }
  }

  std::vector<wharf::task> tasks;

  double run(wharf::basic_pool& pool) const {
    wharf::task_pool list;
    for (const wharf::task& each : tasks) list.feed(each);
    return time([&] {
      pool.enqueue(list);
      pool.finish();
    });
  }

  double run_alone(const wharf::opencl_device& device) const {
    pool_of<wharf::greedy> pool{wharf::opencl_backend({device})};
    return run(pool);
  }

  /// Every start converges to one value, which each item must have gained exactly once.
  double time(const std::function<void()>& action) const {
    for (const auto& array : arrays_) std::ranges::fill(array.write(), 2.0F);
    const stopwatch clock;
    action();
    const double seconds = clock.seconds();
    const float expected = 2 + orbit(2, 100);
    for (const auto& array : arrays_)
      for (const float value : array.read())
        if (!(std::abs(value - expected) < 1e-3F)) wharf::fail("got {}, not {}", value, expected);
    return seconds;
  }

  void add_host_bodies(int steps) {
    for (auto task = tasks.begin(); const auto& array : arrays_) {
      (task++)->host = [array, steps] {
        for (float& value : array.write()) value += orbit(value, steps);
      };
    }
  }

 private:
  std::vector<wharf::device_array<float>> arrays_;
};

/// Has the driver compile the kernel for launches with and without an offset.
device_list warmed(const device_list& devices) {
  for (const wharf::opencl_device& device : devices) {
    const wharf::device_array<float> values(128);
    for (const int offset : {0, 64})
      run_on(device,
             wharf::program(source).task("orbit", {64, 64, offset}, wharf::inout(values), 1));
  }
  return devices;
}

sample runs_per_second(double ours, double ideal) { return {"", 1 / ours, 1 / ideal, {}}; }

sample tiles(double effort) {
  const device_list devices = warmed({core(0), core(1)});
  const workload work(std::vector<std::size_t>(30, 8192), 350);
  const auto together = [&] {
    pool_of<wharf::greedy> pool{wharf::opencl_backend(devices)};
    return work.run(pool);
  };
  const medians seconds =
      alternate(together, [&] { return work.run_alone(devices[0]); }, 8 * effort);
  return runs_per_second(seconds.ours, seconds.baseline / 2);
}

/// Two devices of unequal speed, and the time that the ideal use of both would take.
class unequal_pair {
 public:
  explicit unequal_pair(int slowdown)
      : devices(warmed({core(0), core(1, slowdown)})),
        probes_{workload({4096}, steps), workload({1024}, steps)} {}

  static constexpr int steps = 140;
  device_list devices;

  /// Times each device alone. Call it between the runs.
  void probe() {
    for (std::size_t i = 0; i < 2; ++i)
      rates_[i].push_back(probes_[i].tasks[0].cost / probes_[i].run_alone(devices[i]));
  }
  double ideal(double items) const { return items / (median(rates_[0]) + median(rates_[1])); }

 private:
  std::array<workload, 2> probes_;
  std::array<std::vector<double>, 2> rates_;
};

/// The worse of two measurements, for speeds of 3:1 and 10:1.
sample worse_pair(const std::function<sample(unequal_pair&)>& measure) {
  std::vector<sample> results;
  for (const int slowdown : {3, 10}) {
    unequal_pair pair(slowdown);
    results.push_back(measure(pair));
  }
  sample worse = std::ranges::min(results, {}, &sample::ratio);
  worse.details = {fmt::format("3:1 {:.3f}, 10:1 {:.3f}", results[0].ratio(), results[1].ratio())};
  return worse;
}

/// Each shuffle gets a new pool, which knows nothing of the speeds.
sample shuffled(const std::vector<std::size_t>& sizes, double) {
  return worse_pair([&](unequal_pair& pair) {
    workload work(sizes, unequal_pair::steps);
    std::mt19937 random(std::random_device{}());
    double worst = 0;
    for (int shuffle = 0; shuffle < 7; ++shuffle) {
      pair.probe();
      std::ranges::shuffle(work.tasks, random);
      pool_of<wharf::earliest_finish> pool{wharf::opencl_backend(pair.devices)};
      worst = std::max(worst, work.run(pool));
    }
    return runs_per_second(worst, pair.ideal(std::ranges::fold_left(sizes, 0.0, std::plus())));
  });
}

sample split(double effort) {
  return worse_pair([&](unequal_pair& pair) {
    const std::size_t items = 24576;
    const workload work({items}, unequal_pair::steps, wharf::placement::split);
    std::vector<double> third_runs(static_cast<std::size_t>(3 * effort));
    for (double& seconds : third_runs) {
      pair.probe();
      pool_of<wharf::greedy> pool{wharf::opencl_backend(pair.devices)};
      for (int run = 0; run < 3; ++run) seconds = work.run(pool);
    }
    return runs_per_second(median(third_runs), pair.ideal(items));
  });
}

/// A stream of tasks with both bodies, four at a time, on a new pool of one host thread: with a
/// device, against without. The device starts with nothing built.
sample beside_the_host(int slowdown, double effort) {
  workload work(std::vector<std::size_t>(300, 256), 50);
  work.add_host_bodies(200);
  const auto stream = [&](const device_list& devices) {
    wharf::device_pool<wharf::earliest_finish, wharf::host_backend, wharf::opencl_backend> pool{
        wharf::host_backend(1), wharf::opencl_backend(devices)};
    return work.time([&] {
      std::counting_semaphore<4> room(4);
      for (wharf::task each : work.tasks) {
        room.acquire();
        each.callback = [&](const wharf::completion&) { room.release(); };
        pool.submit(std::move(each));
      }
      pool.finish();
    });
  };
  const medians seconds = alternate([&] { return stream({core(1, slowdown)}); },
                                    [&] { return stream({}); }, 3 * effort);
  return runs_per_second(seconds.ours, seconds.baseline);
}

std::vector<std::size_t> three_sizes() {
  std::vector<std::size_t> sizes(4, 8192);
  sizes.resize(12, 2048);
  sizes.resize(40, 256);
  return sizes;
}

std::vector<std::size_t> random_sizes() {
  std::mt19937 random(std::random_device{}());
  std::vector<std::size_t> sizes(40);
  for (std::size_t& size : sizes)
    size =
        64 * static_cast<std::size_t>(std::exp2(std::uniform_real_distribution(0.0, 7.0)(random)));
  return sizes;
}

}  // namespace

std::vector<device_case> balance_cases() {
  const char* const unit = "runs/s";
  return {{"tiles", unit, 0.96, tiles},
          {"mixed", unit, 0.94, std::bind_front(shuffled, three_sizes())},
          {"split", unit, 0.95, split},
          {"mixed-random", unit, {}, std::bind_front(shuffled, random_sizes())},
          {"host-and-device", unit, {}, std::bind_front(beside_the_host, 1)},
          {"host-and-slow-device", unit, {}, std::bind_front(beside_the_host, 10)},
          {"host-and-useless-device", unit, {}, std::bind_front(beside_the_host, 300)}};
}

}  // namespace bench
