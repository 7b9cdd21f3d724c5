#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <limits>
#include <memory>
#include <optional>
#include <vector>

#include <wharf/device/detail/history.hpp>
#include <wharf/device/detail/host_access.hpp>
#include <wharf/device/detail/outcome.hpp>
#include <wharf/device/detail/speed_model.hpp>
#include <wharf/device/task.hpp>

namespace wharf::pool_detail {

inline constexpr device_id no_device = std::numeric_limits<device_id>::max();

struct job;

/// One enqueuing of a same-device or serial range. The first job to be ready picks the device.
struct pinned_range {
  explicit pinned_range(device_kind able) : kinds(able) {}

  device_kind kinds;
  bool offered = false;
  device_id device = no_device;
  std::vector<job*> waiting;
};

enum class job_role : std::uint8_t {
  ordinary,
  whole,      ///< A broadcast or split task. It goes to a device only for its callback.
  piece,      ///< One device's part of a whole.
  borrowed,   ///< Its device is to make a rehearsal of it, and give it back.
  rehearsal,  ///< Runs on copies of the arrays, to be timed. Nothing waits for it.
};

enum class job_stage : std::uint8_t { blocked, scheduled, pinned, started };

/// What changes as a job goes through the pool.
struct job_progress {
  job_role role = job_role::ordinary;
  job_stage stage = job_stage::blocked;
  device_kind kinds = device_kind::none;
  bool leads = false;    ///< Dependants may queue behind it on its device before it ends.
  bool follows = false;  ///< It did so, and must wait for the device's earlier batches.
  bool plain = false;    ///< Its task has only a host body and a cost.
  bool timed = true;     ///< Whether its time says anything about its family.
  std::uint32_t blockers = 0;
  std::uint32_t leading_blockers = 0;
  std::uint32_t pieces_left = 0;
  device_id device = no_device;  ///< Where it started; until then, where its leading blockers did.
  outcome* result = nullptr;     ///< Null if it has no future.
  job* whole = nullptr;
  family_speeds* speeds = nullptr;
  double predicted = 0;  ///< Seconds on its device; 0 if unknown.
};

/// A task inside a pool. The pool's lock guards it, until a device's thread is handed it.
struct job : job_identity, job_progress {
  task_id id = 0;
  std::exception_ptr failure;
  std::shared_ptr<pinned_range> range;
  std::vector<job*> dependants;
  task work;

  job_ref ref() { return {this, serial}; }
  double weight() const { return weight_of(work.cost); }

  /// The device that it must run on, if that is settled.
  device_id destination() const { return range ? range->device : work.device.value_or(no_device); }

  /// Whether nothing in the pool waits for it in particular, so that the pool can hear of it late.
  bool stands_alone() const { return role == job_role::ordinary && work.data.empty() && !range; }

  /// On the device's thread. Returns whether the body is to run.
  bool begin() {
    if (failure) {
      timed = false;
      spoil_outputs(work.data, failure);
    }
    if (failure || role == job_role::whole) return false;
    try {
      check_inputs(work.data);
    } catch (...) {
      record_failure();
    }
    return !failure;
  }

  /// In a handler, on the device's thread.
  void record_failure() {
    if (failure) return;
    failure = std::current_exception();
    timed = false;
    spoil_outputs(work.data, failure);
  }

  /// On the device's thread, when the body has ended. What the task captured is gone afterwards.
  void conclude(const void* pool, bool on_host) {
    if (work.callback) {
      for (const array_use& use : work.data) use.array->told_of_end = true;
      this_task = {pool, work.data, false, on_host};
      try {
        work.callback({device, failure});
      } catch (...) {
        record_failure();
      }
      this_task = {};
      work.callback = nullptr;
    }
    work.host = nullptr;
    work.kernel = nullptr;
    if (result && stands_alone()) result->set(failure);
  }
};

inline job* job_of(job_ref ref) { return static_cast<job*>(ref.get()); }

}  // namespace wharf::pool_detail
