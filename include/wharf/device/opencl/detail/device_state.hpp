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
  std::vector<cl::CommandQueue> queues;
  std::uint64_t batches = 0;
};

}  // namespace wharf::pool_detail
