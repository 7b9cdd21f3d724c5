// Runs the tiny kernels through StarPU, and prints the seconds. It is a program of its own because
// StarPU's workers spin, and its best settings for PoCL hold for a whole process.

#define CL_TARGET_OPENCL_VERSION 120

#include <cstdint>
#include <cstdio>
#include <string_view>
#include <vector>

#include <starpu.h>

#include "devices/tiny.hpp"
#include "support/timing.hpp"

namespace {

namespace tiny = bench::tiny;

cl_kernel kernel;
cl_command_queue queue;

void check(int code, const char* action) {
  if (code != 0) wharf::fail("StarPU cannot {}: error {}", action, code);
}

void launch(void** buffers, void* number) {
  if (starpu_task_get_current()->cl->nbuffers > 0) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    auto* const values = reinterpret_cast<cl_mem>(STARPU_VECTOR_GET_DEV_HANDLE(buffers[0]));
    clSetKernelArg(kernel, 0, sizeof(cl_mem), static_cast<const void*>(&values));
  }
  clSetKernelArg(kernel, 1, sizeof(std::uint32_t), number);
  clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &tiny::items, &tiny::items, 0, nullptr,
                         nullptr);
}

/// With no handles, the tasks have no data for StarPU to track: that is its fastest form.
double submit_all(std::uint32_t count, const std::vector<starpu_data_handle_t>& handles) {
  starpu_codelet codelet;
  starpu_codelet_init(&codelet);
  codelet.opencl_funcs[0] = launch;
  codelet.opencl_flags[0] = STARPU_OPENCL_ASYNC;
  codelet.nbuffers = handles.empty() ? 0 : 1;
  codelet.modes[0] = STARPU_RW;
  std::vector<std::uint32_t> numbers(count);
  const bench::stopwatch clock;
  for (std::uint32_t i = 0; i < count; ++i) {
    starpu_task* task = starpu_task_create();
    task->cl = &codelet;
    task->cl_arg = &(numbers[i] = i);
    if (!handles.empty()) task->handles[0] = handles[i];
    check(starpu_task_submit(task), "submit");
  }
  check(starpu_task_wait_for_all(), "wait");
  return clock.seconds();
}

double resident(std::uint32_t count) {
  cl_context context = nullptr;
  starpu_opencl_get_context(0, &context);
  std::vector<std::uint32_t> values(tiny::items, 1);
  cl_mem buffer =
      clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, tiny::bytes, values.data(), nullptr);
  clSetKernelArg(kernel, 0, sizeof(cl_mem), static_cast<const void*>(&buffer));
  const double seconds = submit_all(count, {});
  clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, tiny::bytes, values.data(), 0, nullptr, nullptr);
  clReleaseMemObject(buffer);
  tiny::check(values, 0, 1, count);
  return seconds;
}

double transferring(std::uint32_t count) {
  std::vector<std::vector<std::uint32_t>> arrays(count, std::vector<std::uint32_t>(tiny::items, 1));
  std::vector<starpu_data_handle_t> handles(count);
  for (std::uint32_t i = 0; i < count; ++i) {
    starpu_vector_data_register(&handles[i], STARPU_MAIN_RAM,
                                reinterpret_cast<std::uintptr_t>(arrays[i].data()), tiny::items,
                                sizeof(std::uint32_t));
    starpu_data_set_wt_mask(handles[i], 1U << STARPU_MAIN_RAM);
  }
  const double seconds = submit_all(count, handles);
  for (std::uint32_t i = 0; i < count; ++i) {
    starpu_data_unregister(handles[i]);
    tiny::check(arrays[i], i, count, count);
  }
  return seconds;
}

}  // namespace

int main(int argc, char** argv) try {
  const auto run = argc > 1 && std::string_view(argv[1]) == "transfer" ? transferring : resident;
  check(starpu_init(nullptr), "start");
  if (starpu_opencl_worker_get_count() != 1) wharf::fail("StarPU has not found one OpenCL device");
  starpu_opencl_program program{};
  check(starpu_opencl_load_opencl_from_string(tiny::source, &program, nullptr), "build");
  check(starpu_opencl_load_kernel(&kernel, &queue, &program, "add", 0), "find the kernel");
  run(tiny::tasks / 10);
  fmt::print("{}\n", run(tiny::tasks));
  starpu_shutdown();
} catch (const std::exception& cause) {
  std::fprintf(stderr, "%s\n", cause.what());
  return 1;
}
