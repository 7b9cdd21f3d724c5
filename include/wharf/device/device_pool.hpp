#pragma once

#include <concepts>
#include <optional>
#include <tuple>
#include <utility>

#include <wharf/device/basic_pool.hpp>
#include <wharf/device/scheduler.hpp>

namespace wharf {

/// A kind of device. `start` adds its devices to the pool and has each serve `basic_pool::take`.
/// The destructor waits for them, and runs after the pool has closed. Models: host_backend.
template <class B>
concept Backend =
    std::move_constructible<B> && requires(B& backend, basic_pool& pool) { backend.start(pool); };

/// Runs tasks on the devices of `Backends`, paired by `Policy`. The members are those of
/// `basic_pool`. The destructor waits for the tasks, and drops their exceptions.
template <Scheduler Policy, Backend... Backends>
  requires(sizeof...(Backends) > 0)
class device_pool final : public basic_pool {
 public:
  device_pool() : device_pool(Backends{}...) {}
  explicit device_pool(Backends... backends) : device_pool(Policy{}, std::move(backends)...) {}
  device_pool(Policy scheduler, Backends... backends)
      : scheduler_(std::move(scheduler)), backends_(std::move(backends)...) {
    try {
      std::apply([&](Backends&... backend) { (backend.start(*this), ...); }, backends_);
    } catch (...) {
      close();
      throw;
    }
  }
  ~device_pool() { close(); }

 private:
  void announce(device_id device) override { scheduler_.add_device(device); }
  void push(ready_task task) override { scheduler_.push(task); }
  std::optional<task_id> next(device_id device) override { return scheduler_.next(device); }

  Policy scheduler_;
  std::tuple<Backends...> backends_;
};

}  // namespace wharf
