#pragma once

#include <vector>

#include <wharf/opencl.hpp>

namespace bench {

/// PoCL's `pthread` device, where that is the driver.
inline const cl::Device& cpu() {
  static const std::vector<cl::Device> found = wharf::find_opencl_devices(CL_DEVICE_TYPE_CPU);
  if (found.empty()) wharf::fail("this benchmark needs an OpenCL driver for the CPU: install PoCL");
  return found.front();
}

/// Two devices of one core each.
inline const std::vector<cl::Device>& two_cores() {
  static const std::vector<cl::Device> cores = wharf::partition_device(cpu(), 1);
  if (cores.size() < 2) wharf::fail("this benchmark needs two cores");
  return cores;
}

}  // namespace bench
