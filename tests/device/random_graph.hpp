#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

#include <wharf/device.hpp>

namespace test {

using words = wharf::device_array<std::uint32_t>;

/// For `count` values of `i`: `to[to_first + i] = mix(old value or 0, from[from_first + i], salt)`.
struct operation {
  std::uint32_t from_first;
  std::uint32_t to_first;
  std::uint32_t count;
  std::uint32_t salt;
  std::uint32_t keeps;
  bool fails;
};

inline std::uint32_t mix(std::uint32_t old, std::uint32_t input, std::uint32_t salt) {
  return old * 31 + input * 7 + salt;
}

inline constexpr std::uint32_t array_length = 256;

/// Makes the kernel for an operation, whose global ids are the indices of `to`.
using kernel_maker =
    std::function<wharf::task(const operation&, wharf::array_use from, wharf::array_use to)>;

/// Runs random tasks in every ordering mode, and the same one after another on plain vectors.
/// Returns the first difference, or nothing. Without `kernels`, the tasks have only host bodies.
std::string check_random_graph(wharf::basic_pool& pool, unsigned seed,
                               const kernel_maker& kernels = {});

/// `quick`, or the value of WHARF_STRESS_RUNS.
unsigned stress_runs(unsigned quick);

}  // namespace test
