#pragma once

#include <algorithm>

#include <wharf/device/detail/seat.hpp>

// The rules for what may share a batch, and for what may queue behind a job that has not ended.
namespace wharf::pool_detail {

/// Batches are long enough to hide a trip to the pool, or to the driver and back.
inline constexpr double host_batch_seconds = 400e-6;
inline constexpr double opencl_batch_seconds = 2e-3;
/// A longer job does not notice a trip through the scheduler.
inline constexpr double short_job_seconds = 300e-6;

/// Sets the job's prediction, and adds it to the device's backlog.
inline void predict(job& subject, seat& device) {
  const double seconds = subject.speeds->seconds(device.model, subject.weight()).value_or(0);
  subject.predicted = subject.timed && seconds < 1e100 ? seconds : 0;
  device.backlog += subject.predicted;
}

/// Whether the job just added to the device's hand must be the last.
inline bool ends_batch(const job& added, const seat& device) {
  if (added.predicted == 0 || device.hand.size() >= device.most_at_once) return true;
  if (!device.is_host()) return device.hand_seconds >= opencl_batch_seconds;
  return !added.stands_alone() || device.hand_seconds >= host_batch_seconds;
}

/// Whether a device can run the job's dependants with no help from the host.
inline bool can_lead(const job& started, const seat& device) {
  if (device.is_host() || device.most_at_once == 1 || started.role != job_role::ordinary ||
      started.predicted == 0 || started.predicted >= short_job_seconds)
    return false;
  return std::ranges::none_of(
      started.work.data, [](const array_use& use) { return use.in_place || use.reaches_host(); });
}

inline bool can_follow(const job& next, const seat& device) {
  if (next.stage != job_stage::blocked || next.role != job_role::ordinary || !next.work.kernel ||
      next.blockers != next.leading_blockers || next.device != device.id)
    return false;
  if ((next.range || next.work.device) && next.destination() != device.id) return false;
  return std::ranges::none_of(next.work.data, &array_use::in_place) &&
         next.speeds->seconds(device.model, next.weight()).value_or(1) < short_job_seconds;
}

}  // namespace wharf::pool_detail
