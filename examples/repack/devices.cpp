#include "devices.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <system_error>
#include <utility>
#include <vector>

#include <wharf/device.hpp>

#ifdef WHARF_HAS_OPENCL
#include <wharf/opencl.hpp>

#include "opencl_loader.hpp"
#endif

namespace command {
namespace {

#ifdef WHARF_HAS_OPENCL

/// Whether the usual loaders would find a driver.
bool has_registered_driver() {
  const char* const chosen = std::getenv("OCL_ICD_VENDORS");
  std::error_code missing;
  return std::ranges::any_of(
      std::filesystem::directory_iterator(chosen ? chosen : "/etc/OpenCL/vendors", missing),
      [](const auto& entry) { return entry.path().extension() == ".icd"; });
}

/// A device on the host's own cores is taken only where there is no other.
std::vector<cl::Device> choose_devices() {
  load_opencl();
  std::vector<cl::Device> found =
      wharf::find_opencl_devices(CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_ACCELERATOR);
  if (found.empty()) found = wharf::find_opencl_devices();
  if (found.empty())
    wharf::fail("--devices found no OpenCL device: install its driver, or leave the option out");
  return found;
}

std::shared_ptr<wharf::basic_pool> make_device_pool(unsigned threads, int ranks,
                                                    wharf::device_options& devices) {
  auto pool = std::make_shared<
      wharf::device_pool<wharf::earliest_finish, wharf::host_backend, wharf::opencl_backend>>(
      wharf::host_backend(threads), wharf::opencl_backend(std::vector<wharf::opencl_device>()));
  devices.open = [&pool = *pool, ranks] {
    std::vector<wharf::opencl_device> opened;
    std::size_t memory = SIZE_MAX;
    for (const cl::Device& each : choose_devices()) {
      opened.emplace_back(each);
      const bool shares = each.getInfo<CL_DEVICE_HOST_UNIFIED_MEMORY>() != 0;
      memory =
          std::min<std::size_t>(memory, shares ? 0 : each.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>());
    }
    pool.add(wharf::opencl_backend(std::move(opened)));
    return memory / 2 / static_cast<std::size_t>(ranks);
  };
  return pool;
}

#endif

}  // namespace

void check_devices(wharf::device_use use) {
  if (use == wharf::device_use::never) return;
#ifdef WHARF_HAS_OPENCL
  load_opencl();
  if (!has_registered_driver()) choose_devices();
#else
  wharf::fail("--devices needs a wharf-repack that was built with OpenCL's headers");
#endif
}

std::shared_ptr<wharf::basic_pool> make_pool(unsigned threads, [[maybe_unused]] int ranks,
                                             [[maybe_unused]] wharf::device_options& devices) {
#ifdef WHARF_HAS_OPENCL
  if (devices.use != wharf::device_use::never) return make_device_pool(threads, ranks, devices);
#endif
  return std::make_shared<wharf::device_pool<wharf::greedy, wharf::host_backend>>(
      wharf::host_backend(threads));
}

}  // namespace command
