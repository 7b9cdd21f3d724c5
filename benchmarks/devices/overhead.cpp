#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <limits>
#include <string>
#include <thread>
#include <vector>

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_group.h>

#include <wharf/opencl.hpp>

#include "devices/cases.hpp"
#include "devices/hardware.hpp"
#include "devices/tiny.hpp"
#include "support/process.hpp"
#include "support/timing.hpp"

namespace bench {
namespace {

using words = wharf::device_array<std::uint32_t>;

sample per_second(double count, const medians& seconds) {
  return {"", count / seconds.ours, count / seconds.baseline, {}};
}

/// How the tiny kernels are run.
struct tiny_run {
  std::uint32_t arrays = 1;  ///< Task `i` uses array `i % arrays`.
  bool transfers = false;
  bool callbacks = false;
  bool waits_for_each = false;
  std::uint32_t tasks = tiny::tasks;
};

/// Making each task is timed, as is allocation on the device.
class with_wharf {
 public:
  double operator()(const tiny_run& run) {
    std::vector<words> arrays;
    while (arrays.size() < run.arrays)
      std::ranges::fill(arrays.emplace_back(tiny::items).write(), 1);
    std::atomic<std::uint32_t> calls = 0;
    const stopwatch clock;
    for (std::uint32_t i = 0; i < run.tasks; ++i) {
      wharf::array_use values = wharf::inout(arrays[i % run.arrays]);
      if (run.transfers) values = values.download();
      wharf::task work = program_.task("add", {tiny::items, tiny::items}, values, i);
      if (run.callbacks) work.callback = [&](const wharf::completion&) { ++calls; };
      const wharf::task_future end = pool_.submit(std::move(work));
      if (run.waits_for_each) end.wait();
    }
    pool_.finish();
    const double seconds = clock.seconds();
    for (std::uint32_t i = 0; i < run.arrays; ++i)
      tiny::check(arrays[i].read(), i, run.arrays, run.tasks);
    if (run.callbacks && calls != run.tasks) wharf::fail("callbacks were lost");
    return seconds;
  }

 private:
  wharf::program program_{tiny::source};
  wharf::device_pool<wharf::greedy, wharf::opencl_backend> pool_{wharf::opencl_backend({cpu()})};
};

/// One in-order queue, with no events and no callbacks.
class with_opencl {
 public:
  with_opencl() {
    cl::Program program(context_, tiny::source);
    program.build();
    kernel_ = cl::Kernel(program, "add");
  }

  double operator()(const tiny_run& run) {
    std::vector values(run.arrays, std::vector<std::uint32_t>(tiny::items, 1));
    std::vector<cl::Buffer> buffers;
    buffers.reserve(values.size());
    for (auto& each : values)
      buffers.emplace_back(context_, CL_MEM_COPY_HOST_PTR, tiny::bytes, each.data());
    const stopwatch clock;
    for (std::uint32_t i = 0; i < run.tasks; ++i) {
      const cl::Buffer& buffer = buffers[i % run.arrays];
      std::uint32_t* host = values[i % run.arrays].data();
      if (run.transfers) queue_.enqueueWriteBuffer(buffer, CL_FALSE, 0, tiny::bytes, host);
      if (i == 0 || run.arrays > 1) kernel_.setArg(0, buffer);
      kernel_.setArg(1, i);
      queue_.enqueueNDRangeKernel(kernel_, cl::NullRange, tiny::items, tiny::items);
      if (run.transfers) queue_.enqueueReadBuffer(buffer, CL_FALSE, 0, tiny::bytes, host);
      if (run.waits_for_each) queue_.finish();
    }
    queue_.finish();
    const double seconds = clock.seconds();
    for (std::uint32_t i = 0; i < run.arrays; ++i) {
      if (!run.transfers)
        queue_.enqueueReadBuffer(buffers[i], CL_TRUE, 0, tiny::bytes, values[i].data());
      tiny::check(values[i], i, run.arrays, run.tasks);
    }
    return seconds;
  }

 private:
  cl::Context context_{cpu()};
  cl::CommandQueue queue_{context_, cpu()};
  cl::Kernel kernel_;
};

sample against_opencl(const tiny_run& run, double effort) {
  with_wharf ours;
  with_opencl raw;
  ours(run);
  raw(run);
  return per_second(run.tasks,
                    alternate([&] { return ours(run); }, [&] { return raw(run); }, 1.5 * effort));
}

struct starpu_settings {
  const char* scheduler;
  int pocl_threads;
};

double with_starpu(const starpu_settings& settings, bool transfers) {
  // StarPU keeps its measurements of the machine beside the program.
  const std::string home = std::filesystem::path(STARPU_PROGRAM).parent_path().parent_path();
  return std::stod(
      run({"env", "STARPU_HOME=" + home, "STARPU_SILENT=1", "STARPU_NCPU=0", "STARPU_NOPENCL=1",
           "STARPU_OPENCL_ON_CPUS=1", "STARPU_OPENCL_ONLY_ON_CPUS=1", "STARPU_WORKERS_NOBIND=1",
           fmt::format("STARPU_SCHED={}", settings.scheduler), "STARPU_OPENCL_PIPELINE=4",
           fmt::format("POCL_MAX_PTHREAD_COUNT={}", settings.pocl_threads), STARPU_PROGRAM,
           transfers ? "transfer" : "resident"}));
}

/// The settings that give the lowest ratio count. Its schedulers differ by less than the noise, so
/// only a longer run tries them all; a second PoCL thread helps it only without transfers.
sample against_starpu(const tiny_run& run, double effort) {
  std::vector<starpu_settings> candidates;
  for (const char* scheduler : {"eager", "lws", "prio", "dmda"}) {
    for (const int threads : {1, 2})
      if (threads == 1 || effort > 1 || !run.transfers) candidates.push_back({scheduler, threads});
    if (effort <= 1) break;
  }
  with_wharf ours;
  ours(run);
  std::vector<sample> results;
  for (const starpu_settings& each : candidates) {
    const auto theirs = [&] { return with_starpu(each, run.transfers); };
    results.push_back(per_second(run.tasks, alternate([&] { return ours(run); }, theirs, 2)));
    results.back().details = {
        fmt::format("{}, PoCL threads: {}", each.scheduler, each.pocl_threads)};
  }
  return std::ranges::min(results, {}, &sample::ratio);
}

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

std::vector<device_case> overhead_cases() {
  using std::bind_front;
  const tiny_run transfers{.arrays = tiny::tasks, .transfers = true};
  const char* const unit = "tasks/s";
  return {
      {"tiny-vs-starpu", unit, 3, bind_front(against_starpu, tiny_run{})},
      {"transfer-vs-starpu", unit, 5, bind_front(against_starpu, transfers)},
      {"tiny-vs-raw", unit, 0.67, bind_front(against_opencl, tiny_run{.callbacks = true})},
      {"host-tasks", unit, 1,
       bind_front(
           against_tbb, +[](std::size_t) { return 1.0; })},
      {"many-arrays-vs-raw",
       unit,
       {},
       bind_front(against_opencl, tiny_run{.arrays = 500, .callbacks = true})},
      {"transfer-vs-raw", unit, {}, bind_front(against_opencl, transfers)},
      {"one-at-a-time-vs-raw",
       unit,
       {},
       bind_front(against_opencl, tiny_run{.waits_for_each = true, .tasks = 2000})},
      {"host-empty",
       unit,
       {},
       bind_front(
           against_tbb, +[](std::size_t) { return 0.0; })},
      {"host-uneven",
       unit,
       {},
       bind_front(
           against_tbb, +[](std::size_t i) { return i % 997 == 0 ? 1000.0 : 2.0; })},
  };
}

}  // namespace bench
