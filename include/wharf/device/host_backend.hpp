#pragma once

#include <exception>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include <wharf/core/cores.hpp>
#include <wharf/device/basic_pool.hpp>

namespace wharf {

/// Host threads as devices.
class host_backend {
 public:
  /// 0 means one thread for each usable core.
  explicit host_backend(unsigned threads = 0) : count_(threads > 0 ? threads : usable_cores()) {}

  void start(basic_pool& pool) {
    while (threads_.size() < count_)
      threads_.emplace_back([&pool, device = pool.add_device()] { serve(pool, device); });
  }

 private:
  static void serve(basic_pool& pool, device_id device) {
    while (std::optional<task> work = pool.take(device)) {
      std::exception_ptr failure;
      try {
        work->host();
      } catch (...) {
        failure = std::current_exception();
      }
      work.reset();  // What the body captured is gone before finish() returns.
      pool.complete(std::move(failure));
    }
  }

  unsigned count_;
  std::vector<std::jthread> threads_;
};

}  // namespace wharf
