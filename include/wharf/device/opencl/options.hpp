#pragma once

#include <cstddef>
#include <string>

namespace wharf {

struct opencl_device_options {
  /// Added to every program's.
  std::string build_options = {};
  /// The bytes of arrays to hold before evicting. 0 means 90% of the device's memory.
  std::size_t memory_limit = 0;
  /// A folder for built programs, for a driver with no cache of its own. Empty means none.
  std::string program_cache = {};
};

struct opencl_queue_options {
  /// From 1 to 16 for each device.
  unsigned queues = 3;
  /// One queue, and each task ends before the device starts another.
  bool coarse = false;
};

/// Counts since the device was made.
struct opencl_statistics {
  std::size_t bytes_uploaded = 0;
  std::size_t bytes_downloaded = 0;
  std::size_t evictions = 0;
  std::size_t arguments_set = 0;
  std::size_t programs_compiled = 0;
  std::size_t programs_loaded = 0;  ///< From `program_cache`.
};

}  // namespace wharf
