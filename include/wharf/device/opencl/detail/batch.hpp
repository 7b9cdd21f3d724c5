#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <wharf/core/timeline.hpp>
#include <wharf/device/detail/job.hpp>
#include <wharf/device/opencl/detail/api.hpp>

namespace wharf::pool_detail {

/// The last batches to use and to change something that queues must not share while it changes.
struct hazard {
  std::uint64_t used = 0;
  std::uint64_t changed = 0;
};

/// A command whose times are wanted.
struct watched_command {
  cl::Event event;
  std::int64_t enqueued = 0;  ///< On the host's clock.
  std::size_t bytes = 0;      ///< For a transfer.
  std::string label = {};
  std::int64_t began = 0;  ///< For a marker, the start of the commands that it stands for.

  /// CL_COMPLETE, more until then, or an error.
  cl_int status() const {
    cl_int value = CL_QUEUED;
    const cl_int code =
        clGetEventInfo(event(), CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof value, &value, nullptr);
    return code == CL_SUCCESS ? value : code;
  }

  /// Moves one of the device's time stamps to the host's clock. `otherwise` if the driver has none.
  std::int64_t time_of(cl_profiling_info stamp, std::int64_t otherwise) const {
    const auto queued = query_value<cl_ulong>(clGetEventProfilingInfo, event(),
                                              cl_profiling_info{CL_PROFILING_COMMAND_QUEUED});
    const auto time = query_value<cl_ulong>(clGetEventProfilingInfo, event(), stamp);
    if (queued == 0 || time < queued) return otherwise;
    return std::min(enqueued + static_cast<std::int64_t>(time - queued), otherwise);
  }
};

/// Jobs whose commands go in order to one queue, and whose end is reported by one event.
struct batch {
  static constexpr std::size_t smallest_timed_transfer = 32 * kib;

  std::uint64_t serial = 0;
  std::uint32_t lane = 0;
  const cl::CommandQueue* queue = nullptr;
  const std::deque<batch>* in_flight = nullptr;  ///< Oldest first, and this one last at its launch.
  std::vector<job*> jobs = {};

  bool recording = false;
  bool in_last_job = false;
  timing quality = timing::clean;
  std::int64_t start = 0;
  std::uint64_t waits_up_to = 0;  ///< It starts no more commands until that batch has ended.
  watched_command last = {};
  std::vector<watched_command> watched = {};
  std::vector<cl::Buffer> wrappers = {};                         ///< Of host memory, for zero-copy.
  std::vector<std::pair<job*, const array_use*>> arrivals = {};  ///< On the host once it ends.
  cl_int status = CL_QUEUED;

  /// Makes later commands wait for the batches up to `other`, on whichever queues.
  void wait_for(std::uint64_t other) {
    other = std::min(other, serial - 1);
    if (other <= waits_up_to) return;
    std::vector<cl_event> events;
    for (const batch& earlier : *in_flight) {
      if (earlier.serial > waits_up_to && earlier.serial <= other && earlier.last.event())
        events.push_back(earlier.last.event());
    }
    if (!events.empty()) {
      check_cl(clEnqueueBarrierWithWaitList((*queue)(), static_cast<cl_uint>(events.size()),
                                            events.data(), nullptr),
               "order two queues");
    }
    waits_up_to = other;
  }

  void touch(hazard& shared, bool changes) {
    const std::uint64_t rival = changes ? shared.used : shared.changed;
    if (shared.changed != serial) wait_for(rival);
    shared.used = serial;
    if (changes) shared.changed = serial;
  }

  /// `enqueue` takes the place for an event, or null, and returns OpenCL's code. Events cost a
  /// driver time, so they are asked for only where they teach something.
  template <class Enqueue>
  cl_int issue(std::string_view label, std::size_t bytes, Enqueue enqueue) {
    const bool watch = recording || bytes >= smallest_timed_transfer;
    if (!watch && !in_last_job) return enqueue(nullptr);
    watched_command command{.event = {}, .enqueued = timeline::now(), .bytes = bytes};
    const cl_int code = enqueue(&command.event());
    if (code != CL_SUCCESS) return code;
    if (watch) watched.emplace_back(command).label = label;
    if (in_last_job) last = std::move(command);
    return code;
  }
};

}  // namespace wharf::pool_detail
