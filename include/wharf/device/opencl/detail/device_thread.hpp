#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <utility>
#include <vector>

#include <wharf/core/doorbell.hpp>
#include <wharf/device/detail/rehearsal.hpp>
#include <wharf/device/device_link.hpp>
#include <wharf/device/opencl/detail/device_state.hpp>

namespace wharf::pool_detail {

/// Keeps one batch in flight on each of a device's queues, and sleeps between their ends.
class device_thread {
 public:
  device_thread(device_state& device, device_link link) : device_(device), link_(link) {}

  void serve() {
    for (;;) {
      std::optional<batch> ended = take_ended();
      const batch_report report = ended ? settle(*ended) : batch_report{};
      const device_link::order order = link_.exchange(report, in_flight_.size() < lanes());
      if (order == device_link::order::stop) return;
      if (order == device_link::order::work)
        launch();
      else if (!ended && in_flight_.empty())
        link_.wait();
      else if (!ended)  // Not every driver calls back for a command that has failed.
        link_.wait(std::chrono::milliseconds(200));
    }
  }

 private:
  std::uint32_t lanes() const { return link_.seat().lanes; }

  void launch() {
    std::uint32_t lane = 0;
    while (std::ranges::contains(in_flight_, lane, &batch::lane)) ++lane;
    const timing quality = in_flight_.empty() ? timing::clean : timing::overlapped;
    for (batch& other : in_flight_) other.quality = std::max(other.quality, quality);
    const queue_pair& queues = device_.queues[lane];
    const bool recording = link_.recording();
    const bool timed = recording || link_.seat().hand.size() < 32;
    batch& current = in_flight_.emplace_back(batch{.serial = ++device_.batches,
                                                   .lane = lane,
                                                   .queue = timed ? &queues.timed : &queues.plain,
                                                   .in_flight = &in_flight_,
                                                   .jobs = link_.seat().hand,
                                                   .recording = recording,
                                                   .quality = quality});
    if (current.jobs.back()->role == job_role::borrowed) rehearse(current.jobs.back());
    current.start = timeline::now();
    for (job* subject : current.jobs) {
      current.in_last_job = subject == current.jobs.back();
      try {
        // Even if it is not to run, it must not end before those that it follows.
        if (subject->follows) current.wait_for(current.serial);
        if (subject->begin()) device_.commands.launch(current, *subject, link_.pool());
      } catch (...) {
        subject->record_failure();
      }
    }
    seal(current);
  }

  /// If its inputs cannot be copied, the job runs for real and fails in the ordinary way.
  void rehearse(job*& subject) const {
    try {
      subject = &link_.swap_for_rehearsal(*subject, rehearsal_of(subject->work));
    } catch (...) {
      subject->role = job_role::ordinary;
    }
  }

  /// Has the driver start the batch and ring at its end. A driver that cannot is waited for here.
  void seal(batch& current) const {
    cl_command_queue queue = (*current.queue)();
    cl_int code = CL_SUCCESS;
    if (!current.last.event() || current.jobs.back()->failure) {
      current.last = {.event = {}, .enqueued = timeline::now()};
      code = clEnqueueMarkerWithWaitList(queue, 0, nullptr, &current.last.event());
    }
    if (code == CL_SUCCESS) code = clFlush(queue);
    if (code == CL_SUCCESS && clSetEventCallback(current.last.event(), CL_COMPLETE, ring,
                                                 link_.seat().bell.get()) == CL_SUCCESS)
      return;
    const cl_int finished = clFinish(queue);
    if (code != CL_SUCCESS || finished != CL_SUCCESS)
      current.status = code != CL_SUCCESS ? code : finished;
  }

  /// The call may come at once, on any thread, or after the pool has gone.
  static void CL_CALLBACK ring(cl_event, cl_int, void* bell) {
    static_cast<doorbell*>(bell)->ring();
  }

  /// A batch ends after those that it waited for, and fails if one of them has.
  std::optional<batch> take_ended() {
    for (auto each = in_flight_.begin(); each != in_flight_.end(); ++each) {
      if (each->waits_up_to >= in_flight_.front().serial) continue;
      if (each->status > CL_COMPLETE) each->status = each->last.status();
      if (each->status > CL_COMPLETE) continue;
      batch ended = std::move(*each);
      in_flight_.erase(each);
      if (ended.status == CL_COMPLETE) return ended;
      clFinish((*ended.queue)());
      for (batch& later : in_flight_)
        if (later.waits_up_to >= ended.serial) later.status = ended.status;
      return ended;
    }
    return std::nullopt;
  }

  batch_report settle(batch& ended) {
    for (job* subject : ended.jobs) {
      if (ended.status == CL_COMPLETE || subject->role == job_role::whole) continue;
      device_.commands.arrays.forget_transfers(ended, subject->work.data);
      try {
        check_cl(ended.status, "run", label_of(subject->work));
      } catch (...) {
        subject->record_failure();
      }
    }
    for (const auto& [subject, use] : ended.arrivals) {
      try {
        if (!subject->failure) device_.commands.arrays.receive(ended, *use);
      } catch (...) {
        subject->record_failure();
      }
    }
    ended.wrappers.clear();
    batch_report report = measure(ended);
    for (job* subject : ended.jobs) subject->conclude(link_.pool(), false);
    return report;
  }

  /// Time in which batches overlapped is counted once, for the one that ended first.
  batch_report measure(const batch& ended) {
    const std::int64_t now = timeline::now();
    const std::int64_t end = ended.last.time_of(CL_PROFILING_COMMAND_END, now);
    batch_report report{.jobs = ended.jobs, .quality = ended.quality};
    report.seconds = std::max(0.0, detail::seconds_between(std::max(ended.start, last_end_), end));
    last_end_ = std::max(last_end_, end);
    for (const watched_command& command : ended.watched) {
      const std::int64_t stop = command.time_of(CL_PROFILING_COMMAND_END, now);
      const std::int64_t start =
          command.began != 0 ? command.began : command.time_of(CL_PROFILING_COMMAND_START, stop);
      if (ended.recording) report.events.push_back({0, ended.lane, command.label, start, stop});
      if (command.bytes < batch::smallest_timed_transfer || start == stop) continue;
      report.transfer_bytes += command.bytes;
      report.transfer_seconds += detail::seconds_between(start, stop);
    }
    return report;
  }

  device_state& device_;
  device_link link_;
  std::deque<batch> in_flight_;
  std::int64_t last_end_ = 0;
};

}  // namespace wharf::pool_detail
