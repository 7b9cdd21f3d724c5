#pragma once

#include <vector>

#include <wharf/opencl.hpp>

namespace bench {

/// Of the CPU, that is PoCL's `pthread` device, where that is the driver.
inline cl::Device first_device(cl_device_type type) {
  const std::vector<cl::Device> found = wharf::find_opencl_devices(type);
  if (found.empty())
    wharf::fail("this benchmark needs an OpenCL driver for {}",
                type == CL_DEVICE_TYPE_GPU ? "a GPU" : "the CPU: install PoCL");
  return found.front();
}

/// Two devices of one core each.
inline const std::vector<cl::Device>& two_cores() {
  static const std::vector<cl::Device> cores =
      wharf::partition_device(first_device(CL_DEVICE_TYPE_CPU), 1);
  if (cores.size() < 2) wharf::fail("this benchmark needs two cores");
  return cores;
}

}  // namespace bench
