#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include <wharf/device/opencl/detail/device_memory.hpp>
#include <wharf/device/opencl/detail/launcher.hpp>
#include <wharf/device/opencl/detail/program_builder.hpp>
#include <wharf/device/opencl/options.hpp>

namespace wharf::pool_detail {

/// A lane uses one at a time. Time stamps cost too much for a batch of tiny kernels.
struct queue_pair {
  explicit queue_pair(const hardware& owner)
      : timed(make_queue(owner.context, owner.device, CL_QUEUE_PROFILING_ENABLE)),
        plain(make_queue(owner.context, owner.device)) {}

  cl::CommandQueue timed;
  cl::CommandQueue plain;
};

/// What a device keeps from one pool to the next.
struct device_state {
  device_state(cl::Device device, const opencl_device_options& options)
      : memory(std::make_shared<device_memory>(std::move(device), options.memory_limit)),
        programs(memory->device, options),
        commands(*memory, programs) {}

  std::shared_ptr<device_memory> memory;
  program_builder programs;

  /// Whoever sets it may use the rest.
  std::atomic<bool> in_pool = false;
  launcher commands;
  std::vector<queue_pair> queues;
  std::uint64_t batches = 0;
};

}  // namespace wharf::pool_detail
