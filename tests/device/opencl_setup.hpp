#pragma once

#include <cstddef>
#include <vector>

#include <wharf/opencl.hpp>

#include "device/random_graph.hpp"

namespace test {

template <class S = wharf::greedy>
using device_only_pool = wharf::device_pool<S, wharf::opencl_backend>;
template <class S = wharf::greedy>
using mixed_pool = wharf::device_pool<S, wharf::host_backend, wharf::opencl_backend>;

/// New devices, on the hardware that there is, taken in turn.
inline std::vector<wharf::opencl_device> devices(std::size_t count,
                                                 const wharf::opencl_device_options& options = {}) {
  const std::vector<cl::Device> found = wharf::find_opencl_devices();
  if (found.empty()) wharf::fail("these tests need an OpenCL device: install PoCL");
  std::vector<wharf::opencl_device> made;
  while (made.size() < count) made.emplace_back(found[made.size() % found.size()], options);
  return made;
}

/// One program for all tests, so that a driver compiles little.
inline const wharf::program kernels(R"(
  kernel void blend(global const uint* from, global uint* to, uint shift, uint salt, uint keeps) {
    uint i = get_global_id(0);
    to[i] = (keeps ? to[i] * 31 : 0) + from[i + shift] * 7 + salt;
  }
  kernel void add(global const uint* from, global uint* to, uint amount) {
    size_t i = get_global_id(1) * get_global_size(0) + get_global_id(0);
    to[i] += from[i] + amount;
  }
  kernel void keep_odd(global const uint* from, global uint* to, global uint* counts,
                       local uint* seen) {
    size_t first = get_group_id(0) * 16;
    seen[get_local_id(0)] = from[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) > 0) return;
    uint count = 0;
    for (int i = 0; i < 16; ++i)
      if (seen[i] % 2) to[first + count++] = seen[i];
    counts[get_group_id(0)] = count;
  }
  kernel void both_locals(global uint* to, local uint* given) {
    local uint own[4096];
    own[to[0] + get_local_id(0)] = given[get_local_id(0)] = get_local_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    to[get_local_id(0)] = own[15 - get_local_id(0)] + given[0];
  })");

/// `to += from + amount`.
inline wharf::task add(const wharf::array_use& from, const wharf::array_use& to,
                       std::uint32_t amount = 0) {
  return kernels.task("add", {array_length, 16}, from, to, amount);
}

inline wharf::task blend(const operation& op, const wharf::array_use& from,
                         const wharf::array_use& to) {
  const wharf::kernel_range range{op.count, 16, op.to_first};
  if (op.fails) return kernels.task("blend", range, from, to);
  return kernels.task("blend", range, from, to, op.from_first - op.to_first, op.salt, op.keeps);
}

inline words counting(std::uint32_t step = 1) {
  const words made(array_length);
  std::uint32_t next = 0;
  for (std::uint32_t& value : made.write()) value = step * next++;
  return made;
}

/// Whether element `i` is `step * i + first`.
inline bool is_line(const words& array, std::uint32_t step, std::uint32_t first) {
  for (const std::uint32_t value : array.read())
    if (value != std::exchange(first, first + step)) return false;
  return true;
}

inline constexpr std::size_t array_bytes = array_length * sizeof(std::uint32_t);

}  // namespace test
