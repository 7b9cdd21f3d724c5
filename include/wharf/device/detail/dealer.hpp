#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <exception>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include <wharf/core/error.hpp>
#include <wharf/device/detail/any_scheduler.hpp>
#include <wharf/device/detail/batching.hpp>
#include <wharf/device/detail/estimator.hpp>
#include <wharf/device/detail/seat.hpp>
#include <wharf/device/detail/task_graph.hpp>

namespace wharf::pool_detail {

/// Deals ready jobs to devices in batches: first those pinned to a device, then the scheduler's
/// choices, then those that can follow its running jobs. Not thread-safe.
class dealer {
 public:
  dealer(task_graph& graph, any_scheduler& scheduler)
      : estimates(seats, graph), graph_(graph), scheduler_(scheduler) {}

  seat_list seats;
  estimator estimates;
  std::size_t unadmitted = 0;  ///< Host tasks that are known to be in the inbox.

  std::size_t count(device_kind kinds) const {
    return kinds == device_kind::any ? seats.size() : devices_[static_cast<std::size_t>(kinds)];
  }

  seat& add(std::unique_ptr<seat> added) {
    added->id = seats.size();
    added->model = added->is_host() ? 0 : 1 + count(device_kind::opencl);
    added->first_lane = seats.empty() ? 0 : seats.back()->first_lane + seats.back()->lanes;
    ++devices_[static_cast<std::size_t>(added->status.kind)];
    scheduler_.announce(added->id);
    return *seats.emplace_back(std::move(added));
  }

  void route(job& ready) {
    const device_id device = ready.destination();
    if (device != no_device) return pin(ready, *seats[device]);
    if (ready.range && std::exchange(ready.range->offered, true)) {
      ready.stage = job_stage::pinned;
      return ready.range->waiting.push_back(&ready);
    }
    ready.stage = job_stage::scheduled;
    ++scheduled(ready.kinds);
    scheduler_.push(
        {ready.id, ready.work.cost, ready.kinds, reinterpret_cast<std::uintptr_t>(ready.speeds)});
  }

  void pin(job& ready, seat& device) {
    ready.stage = job_stage::pinned;
    predict(ready, device);
    device.pinned.push_back(&ready);
    more_to_offer_ = true;
  }

  /// Fills the hand of a device whose thread is here to collect it, or notes that it is waiting.
  bool deal(seat& device) {
    estimates.tick();
    if (!device.dealt) device.hand.clear();
    fill(device);
    if (!device.dealt && device.is_host() && take_back()) fill(device);
    if (std::exchange(device.dealt, false)) return true;
    wait_for_work(device);
    return false;
  }

  void wait_for_work(seat& device) {
    if (!std::exchange(device.asking, true)) asking_.push_back(&device);
  }

  bool hosts_are_busy() const {
    return count(device_kind::host) > 0 && std::ranges::none_of(asking_, &seat::is_host);
  }

  /// How many tasks to admit from the inbox before dealing to a host thread. One that admits only
  /// its own next batch keeps the jobs in its own cache.
  std::size_t appetite(const seat& device) {
    if (!scheduler_.oldest_first) return SIZE_MAX;
    const std::size_t batch = device.hand.size() * (device.hand_is_closed ? 1 : 2) + 2;
    return batch - std::min(batch, available(device_kind::host));
  }

  bool may_reconsider(const seat& device) {
    return scheduler_.sees_devices && holds_work_for(device.status.kind);
  }

  /// Deals to waiting devices, and wakes them. Idle ones go first, and of those the one that fell
  /// idle last: its caches are the warmest.
  void offer() {
    list_followers();
    if (asking_.empty()) return;
    estimates.tick();
    const bool direct = std::exchange(more_to_offer_, false);
    for (const bool idle : {true, false}) {
      for (std::size_t place = asking_.size(); place-- > 0;) {
        seat& device = *asking_[place];
        if (!direct && !holds_work_for(device_kind::any)) return;
        if ((device.in_flight == 0) != idle) continue;
        device.hand.clear();
        fill(device);
        if (device.dealt) device.bell->ring();
      }
    }
  }

  /// Takes a job off its device's account.
  static void release(job& started, seat& device) {
    --device.in_flight;
    if (started.predicted == 0) --device.untimed_in_flight;
    const bool empty = device.in_flight == 0 && device.pinned.empty();
    device.backlog = empty ? 0 : device.backlog - started.predicted;
  }

  /// A scheduler's breach of its promise that no task could be blamed for.
  std::exception_ptr fault;

 private:
  std::size_t& scheduled(device_kind kinds) { return scheduled_[static_cast<std::size_t>(kinds)]; }

  std::size_t available(device_kind kind) {
    if (kind != device_kind::any) return scheduled(kind) + scheduled(device_kind::any);
    return available(device_kind::host) + scheduled(device_kind::opencl);
  }

  /// A scheduler that cannot see kinds may be keeping any task for any device.
  bool holds_work_for(device_kind kind) {
    return available(scheduler_.sees_devices ? kind : device_kind::any) > 0;
  }

  void fill(seat& device) {
    if (!device.dealt) {
      device.hand_seconds = 0;
      device.hand_is_closed = false;
    }
    while (!device.hand_is_closed) {
      job* next = next_pinned(device);
      if (!next) next = next_scheduled(device);
      if (!next && !device.is_host()) next = next_follower(device);
      if (!next) break;
      start(*next, device);
    }
    if (device.hand.empty()) return;
    device.dealt = true;
    device.claimed.store(1, std::memory_order_relaxed);
    if (std::exchange(device.asking, false)) std::erase(asking_, &device);
  }

  /// A host's batch holds only jobs that `take_back` could give to the scheduler again.
  static job* next_pinned(seat& device) {
    if (device.pinned.empty() || (device.is_host() && !device.hand.empty())) return nullptr;
    job* next = device.pinned.front();
    device.pinned.pop_front();
    device.backlog -= next->predicted;
    predict(*next, device);  // More may be known by now.
    return next;
  }

  /// Whether there is so much work that a device with some in hand leaves no other short.
  bool may_stock_up(const seat& device) {
    const bool shared = scheduled(device_kind::any) > 0;
    const std::size_t rivals = count(shared ? device_kind::any : device.status.kind) - 1;
    if (rivals == 0) return true;
    if (device.untimed_in_flight > 0) return false;
    const bool little = device.backlog < 3 * opencl_batch_seconds;
    const std::size_t work = available(device.status.kind) + (device.is_host() ? unadmitted : 0);
    return work > rivals * device.in_flight * (little ? 1 : 16);
  }

  job* next_scheduled(seat& device) {
    if (!holds_work_for(device.status.kind) || (device.in_flight > 0 && !may_stock_up(device)))
      return nullptr;
    const std::optional<task_id> id = scheduler_.next(device.id, estimates);
    if (!id) return nullptr;
    job* chosen = graph_.find(*id);
    if (!chosen || chosen->stage != job_stage::scheduled) {
      fault =
          std::make_exception_ptr(error("the scheduler handed out a task that it did not hold"));
      return nullptr;
    }
    --scheduled(chosen->kinds);
    predict(*chosen, device);
    if (needs_rehearsal(*chosen, device)) chosen->role = job_role::borrowed;
    return chosen;
  }

  bool needs_rehearsal(const job& chosen, const seat& device) const {
    return scheduler_.rehearses && chosen.predicted == 0 && !device.is_host() && !chosen.range &&
           chosen.kinds == device_kind::any && count(device_kind::host) > 0;
  }

  job* next_follower(seat& device) {
    while (!device.followers.empty()) {
      job* next = job_of(device.followers.front());
      const bool able = next != nullptr && can_follow(*next, device);
      // Many chains would stay here for ever while another device had nothing.
      if (able && device.followers.size() > 4 && next->destination() == no_device &&
          rival_is_idle())
        break;
      device.followers.pop_front();
      if (!able) continue;
      next->follows = true;
      predict(*next, device);
      return next;
    }
    return nullptr;
  }

  bool rival_is_idle() const {
    return std::ranges::any_of(
        asking_, [](const seat* other) { return !other->is_host() && other->in_flight == 0; });
  }

  void start(job& next, seat& device) {
    const bool was_pinned = next.stage == job_stage::pinned;
    next.stage = job_stage::started;
    next.device = device.id;
    if (device.in_flight++ == 0) device.busy_since = timeline::now();
    if (next.predicted == 0) ++device.untimed_in_flight;
    device.hand.push_back(&next);
    device.hand_seconds += next.predicted;

    device.hand_is_closed =
        ends_batch(next, device) || (device.is_host() && (was_pinned || !scheduler_.sees_devices));
    if ((next.kinds & device.status.kind) == device_kind::none) {
      next.failure = std::make_exception_ptr(
          error("the scheduler gave a task to a device that it has no body for: check runs_on()"));
    }
    if (next.range && next.range->device == no_device) {
      next.range->device = device.id;
      for (job* member : std::exchange(next.range->waiting, {})) pin(*member, device);
      device.hand_is_closed = true;
    }
    if (!can_lead(next, device)) return;
    graph_.lead(next);
    list_followers();
  }

  void list_followers() {
    for (job* follower : graph_.able_to_follow) {
      if (follower->device == no_device) continue;
      std::deque<job_ref>& list = seats[follower->device]->followers;
      while (!list.empty() && !list.front().get()) list.pop_front();
      list.push_back(follower->ref());
      more_to_offer_ = true;
    }
    graph_.able_to_follow.clear();
  }

  /// Returns to the scheduler the jobs that a host thread holds and has not begun, in case one
  /// ahead of them is longer than it looked.
  bool take_back() {
    if (holds_work_for(device_kind::host)) return false;
    for (const auto& holder : seats) {
      if (!holder->is_host() || holder->in_flight < 2) continue;
      const std::size_t size = holder->hand.size();
      const std::size_t first = holder->claimed.exchange(size);
      for (std::size_t place = first; place < size; ++place) {
        release(*holder->hand[place], *holder);
        route(*holder->hand[place]);
      }
      if (first >= size) continue;
      if (holder->dealt) holder->hand.resize(first);
      return true;
    }
    return false;
  }

  task_graph& graph_;
  any_scheduler& scheduler_;
  std::vector<seat*> asking_;
  std::array<std::size_t, 4> devices_{};    // By kind.
  std::array<std::size_t, 4> scheduled_{};  // Jobs that the scheduler holds, by their kinds.
  bool more_to_offer_ = false;              // Than the scheduler's jobs.
};

}  // namespace wharf::pool_detail
