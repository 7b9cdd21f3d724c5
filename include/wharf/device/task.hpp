#pragma once

#include <functional>

namespace wharf {

/// A piece of work for a device pool.
struct task {
  /// Runs on a host thread. It may submit tasks, and must not wait for any.
  std::function<void()> host;
  /// Its size beside other tasks, in any one unit, for the scheduler.
  double cost = 1;
};

}  // namespace wharf
