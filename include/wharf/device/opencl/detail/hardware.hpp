#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <string>
#include <utility>

#include <wharf/device/opencl/detail/api.hpp>

namespace wharf::pool_detail {

/// One device, in a context of its own: drivers differ in how they share memory within one.
struct hardware {
  explicit hardware(cl::Device chosen) : device(std::move(chosen)) {
    if (!device()) fail("an opencl_device needs a cl::Device that is not null");
    name = query_text(clGetDeviceInfo, device(), cl_device_info{CL_DEVICE_NAME});
    shares_host_memory = info<cl_bool>(CL_DEVICE_HOST_UNIFIED_MEMORY) != 0;
    auto* const platform = info<cl_platform_id>(CL_DEVICE_PLATFORM);
    driver = query_text(clGetPlatformInfo, platform, cl_platform_info{CL_PLATFORM_NAME}) + " " +
             query_text(clGetDeviceInfo, device(), cl_device_info{CL_DEVICE_VERSION}) + " " +
             query_text(clGetDeviceInfo, device(), cl_device_info{CL_DRIVER_VERSION});
    const std::array<cl_context_properties, 3> properties{
        CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(platform), 0};
    cl_int code = CL_SUCCESS;
    context =
        cl::Context(clCreateContext(properties.data(), 1, &device(), nullptr, nullptr, &code));
    check_cl(code, "open", name);
  }

  template <class T>
  T info(cl_device_info what) const {
    return query_value<T>(clGetDeviceInfo, device(), what);
  }

  /// PoCL 3.1 miscounts the users of a compiled kernel, and aborts, when launches that it has
  /// specialised differently run at once, on one device or on two.
  bool is_pocl() const { return driver.starts_with("Portable Computing Language"); }

  cl::Device device;
  cl::Context context;
  std::string name;
  std::string driver;
  bool shares_host_memory = false;

  std::atomic<std::size_t> bytes_uploaded = 0;
  std::atomic<std::size_t> bytes_downloaded = 0;
  std::atomic<std::size_t> evictions = 0;
  std::atomic<std::size_t> arguments_set = 0;
  std::atomic<std::size_t> programs_compiled = 0;
  std::atomic<std::size_t> programs_loaded = 0;
};

}  // namespace wharf::pool_detail
