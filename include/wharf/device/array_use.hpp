#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include <wharf/core/error.hpp>
#include <wharf/device/detail/array_state.hpp>

namespace wharf {

namespace pool_detail {

/// The untyped base of `device_array` and `per_device_array`.
class array_handle {
 public:
  array_handle(const array_handle&) = default;  // There is no move, so no handle is ever empty.
  array_handle& operator=(const array_handle&) = default;
  ~array_handle() = default;

  std::size_t size() const { return state_->size / state_->element_size; }
  const std::shared_ptr<array_state>& state() const { return state_; }

 protected:
  array_handle(storage kind, std::size_t count, std::size_t element_size, void* borrowed = nullptr)
      : state_(std::make_shared<array_state>(kind, count, element_size, borrowed)) {}

 private:
  std::shared_ptr<array_state> state_;
};

}  // namespace pool_detail

template <class T>
class device_array;

/// How a task uses an array. `in`, `out` and `inout` make one, and each member function returns a
/// changed copy. A kernel always gets a pointer to the array's first element.
struct array_use {
  array_use(const pool_detail::array_handle& handle, bool is_read, bool is_written)
      : array(handle.state()), part{0, array->size}, reads(is_read), writes(is_written) {}

  /// The task touches only these elements.
  [[nodiscard]] array_use slice(std::size_t first, std::size_t count) const {
    array_use changed = *this;
    changed.select(first, count);
    changed.elements_per_item = 0;
    return changed;
  }

  /// Each work-item touches only its own `count` elements, from `count` times its global id.
  [[nodiscard]] array_use partial(std::size_t count = 1) const {
    if (count == 0) fail("partial() needs at least one element for each work-item");
    array_use changed = *this;
    changed.elements_per_item = count;
    return changed;
  }

  /// The result goes to the host as part of the task, instead of when the host asks for it.
  [[nodiscard]] array_use download() const {
    if (!writes) fail("download() is for an array that the task writes: use out or inout");
    array_use changed = *this;
    changed.eager = true;
    return changed;
  }

  /// Like `download`, for results of varying size. The elements form `used.size()` equal slots, the
  /// task writes how many of each it has filled to `used`, and the rest are left unspecified.
  template <std::same_as<std::uint32_t> Count>
  [[nodiscard]] array_use counted_by(const device_array<Count>& used) const {
    array_use changed = download();
    changed.counts = used.state();
    return changed;
  }

  /// A device that shares the host's memory works on it in place. Any other gets a copy.
  [[nodiscard]] array_use zero_copy() const {
    array_use changed = *this;
    changed.in_place = true;
    return changed;
  }

  /// Whether the result is on the host when the task ends.
  bool reaches_host() const {
    return writes && (eager || in_place || array->kind == pool_detail::storage::borrowed);
  }

  void select(std::size_t first, std::size_t count) {
    const std::size_t size = array->size / array->element_size;
    if (first > size || count > size - first)
      fail("{} elements from index {} do not fit in an array of {}", count, first, size);
    part = {first * array->element_size, (first + count) * array->element_size};
  }

  std::shared_ptr<pool_detail::array_state> array;
  std::shared_ptr<pool_detail::array_state> counts;
  pool_detail::interval part;
  std::size_t elements_per_item = 0;
  bool reads;
  bool writes;
  bool eager = false;
  bool in_place = false;
};

inline array_use in(const pool_detail::array_handle& array) { return {array, true, false}; }
/// The task must write every element: the old values do not travel.
inline array_use out(const pool_detail::array_handle& array) { return {array, false, true}; }
inline array_use inout(const pool_detail::array_handle& array) { return {array, true, true}; }

}  // namespace wharf
