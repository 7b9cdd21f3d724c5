#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>

#include <wharf/core/error.hpp>
#include <wharf/device/task.hpp>

namespace wharf::pool_detail {

inline void validate_counts(const task& work, const array_use& use) {
  const std::size_t slots = use.counts->size / sizeof(std::uint32_t);
  const std::size_t elements = use.part.size() / use.array->element_size;
  if (slots == 0 || elements % slots != 0)
    fail("counted_by: {} elements do not form {} equal slots", elements, slots);
  if (work.where == placement::split) fail("a split task cannot use counted_by");
  for (const array_use& other : work.data)
    if (other.array == use.counts && other.writes && !other.counts &&
        other.part.size() == use.counts->size)
      return;
  fail("counted_by: the task must write all the counts, with out or inout");
}

inline void validate_use(const task& work, const array_use& use) {
  if (use.array->kind == storage::per_device) {
    if (work.host) fail("a task with a host body cannot use a per_device_array");
    if (use.eager || use.in_place) fail("a per_device_array has no copy on the host");
    return;
  }
  if (use.elements_per_item > 0 && !work.kernel)
    fail("partial() follows a kernel's range: use slice() for a host task");
  if (use.writes && work.where == placement::broadcast)
    fail("a broadcast cannot write to the host: it may write only a per_device_array");
  if (use.writes && work.where == placement::split && use.elements_per_item == 0)
    fail("a split task must mark each array that it writes partial()");
  if (use.counts) validate_counts(work, use);
  if (!use.in_place && (!use.writes || work.where != placement::split)) return;
  for (const array_use& other : work.data) {
    if (other.array != use.array) continue;
    if (other.in_place != use.in_place) fail("a task uses one array with and without zero_copy()");
    if (work.where == placement::split && use.writes &&
        other.elements_per_item != use.elements_per_item)
      fail("the pieces of a split task would read what the others write");
  }
}

/// Throws if no pool could run the task.
inline void validate(const task& work) {
  if (!work.host && !work.kernel) fail("a task needs a body");
  if (std::isnan(work.cost)) fail("a task's cost must be a number");
  if (work.kernel && work.kernel->arrays > work.data.size())
    fail("the task's data has lost arrays that {} needs", work.kernel->name);
  if (work.where != placement::one_device && work.device)
    fail("a broadcast or split task cannot name a device");
  if (work.where == placement::split && (!work.kernel || work.kernel->layers == 0))
    fail("only a task of one kernel, with work-items and a local size, can be split");
  for (const array_use& use : work.data) validate_use(work, use);
}

}  // namespace wharf::pool_detail
