// Splits one kernel over every OpenCL device. The shares follow the devices' speeds from run to
// run.

#include <wharf/opencl.hpp>

int main() try {
  const wharf::program program(R"(
    kernel void relax(global float* values) {
      size_t i = get_global_id(0);
      for (int step = 0; step < 50; ++step) values[i] = cos(values[i]);
    })");
  const wharf::device_array<float> values(4096);
  wharf::task relax = program.task("relax", {values.size(), 64}, wharf::inout(values).partial());
  relax.where = wharf::placement::split;

  wharf::device_pool<wharf::greedy, wharf::opencl_backend> pool;
  for (int run = 0; run < 5; ++run) pool.submit(relax);
  pool.finish();
  fmt::print("cos(x) = x at {:.4f}\n", values.read().back());
  for (const wharf::device_status& device : pool.devices())
    fmt::print("{:.3f} s on {}\n", device.busy_seconds, device.name);
} catch (const std::exception& cause) {
  std::fprintf(stderr, "%s\n", cause.what());
  return 1;
}
