#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <wharf/core/timeline.hpp>
#include <wharf/device/detail/job.hpp>
#include <wharf/device/detail/lasting_bell.hpp>

namespace wharf {

struct device_status {
  std::string name;
  device_kind kind = device_kind::host;
  std::size_t tasks_run = 0;  ///< Pieces count; rehearsals do not.
  double busy_seconds = 0;
};

namespace pool_detail {

/// One device's place in a pool.
struct seat {
  device_status status;
  device_id id = 0;
  std::size_t model = 0;         ///< Devices of one model share their learned speeds.
  const void* memory = nullptr;  ///< Null for the host's.
  std::uint32_t first_lane = 0;
  std::uint32_t lanes = 1;
  std::size_t most_at_once = 1024;  ///< In one batch.
  lasting_bell bell;

  /// The next batch. The device's thread may use it between exchanges, once it has been dealt.
  std::vector<job*> hand;
  /// A host thread claims each job of its hand here, and the pool may take back the rest.
  std::atomic<std::size_t> claimed = 0;

  // The pool's lock guards the rest.
  bool asking = false;
  bool dealt = false;  ///< The thread has yet to collect `hand`.
  bool hand_is_closed = false;
  double hand_seconds = 0;
  std::deque<job*> pinned;
  std::deque<job_ref> followers;
  std::size_t in_flight = 0;
  std::size_t untimed_in_flight = 0;
  double backlog = 0;  ///< Predicted seconds, in flight and pinned.
  std::int64_t busy_since = 0;
  pace transfers;  ///< Per byte.

  bool is_host() const { return status.kind == device_kind::host; }
};

/// A batch that has ended.
struct batch_report {
  std::span<job* const> jobs;
  double seconds = 0;
  timing quality = timing::clean;
  double transfer_seconds = 0;  ///< The part of `seconds` that moved `transfer_bytes`.
  std::size_t transfer_bytes = 0;
  std::vector<timeline::event> events = {};  ///< Lanes count from 0 for each device.
};

inline const std::string& label_of(const task& work) {
  static const std::string unnamed = "task";
  if (!work.name.empty()) return work.name;
  return work.kernel ? work.kernel->name : unnamed;
}

}  // namespace pool_detail
}  // namespace wharf
