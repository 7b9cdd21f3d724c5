#pragma once

#include <array>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <wharf/device/opencl/detail/device_state.hpp>
#include <wharf/device/opencl/options.hpp>
#include <wharf/device/opencl/program.hpp>

namespace wharf {

/// An OpenCL device, with its own context, built programs and copies of arrays. Copies of the
/// handle share those. It can be in one pool at a time; make another to use the same hardware
/// twice.
class opencl_device {
 public:
  opencl_device(cl::Device device, const opencl_device_options& options = {})
      : state_(std::make_shared<pool_detail::device_state>(std::move(device), options)) {}

  const std::string& name() const { return hardware().name; }
  const cl::Device& handle() const { return hardware().device; }

  /// Builds now, instead of for the first task. Throws with the compiler's log. Thread-safe.
  void build(const program& source) const { state_->programs.get(*source.text()); }

  opencl_statistics statistics() const {
    const pool_detail::hardware& counts = hardware();
    return {counts.bytes_uploaded, counts.bytes_downloaded,  counts.evictions,
            counts.arguments_set,  counts.programs_compiled, counts.programs_loaded};
  }

  const std::shared_ptr<pool_detail::device_state>& state() const { return state_; }

 private:
  const pool_detail::hardware& hardware() const { return state_->memory->device; }

  std::shared_ptr<pool_detail::device_state> state_;
};

namespace pool_detail {

/// The handles from a call of the form `list(arguments..., room, handles, count_out)`.
template <class Handle, class List, class... Arguments>
std::vector<Handle> list_handles(List list, Arguments... arguments) {
  cl_uint count = 0;
  if (list(arguments..., 0, nullptr, &count) != CL_SUCCESS) return {};
  std::vector<Handle> handles(count);
  if (count == 0 || list(arguments..., count, handles.data(), nullptr) != CL_SUCCESS) return {};
  return handles;
}

}  // namespace pool_detail

/// The devices of all platforms that are available and can compile. None without a driver.
inline std::vector<cl::Device> find_opencl_devices(cl_device_type type = CL_DEVICE_TYPE_ALL) {
  std::vector<cl::Device> found;
  for (cl_platform_id platform : pool_detail::list_handles<cl_platform_id>(clGetPlatformIDs)) {
    for (cl_device_id id :
         pool_detail::list_handles<cl_device_id>(clGetDeviceIDs, platform, type)) {
      const auto is = [&](cl_device_info what) {
        return pool_detail::query_value<cl_bool>(clGetDeviceInfo, id, what) != 0;
      };
      if (is(CL_DEVICE_AVAILABLE) && is(CL_DEVICE_COMPILER_AVAILABLE)) found.emplace_back(id);
    }
  }
  return found;
}

/// Sub-devices of `units` compute units each. Throws if the device cannot be divided.
inline std::vector<cl::Device> partition_device(const cl::Device& device, unsigned units) {
  const std::array<cl_device_partition_property, 3> equally{CL_DEVICE_PARTITION_EQUALLY, units, 0};
  std::vector<cl::Device> parts;
  for (cl_device_id id :
       pool_detail::list_handles<cl_device_id>(clCreateSubDevices, device(), equally.data()))
    parts.emplace_back(id);
  if (parts.empty()) fail("the device cannot be divided into parts of {} compute units", units);
  return parts;
}

}  // namespace wharf
