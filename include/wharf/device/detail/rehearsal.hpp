#pragma once

#include <cstring>
#include <map>
#include <memory>
#include <mutex>

#include <wharf/device/task.hpp>

namespace wharf::pool_detail {

/// The same kernel on copies of the arrays, so that running it changes nothing.
inline task rehearsal_of(const task& real) {
  task copy{.cost = real.cost, .data = real.data, .kernel = real.kernel};
  copy.name = real.kernel->name + " (rehearsal)";
  std::map<const array_state*, std::shared_ptr<array_state>> twins;
  const auto twin_of = [&](const array_state& array) {
    std::shared_ptr<array_state>& twin = twins[&array];
    if (!twin) {
      twin = std::make_shared<array_state>(storage::owned, array.size / array.element_size,
                                           array.element_size);
    }
    return twin;
  };
  for (array_use& use : copy.data) {
    const std::shared_ptr<array_state> original = use.array;
    use.eager = use.reaches_host();
    use.array = twin_of(*original);
    if (use.counts) use.counts = twin_of(*use.counts);
    if (!use.reads || use.part.empty()) continue;
    const std::scoped_lock lock(original->mutex);
    original->throw_if_spoiled(use.part);
    original->bring_to_host(use.part);
    std::memcpy(use.array->host() + use.part.begin, original->host() + use.part.begin,
                use.part.size());
  }
  return copy;
}

}  // namespace wharf::pool_detail
