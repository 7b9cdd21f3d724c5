#pragma once

#include <memory>

#include <wharf/device/basic_pool.hpp>
#include <wharf/repack/options.hpp>

namespace command {

/// Throws if `use` asks for OpenCL devices where there can be none. Where a driver is registered,
/// it is left unloaded: that can take longer than a whole repack.
void check_devices(wharf::device_use use);

/// A pool of `threads`, for one of `ranks`. Sets `devices.open` to add the OpenCL devices to it.
std::shared_ptr<wharf::basic_pool> make_pool(unsigned threads, int ranks,
                                             wharf::device_options& devices);

}  // namespace command
