#pragma once

#include <memory>
#include <thread>
#include <utility>
#include <vector>

#include <wharf/device/device_pool.hpp>
#include <wharf/device/greedy.hpp>
#include <wharf/device/opencl/detail/device_thread.hpp>
#include <wharf/device/opencl/device.hpp>
#include <wharf/device/opencl/options.hpp>

namespace wharf {

/// OpenCL devices for a pool, each driven by a thread of its own.
class opencl_backend {
 public:
  /// Every device that `find_opencl_devices` finds, which may be none.
  opencl_backend() {
    for (const cl::Device& device : find_opencl_devices()) devices_.emplace_back(device);
  }

  explicit opencl_backend(std::vector<opencl_device> devices, opencl_queue_options options = {})
      : devices_(std::move(devices)), options_(options) {
    if (options.queues < 1 || options.queues > 16)
      fail("a device can have 1 to 16 queues, not {}", options.queues);
  }

  void start(basic_pool& pool) {
    for (const opencl_device& device : devices_) {
      pool_detail::device_state& state = *device.state();
      if (state.in_pool.exchange(true)) fail("{} is in a pool already", device.name());
      membership member(&state);
      auto seat = std::make_unique<pool_detail::seat>();
      seat->status = {.name = device.name(), .kind = device_kind::opencl};
      seat->memory = state.memory.get();
      seat->lanes = options_.coarse ? 1 : options_.queues;
      if (options_.coarse) seat->most_at_once = 1;
      while (state.queues.size() < seat->lanes) state.queues.emplace_back(state.memory->device);
      threads_.emplace_back(serve, std::move(member), device_link(pool, std::move(seat)));
    }
  }

 private:
  static void leave_pool(pool_detail::device_state* state) { state->in_pool = false; }
  using membership = detail::unique_handle<pool_detail::device_state, leave_pool>;

  static void serve(membership device, device_link link) {
    pool_detail::device_thread(*device, link).serve();
  }

  std::vector<opencl_device> devices_;
  opencl_queue_options options_;
  std::vector<std::jthread> threads_;
};

/// Runs a task's kernel on a device that is in no pool, and waits for it.
inline void run_on(const opencl_device& device, task work) {
  device_pool<greedy, opencl_backend> pool{opencl_backend({device}, {.queues = 1})};
  pool.submit(std::move(work));
  pool.finish();
}

}  // namespace wharf
