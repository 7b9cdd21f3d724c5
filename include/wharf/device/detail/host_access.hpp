#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <mutex>
#include <span>

#include <wharf/core/error.hpp>
#include <wharf/device/array_use.hpp>

namespace wharf::pool_detail {

/// What a pool's thread is running, for the calls that would wait or that need a declaration.
struct running_task {
  const void* pool = nullptr;
  std::span<const array_use> data = {};
  bool in_body = false;  ///< Otherwise in its callback.
  bool on_host = false;  ///< Whether the body was the host's.
};
inline thread_local running_task this_task;

/// Throws the failure of any task that was to write what these read. Otherwise what they write
/// will be good again.
inline void check_inputs(std::span<const array_use> data) {
  for (const array_use& use : data) {
    if (!use.reads) continue;
    const std::scoped_lock lock(use.array->mutex);
    use.array->throw_if_spoiled(use.part);
  }
  for (const array_use& use : data) {
    if (use.reads || !use.writes) continue;
    const std::scoped_lock lock(use.array->mutex);
    use.array->mend(use.part);
  }
}

inline void spoil_outputs(std::span<const array_use> data, const std::exception_ptr& cause) {
  for (const array_use& use : data) {
    const std::scoped_lock lock(use.array->mutex);
    if (use.writes) use.array->spoil(use.part, cause);
  }
}

inline void fetch_input(const array_use& use) {
  if (!use.reads) return;
  const std::scoped_lock lock(use.array->mutex);
  use.array->bring_to_host(use.part);
}

/// `writer` is null for the host. All of a task's inputs must be fetched first.
inline void mark_output(const array_use& use, device_copy* writer) {
  if (!use.writes || use.array->kind == storage::per_device) return;
  const std::scoped_lock lock(use.array->mutex);
  use.array->mark_written(use.part, writer);
}

/// Whether the pool has already made `array` fit for the running task to read or write.
inline bool is_prepared(const array_state& array, bool writing) {
  for (const array_use& use : this_task.data) {
    if (use.array.get() != &array) continue;
    if (this_task.in_body ? use.writes || !writing
                          : !writing && (this_task.on_host || use.reaches_host()))
      return true;
  }
  return false;
}

inline void wait_for_other_tasks(array_state& array, bool writing) {
  std::uint32_t own = 0;
  for (const array_use& use : this_task.data) {
    if (use.array.get() != &array) continue;
    if (this_task.in_body) fail("a task called write() on an array that it declared with in()");
    if (writing || use.writes) ++own;
  }
  std::atomic<std::uint32_t>& tasks = writing ? array.users : array.writers;
  for (std::uint32_t count = 0; (count = tasks) > own; tasks.wait(count)) {
    if (this_task.pool && this_task.pool == array.pool)
      fail(
          "other tasks are using this array: declare it in the task's data, or mark it download() "
          "for a callback");
  }
}

/// The host's copy, up to date.
inline std::byte* open_on_host(array_state& array, bool writing) {
  const bool prepared = is_prepared(array, writing);
  if (!prepared) wait_for_other_tasks(array, writing);
  const std::scoped_lock lock(array.mutex);
  if (prepared) return array.host();
  const interval whole{0, array.size};
  if (!writing) array.throw_if_spoiled(whole);
  array.bring_to_host(whole);
  if (writing) {
    array.mark_written(whole, nullptr);
    array.mend(whole);
  }
  return array.host();
}

}  // namespace wharf::pool_detail
