#pragma once

#include <cstddef>
#include <span>
#include <type_traits>

#include <wharf/device/array_use.hpp>
#include <wharf/device/detail/host_access.hpp>

namespace wharf {

/// An array that moves to wherever a task needs it. Copies of the handle share the elements, and a
/// task keeps them alive. The tasks of one pool at a time may use it.
template <class T>
class device_array : public pool_detail::array_handle {
  static_assert(std::is_trivially_copyable_v<T> && !std::is_const_v<T> && alignof(T) <= 128,
                "the elements travel as bytes, and are aligned to at most 128");

 public:
  /// All zeros. Results stay on their device until something else needs them.
  explicit device_array(std::size_t count)
      : array_handle(pool_detail::storage::owned, count, sizeof(T)) {}

  /// Uses the caller's memory, which must outlive the tasks and belong to no other array. The
  /// caller may use it directly whenever no unfinished task does, so every result is downloaded.
  static device_array borrow(std::span<T> elements) { return device_array(elements); }

  /// Waits for the tasks that write the array, and fetches what the host lacks. The span is good
  /// until another such task is submitted. In a host body it is good for the part declared.
  std::span<const T> read() const { return open(false); }

  /// Like `read`, but waits for readers too, and makes the devices' copies out of date. The span is
  /// good until any task that uses the array is submitted.
  std::span<T> write() const { return open(true); }

 private:
  explicit device_array(std::span<T> elements)
      : array_handle(pool_detail::storage::borrowed, elements.size(), sizeof(T), elements.data()) {}

  std::span<T> open(bool writing) const {
    return {reinterpret_cast<T*>(pool_detail::open_on_host(*state(), writing)), size()};
  }
};

/// An array of which each OpenCL device has its own, all zeros at first. It never moves and is
/// never evicted: a kernel sees what the kernels before it on that device left there.
template <class T>
class per_device_array : public pool_detail::array_handle {
 public:
  explicit per_device_array(std::size_t count)
      : array_handle(pool_detail::storage::per_device, count, sizeof(T)) {}
};

}  // namespace wharf
