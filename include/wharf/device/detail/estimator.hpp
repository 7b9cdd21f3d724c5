#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include <wharf/device/detail/seat.hpp>
#include <wharf/device/detail/task_graph.hpp>

namespace wharf::pool_detail {

using seat_list = std::vector<std::unique_ptr<seat>>;

/// Learns from finished batches what tasks and transfers cost. Not thread-safe.
class estimator final : public device_view {
 public:
  estimator(const seat_list& seats, const task_graph& graph) : seats_(seats), graph_(graph) {}

  family_speeds& speeds_of(const task& work) {
    const unsigned variant = static_cast<unsigned>(work.kinds()) |
                             (tells_size(work.cost) ? 0U : 4U) |
                             (work.where == placement::split ? 8U : 0U);
    const key wanted{family_of(work), variant};
    if (!last_ || last_->first != wanted) last_ = &*families_.try_emplace(wanted).first;
    return last_->second;
  }

  /// A batch's time is shared among its jobs as their predictions were.
  static void learn(seat& device, const batch_report& batch, std::size_t peers) {
    if (batch.transfer_bytes > 0)
      device.transfers.learn(static_cast<double>(batch.transfer_bytes), batch.transfer_seconds, .8);
    double predicted = 0;
    for (const job* each : batch.jobs) {
      if (!each->timed) return;
      predicted += each->predicted;
    }
    double seconds = batch.seconds;
    if (batch.jobs.front()->work.where != placement::split)  // Its shares allow for transfers.
      seconds = std::max(seconds - batch.transfer_seconds, seconds / 100);
    if (const job& last = *batch.jobs.back(); last.predicted == 0) {
      const double rest = std::max(seconds - predicted, seconds / 2);
      return last.speeds->learn(device.model, last.weight(), rest, batch.quality, peers);
    }
    for (std::size_t i = 0; i < batch.jobs.size();) {
      family_speeds* speeds = batch.jobs[i]->speeds;
      double weight = 0;
      double share = 0;
      for (; i < batch.jobs.size() && batch.jobs[i]->speeds == speeds; ++i) {
        weight += batch.jobs[i]->weight();
        share += batch.jobs[i]->predicted;
      }
      speeds->learn(device.model, weight, seconds * share / predicted, batch.quality, peers);
    }
  }

  /// Lets time move on. It stands still otherwise, so that estimates can be compared.
  void tick() { now_ = 0; }

  std::size_t count() const override { return seats_.size(); }
  device_kind kind(device_id device) const override { return seats_[device]->status.kind; }

  /// Work that is overdue, or was never timed, is expected to last half as long again.
  double busy_for(device_id id) const override {
    const seat& device = *seats_[id];
    if (device.in_flight == 0) return device.pinned.empty() ? 0 : device.backlog;
    if (now_ == 0) now_ = timeline::now();
    const double left =
        device.backlog - std::max(0.0, detail::seconds_between(device.busy_since, now_));
    return std::max(left, -left / 2);
  }

  std::optional<double> run_time(const ready_task& task, device_id device) const override {
    const job& subject = *graph_.find(task.id);
    return subject.speeds->seconds(seats_[device]->model, subject.weight());
  }

  double transfer_time(const ready_task& task, device_id id) const override {
    const seat& device = *seats_[id];
    std::size_t bytes = 0;
    for (const array_use& use : graph_.find(task.id)->work.data) {
      if (use.array->kind == storage::per_device) continue;
      const void* memory = use.in_place ? nullptr : device.memory;
      if (memory && use.reaches_host() && !use.counts) bytes += use.part.size();
      if (!use.reads) continue;
      const std::unique_lock lock(use.array->mutex, std::try_to_lock);  // It may be downloading.
      bytes += lock ? use.array->bytes_to_move(use.part, memory) : use.part.size();
    }
    return bytes == 0 ? 0 : static_cast<double>(bytes) * seconds_per_byte(device);
  }

 private:
  using key = std::pair<std::size_t, unsigned>;

  static std::size_t family_of(const task& work) {
    if (work.family != 0) return work.family;
    if (work.kernel) return work.kernel->family;
#ifdef __cpp_rtti
    return reinterpret_cast<std::uintptr_t>(&work.host.target_type());
#else
    return 0;
#endif
  }

  /// The host, and a device that has moved nothing yet, are given the slowest link known.
  double seconds_per_byte(const seat& device) const {
    if (device.transfers.known()) return device.transfers.seconds_for(1);
    double slowest = 1e-10;
    for (const auto& other : seats_) slowest = std::max(slowest, other->transfers.seconds_for(1));
    return slowest;
  }

  const seat_list& seats_;
  const task_graph& graph_;
  std::map<key, family_speeds> families_;
  std::pair<const key, family_speeds>* last_ = nullptr;
  mutable std::int64_t now_ = 0;
};

}  // namespace wharf::pool_detail
