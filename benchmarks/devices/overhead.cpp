#include <algorithm>
#include <atomic>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include <wharf/opencl.hpp>

#include "devices/cases.hpp"
#include "devices/hardware.hpp"
#include "devices/tiny.hpp"
#include "support/process.hpp"
#include "support/timing.hpp"

namespace bench {
namespace {

using words = wharf::device_array<std::uint32_t>;

/// How the tiny kernels are run.
struct tiny_run {
  cl_device_type type = CL_DEVICE_TYPE_CPU;
  std::uint32_t arrays = 1;  ///< Task `i` uses array `i % arrays`.
  bool transfers = false;
  bool callbacks = false;
  bool waits_for_each = false;
  std::uint32_t tasks = tiny::tasks;
};

/// Making each task is timed, as is allocation on the device.
class with_wharf {
 public:
  explicit with_wharf(cl_device_type type) : pool_(wharf::opencl_backend({first_device(type)})) {}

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
  wharf::device_pool<wharf::greedy, wharf::opencl_backend> pool_;
};

/// One in-order queue, with no events and no callbacks.
class with_opencl {
 public:
  explicit with_opencl(cl_device_type type) : context_(first_device(type)), queue_(context_) {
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
  cl::Context context_;
  cl::CommandQueue queue_;
  cl::Kernel kernel_;
};

sample against_opencl(const tiny_run& run, double effort) {
  with_wharf ours(run.type);
  with_opencl raw(run.type);
  ours(run);
  raw(run);
  return per_second(run.tasks,
                    alternate([&] { return ours(run); }, [&] { return raw(run); }, 1.5 * effort));
}

struct starpu_settings {
  const char* scheduler;
  int pocl_threads;
};

double with_starpu(const starpu_settings& settings, const tiny_run& work) {
  const int on_cpu = work.type == CL_DEVICE_TYPE_CPU ? 1 : 0;
  // StarPU keeps its measurements of the machine beside the program.
  const std::string home = std::filesystem::path(STARPU_PROGRAM).parent_path().parent_path();
  return std::stod(
      run({"env", "STARPU_HOME=" + home, "STARPU_SILENT=1", "STARPU_NCPU=0", "STARPU_NOPENCL=1",
           fmt::format("STARPU_OPENCL_ON_CPUS={}", on_cpu),
           fmt::format("STARPU_OPENCL_ONLY_ON_CPUS={}", on_cpu), "STARPU_WORKERS_NOBIND=1",
           fmt::format("STARPU_SCHED={}", settings.scheduler), "STARPU_OPENCL_PIPELINE=4",
           fmt::format("POCL_MAX_PTHREAD_COUNT={}", settings.pocl_threads), STARPU_PROGRAM,
           work.transfers ? "transfer" : "resident"}));
}

/// The settings that give the lowest ratio count. Its schedulers differ by less than the noise, so
/// only a longer run tries them all; a second PoCL thread helps it only without transfers.
sample against_starpu(const tiny_run& run, double effort) {
  std::vector<starpu_settings> candidates;
  for (const char* scheduler : {"eager", "lws", "prio", "dmda"}) {
    candidates.push_back({scheduler, 1});
    if (run.type == CL_DEVICE_TYPE_CPU && (effort > 1 || !run.transfers))
      candidates.push_back({scheduler, 2});
    if (effort <= 1) break;
  }
  with_wharf ours(run.type);
  ours(run);
  std::vector<sample> results;
  for (const starpu_settings& each : candidates) {
    const auto theirs = [&] { return with_starpu(each, run); };
    results.push_back(per_second(run.tasks, alternate([&] { return ours(run); }, theirs, 2)));
    results.back().details = {
        fmt::format("{}, PoCL threads: {}", each.scheduler, each.pocl_threads)};
  }
  return std::ranges::min(results, {}, &sample::ratio);
}

}  // namespace

std::vector<device_case> kernel_cases(bool on_gpu) {
  using std::bind_front;
  const cl_device_type type = on_gpu ? CL_DEVICE_TYPE_GPU : CL_DEVICE_TYPE_CPU;
  const tiny_run transfers{.type = type, .arrays = tiny::tasks, .transfers = true};
  const tiny_run many_arrays{.type = type, .arrays = 500, .callbacks = true};
  const tiny_run one_at_a_time{.type = type, .waits_for_each = true, .tasks = 2000};
  const char* const unit = "tasks/s";
  return {
      {"tiny-vs-starpu", unit, 3, bind_front(against_starpu, tiny_run{type})},
      {"transfer-vs-starpu", unit, 5, bind_front(against_starpu, transfers)},
      {"tiny-vs-raw", unit, 0.67,
       bind_front(against_opencl, tiny_run{.type = type, .callbacks = true})},
      {"many-arrays-vs-raw", unit, {}, bind_front(against_opencl, many_arrays)},
      {"transfer-vs-raw", unit, {}, bind_front(against_opencl, transfers)},
      {"one-at-a-time-vs-raw", unit, {}, bind_front(against_opencl, one_at_a_time)},
  };
}

}  // namespace bench
