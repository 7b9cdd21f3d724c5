// Spreads 30 kernels over every OpenCL device, and checks their results. With a file name, it also
// writes a timeline for Perfetto or chrome://tracing.

#include <cmath>
#include <numeric>
#include <string>
#include <vector>

#include <wharf/opencl.hpp>

int main(int argc, char** argv) try {
  const int tiles = 30;
  const int items = 8192;
  std::string source;
  for (int tile = 0; tile < tiles; ++tile) {
    source += fmt::format(R"(
      kernel void tile{0}(global const float* start, global float* result) {{
        float f = start[get_global_id(0)];
        for (int step = 0; step < 350; ++step) f = sin(cos(f));
        result[get_global_id(0)] = f + start[get_global_id(0)] + {0};
      }})",
                          tile);
  }
  const wharf::program program(source);

  const wharf::device_array<float> start(items);
  std::iota(start.write().begin(), start.write().end(), 0.0F);
  std::vector<wharf::device_array<float>> results;
  wharf::task_pool tasks;
  for (int tile = 0; tile < tiles; ++tile) {
    tasks.feed(program.task(fmt::format("tile{}", tile), {items, 64}, wharf::in(start),
                            wharf::out(results.emplace_back(items)).download()));
  }

  wharf::device_pool<wharf::greedy, wharf::opencl_backend> pool;
  pool.record_timeline(argc > 1);
  pool.enqueue(tasks);
  pool.finish();
  if (argc > 1) wharf::write_chrome_trace(pool.take_timeline(), argv[1]);

  float fixed_point = 0;  // Every start converges to it.
  for (int step = 0; step < 350; ++step) fixed_point = std::sin(std::cos(fixed_point));
  for (float tile = 0; const auto& result : results) {
    for (float expected = fixed_point + tile++; const float value : result.read())
      if (!(std::abs(value - expected++) < 0.01F)) wharf::fail("a result is wrong: {}", value);
  }
  for (const wharf::device_status& device : pool.devices())
    fmt::print("{} tiles on {}\n", device.tasks_run, device.name);
} catch (const std::exception& cause) {
  std::fprintf(stderr, "%s\n", cause.what());
  return 1;
}
