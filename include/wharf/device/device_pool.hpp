#pragma once

#include <concepts>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include <wharf/device/basic_pool.hpp>
#include <wharf/device/scheduler.hpp>

namespace wharf {

/// A kind of device. `start` makes a `device_link` for each of its devices, and a thread to serve
/// it. The destructor waits for them, and runs after the pool has closed.
/// Models: host_backend, opencl_backend.
template <class B>
concept Backend =
    std::move_constructible<B> && requires(B& backend, basic_pool& pool) { backend.start(pool); };

/// Runs tasks on the devices of `Backends`, paired by `Policy`. Most members are those of
/// `basic_pool`. The destructor waits for the tasks, and drops their exceptions.
template <Scheduler Policy, Backend... Backends>
  requires(sizeof...(Backends) > 0)
class device_pool final : public basic_pool {
 public:
  device_pool() : device_pool(Backends{}...) {}
  explicit device_pool(Backends... backends) : device_pool(Policy{}, std::move(backends)...) {}
  device_pool(Policy scheduler, Backends... backends) : scheduler_(std::move(scheduler)) {
    sees_devices = pool_detail::SeesDevices<Policy>;
    rehearses = requires { requires Policy::rehearses; };
    oldest_first = requires { requires Policy::oldest_first; };
    try {
      (add(std::move(backends)), ...);
    } catch (...) {
      close();
      throw;
    }
  }
  ~device_pool() { close(); }

  /// Adds more devices, at any time: `pool.add(host_backend(2))`.
  template <Backend B>
    requires(std::same_as<B, Backends> || ...)
  void add(B backend) {
    const std::scoped_lock lock(adding_);
    auto& added = backends_.emplace_back(std::make_shared<B>(std::move(backend)));
    static_cast<B*>(added.get())->start(*this);
  }

 private:
  void announce(device_id device) override { scheduler_.add_device(device); }
  void push(const ready_task& task) override { scheduler_.push(task); }
  std::optional<task_id> next(device_id device, const device_view& view) override {
    if constexpr (pool_detail::SeesDevices<Policy>)
      return scheduler_.next(device, view);
    else
      return scheduler_.next(device);
  }

  Policy scheduler_;
  std::mutex adding_;
  std::vector<std::shared_ptr<void>> backends_;
};

}  // namespace wharf
