#pragma once

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include <wharf/core/error.hpp>
#include <wharf/core/timeline.hpp>
#include <wharf/device/detail/pool_core.hpp>
#include <wharf/device/detail/validate.hpp>
#include <wharf/device/device_array.hpp>
#include <wharf/device/task.hpp>
#include <wharf/device/task_future.hpp>
#include <wharf/device/task_pool.hpp>

namespace wharf {

class device_link;

/// The part of a device pool that depends on neither its scheduler nor its back ends: take one by
/// reference to accept any pool. Thread-safe.
class basic_pool : protected pool_detail::any_scheduler {
 public:
  basic_pool(const basic_pool&) = delete;
  basic_pool& operator=(const basic_pool&) = delete;

  /// The task starts once the earlier tasks that its arrays depend on have finished, and the
  /// scheduler gives it a device. Throws if it is malformed or no device can run it.
  task_future submit(task work) {
    pool_detail::validate(work);
    if (auto result = core_.mail.try_post(work)) return task_future(std::move(result));
    const auto lock = acquire();
    core_.check_devices(work);
    core_.collect_mail();
    pool_detail::job& added = core_.admit(std::move(work));
    std::shared_ptr<pool_detail::outcome> result = outcomes_.make();
    added.result = result.get();
    core_.dispatch();
    return task_future(std::move(result));
  }

  /// Submits a copy of each task. If no device can run one of them, it submits none.
  void enqueue(const task_pool& tasks) {
    const std::span<const task_pool::range> ranges = tasks.ranges();
    {
      const auto lock = acquire();
      for (const task& work : tasks.tasks()) core_.check_devices(work);
    }
    std::size_t done = 0;
    for (const task_pool::range& range : ranges) {
      admit(tasks.tasks().subspan(done, range.begin - done));
      admit(tasks.tasks().subspan(range.begin, range.end - range.begin), &range);
      done = range.end;
    }
    admit(tasks.tasks().subspan(done));
  }

  /// Waits until no task is left, then throws the first exception that one has thrown since the
  /// last call.
  void finish() {
    if (pool_detail::this_task.pool == this)
      fail("a task or callback cannot call its pool's finish()");
    auto lock = acquire();
    all_finished_.wait(lock, [&] { return core_.unfinished == 0; });
    if (const std::exception_ptr failure = core_.collect_failure()) std::rethrow_exception(failure);
  }

  /// `device_count(device_kind::host)` is the number of host threads.
  std::size_t device_count(device_kind kinds = device_kind::any) const {
    const auto lock = acquire();
    return core_.devices.count(kinds);
  }

  /// In order of `device_id`.
  std::vector<device_status> devices() const {
    const auto lock = acquire();
    std::vector<device_status> all;
    for (const auto& device : core_.devices.seats) all.push_back(device->status);
    return all;
  }

  /// Off at first. Each task that starts while it is on adds to `take_timeline`.
  void record_timeline(bool on = true) { recording_ = on; }

  /// What has been recorded since the last call, with a lane for each host thread and each queue.
  timeline take_timeline(std::uint32_t process = 0) {
    const auto lock = acquire();
    timeline record{.lanes = {}, .events = std::exchange(core_.events, {})};
    for (timeline::event& event : record.events) event.process = process;
    for (const auto& device : core_.devices.seats) {
      for (std::uint32_t lane = 0; lane < device->lanes; ++lane) {
        std::string name = fmt::format("{}: {}", device->id, device->status.name);
        if (!device->is_host()) name += fmt::format(", queue {}", lane);
        record.lanes.push_back({process, device->first_lane + lane, std::move(name)});
      }
    }
    return record;
  }

 protected:
  basic_pool() = default;
  ~basic_pool() = default;

  /// Lets the tasks finish, then tells the devices to stop.
  void close() noexcept {
    auto lock = acquire();
    all_finished_.wait(lock, [&] { return core_.unfinished == 0; });
    core_.collect_failure();
    closed_ = true;
    for (const auto& device : core_.devices.seats) device->bell->ring();
  }

 private:
  friend class device_link;

  /// The lock is held for microseconds, which is less than it takes to sleep and be woken.
  std::unique_lock<std::mutex> acquire() const {
    for (int tries = 0; tries < 1000; ++tries)
      if (mutex_.try_lock()) return {mutex_, std::adopt_lock};
    return std::unique_lock(mutex_);
  }

  /// In portions, so that the devices can start on a long list, yet the scheduler has a choice.
  void admit(std::span<const task> tasks, const task_pool::range* range = nullptr) {
    std::shared_ptr<pool_detail::pinned_range> shared;
    if (range) shared = std::make_shared<pool_detail::pinned_range>(range->kinds);
    const per_device_array<char> baton(1);  // Tasks that all write it run one after another.
    std::vector<task> copies;
    for (; !tasks.empty(); tasks = tasks.subspan(copies.size())) {
      const std::span<const task> portion = tasks.first(std::min<std::size_t>(tasks.size(), 128));
      copies.assign(portion.begin(), portion.end());
      if (range && range->serial)
        for (task& copy : copies) copy.data.push_back(inout(baton));
      const auto lock = acquire();
      const detail::on_exit start([&] { core_.dispatch(); });
      core_.collect_mail();
      for (task& copy : copies) core_.admit(std::move(copy), shared);
    }
  }

  mutable std::mutex mutex_;
  std::condition_variable all_finished_;
  pool_detail::pool_core core_{this, *this};
  pool_detail::outcome_source outcomes_{this};
  std::atomic<bool> recording_ = false;
  bool closed_ = false;
};

}  // namespace wharf
