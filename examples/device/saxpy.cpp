// Runs a task that has both a kernel and a host body, wherever it will finish first.

#include <algorithm>

#include <wharf/opencl.hpp>

int main() try {
  const wharf::program program(R"(
    kernel void saxpy(global const float* x, global float* y, float a) {
      size_t i = get_global_id(0);
      y[i] += a * x[i];
    })");
  const std::size_t n = 1 << 20;
  const wharf::device_array<float> x(n);
  const wharf::device_array<float> y(n);
  std::ranges::fill(x.write(), 1.0F);

  wharf::task saxpy = program.task("saxpy", {n, 64}, wharf::in(x), wharf::inout(y), 2.0F);
  saxpy.host = [x, y] {
    std::ranges::transform(x.read(), y.read(), y.write().begin(),
                           [](float xi, float yi) { return yi + 2 * xi; });
  };

  wharf::device_pool<wharf::earliest_finish, wharf::host_backend, wharf::opencl_backend> pool;
  for (int i = 0; i < 100; ++i) pool.submit(saxpy);  // inout(y) keeps them in order.
  pool.finish();
  fmt::print("y[0] = {}\n", y.read()[0]);
} catch (const std::exception& cause) {
  std::fprintf(stderr, "%s\n", cause.what());
  return 1;
}
