#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <future>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <wharf/core/cores.hpp>
#include <wharf/core/stopwatch.hpp>
#include <wharf/repack/copy/device_pace.hpp>
#include <wharf/repack/copy/device_plan.hpp>
#include <wharf/repack/copy/task_runner.hpp>

namespace wharf::detail {

/// Opens the devices, unless that is to wait for a run that proves long, and checks the request.
inline void prepare_devices(const basic_pool& pool, device_options& options) {
  if (options.use == device_use::when_worthwhile || options.use == device_use::never) return;
  if (options.open) options.own_memory = std::exchange(options.open, nullptr)();
  if (options.use == device_use::forced && pool.device_count(device_kind::opencl) == 0)
    fail("OpenCL devices are forced, but the pool has none");
}

/// Starts the feeder's tasks. While the pool's OpenCL devices have room, it joins tasks that
/// deflate into one, whose chunks go to the kernels as a batch. For the port's thread.
class dispatcher {
 public:
  dispatcher(basic_pool& pool, task_runner& runner, copy_context& context, const schedule& work,
             device_options options)
      : pool_(pool), runner_(runner), context_(context), options_(std::move(options)) {
    if (options_.use == device_use::never || (devices() == 0 && !options_.open)) return;
    planner_.emplace(context.table, work);
    if (planner_->total().room == 0) return;
    pace_.emplace(planner_->total().room,
                  std::min<std::size_t>(pool.device_count(device_kind::host), usable_cores()));
    stage_ = options_.use == device_use::when_worthwhile ? phase::waiting : phase::opening;
  }
  dispatcher(const dispatcher&) = delete;
  dispatcher& operator=(const dispatcher&) = delete;
  ~dispatcher() {
    if (opened_.valid()) opened_.wait();
  }

  /// Whether `try_start` has a use for a task's load.
  bool uses_devices() const { return stage_ != phase::off; }

  /// As the runner's, but the task may wait here until `flush`.
  bool try_start(const job_size& size, bool may_share, const task_runner::body& work,
                 const device_load& load) {
    const bool suits = load.room > 0 && devices_ready() && load.largest <= plan_.capacity;
    if (suits && next_.load + load.room > next_.limit && !flush()) return false;
    if (suits && (next_.slot || open_batch())) {
      next_.size.add(size);
      next_.load += load.room;
      next_.parts->push_back(work);
    } else if ((suits && is_forced()) || !runner_.try_start(size, may_share, work)) {
      return false;
    }
    if (pace_) pace_->count(load.room);
    return true;
  }

  /// Starts the tasks that wait here. Returns whether none is left.
  bool flush() {
    if (!next_.slot) return true;
    const auto work = [parts = next_.parts](worker& hands) {
      for (const task_runner::body& part : *parts) part(hands);
    };
    if (!runner_.try_start(next_.size, false, work, next_.slot)) return false;
    next_ = {};
    return true;
  }

  bool holds_tasks() const { return next_.slot != nullptr; }

  /// For when the runner is idle. Returns a warning, or an empty text.
  std::string report(rank_report& counts) {
    note_outcomes();
    counts.device_bytes = total_.encoded;
    counts.device_bytes_refused = total_.refused;
    if (options_.use == device_use::when_worthwhile &&
        (stage_ == phase::waiting || stage_ == phase::opening))
      return "the run was too short to repay trying the OpenCL devices, so the host did it all";
    return warning_;
  }

 private:
  enum class phase : std::uint8_t { off, waiting, opening, planned, running };

  struct forming_batch {
    std::shared_ptr<device_slot> slot;
    std::uint64_t limit = 0;
    std::uint64_t load = 0;
    job_size size;
    std::shared_ptr<std::vector<task_runner::body>> parts;
  };

  std::size_t devices() const { return pool_.device_count(device_kind::opencl); }
  bool is_forced() const { return options_.use == device_use::forced; }

  bool devices_ready() {
    seconds_ += clock_.lap();
    if (stage_ == phase::waiting && pace_->affords_building(seconds_)) open_devices();
    if (stage_ == phase::opening && devices_are_open() && may_time_devices()) make_plan();
    if (stage_ == phase::running) note_outcomes();
    return stage_ == phase::planned || stage_ == phase::running;
  }

  /// Only a device with memory of its own is known to leave the host's cores alone.
  bool may_time_devices() const {
    const device_load& all = planner_->total();
    return options_.use != device_use::when_worthwhile || options_.own_memory > 0 ||
           pace_->affords_timing(seconds_, all.highest_level, all.largest);
  }

  void open_devices() {
    stage_ = phase::opening;
    if (!options_.open) return;
    const auto open = std::make_shared<std::packaged_task<std::size_t()>>(options_.open);
    std::future<std::size_t> result = open->get_future();
    pool_.submit({.host = [open] { (*open)(); }, .name = "open the devices"});
    opened_ = std::move(result);
  }

  bool devices_are_open() {
    if (!opened_.valid()) return true;
    if (opened_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return false;
    try {
      options_.own_memory = opened_.get();
      return true;
    } catch (...) {
      give_up(std::current_exception());
      return false;
    }
  }

  void make_plan() {
    stage_ = phase::off;
    if (devices() == 0) return;
    plan_ = planner_->plan(devices(), options_);
    if (plan_.capacity < planner_->total().largest)
      warning_ = fmt::format(
          "chunks of {} bytes are compressed on the host: the devices' batches would need more "
          "memory",
          planner_->total().largest);
    if (plan_.count > 0) stage_ = phase::planned;
  }

  void give_up(const std::exception_ptr& cause) {
    stage_ = phase::off;
    try {
      std::rethrow_exception(cause);
    } catch (const std::exception& problem) {
      warning_ = fmt::format("the host went on without the OpenCL devices: {}", problem.what());
    }
  }

  bool make_slots() {
    if (!runner_.try_take(plan_.memory)) return false;
    const auto guard = std::make_shared<offload::size_guard>();
    while (slots_.size() < plan_.count)
      slots_.push_back(
          std::make_shared<device_slot>(context_.memory, plan_.capacity, guard, is_forced()));
    runner_.add_slots(slots_.size());
    stage_ = phase::running;
    return true;
  }

  bool open_batch() {
    const std::uint64_t limit =
        std::min<std::uint64_t>(plan_.capacity, is_forced() ? UINT64_MAX : pace_->batch_size());
    if (limit == 0 || (stage_ == phase::planned && !make_slots())) return false;
    const auto idle = std::ranges::find_if(slots_, [](const std::shared_ptr<device_slot>& slot) {
      return !slot->busy && !slot->outcome;
    });
    if (idle == slots_.end()) return false;
    (*idle)->busy = true;
    next_.slot = *idle;
    next_.limit = limit;
    next_.parts = std::make_shared<std::vector<task_runner::body>>();
    return true;
  }

  void note_outcomes() {
    for (const std::shared_ptr<device_slot>& slot : slots_) {
      if (slot->busy || !slot->outcome) continue;
      const gathered_chunks::outcome last = *std::exchange(slot->outcome, std::nullopt);
      total_.encoded += last.encoded;
      total_.refused += last.refused;
      pace_->note_batch(last.encoded > last.refused);
      if (slot->failure) give_up(std::exchange(slot->failure, nullptr));
    }
  }

  basic_pool& pool_;
  task_runner& runner_;
  copy_context& context_;
  device_options options_;
  phase stage_ = phase::off;
  stopwatch clock_;
  double seconds_ = 0;
  std::future<std::size_t> opened_;
  std::optional<device_planner> planner_;
  std::optional<device_pace> pace_;
  batch_plan plan_;
  std::vector<std::shared_ptr<device_slot>> slots_;
  forming_batch next_;
  gathered_chunks::outcome total_;
  std::string warning_;
};

}  // namespace wharf::detail
