#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <memory>
#include <mutex>
#include <vector>

#include <wharf/core/error.hpp>
#include <wharf/core/handle.hpp>
#include <wharf/device/detail/history.hpp>
#include <wharf/device/detail/intervals.hpp>

namespace wharf::pool_detail {

/// An array's buffer in the memory of one device.
class device_copy {
 public:
  explicit device_copy(const void* owner) : memory(owner) {}
  device_copy(const device_copy&) = delete;
  device_copy& operator=(const device_copy&) = delete;
  virtual ~device_copy() = default;

  /// Copies `part` to the same place in `host`, and waits. Any thread may call it.
  virtual void fetch(interval part, std::byte* host) = 0;

  const void* const memory;
  interval_set current;
};

enum class storage : std::uint8_t { owned, borrowed, per_device };

/// Where the current value of each byte of an array is: on the host, on devices, or both.
class array_state {
 public:
  array_state(storage how, std::size_t count, std::size_t bytes_each, void* borrowed = nullptr)
      : kind(how),
        element_size(bytes_each),
        size(count * bytes_each),
        host_(static_cast<std::byte*>(borrowed)) {
    if (count > PTRDIFF_MAX / bytes_each) fail("an array cannot have {} elements", count);
  }

  const storage kind;
  const std::size_t element_size;
  const std::size_t size;

  /// The pool whose unfinished tasks use the array. Its lock guards the next three.
  std::atomic<const void*> pool = nullptr;
  std::atomic<std::uint32_t> users = 0;
  std::atomic<std::uint32_t> writers = 0;
  history uses;

  /// A callback has told of the end of a task, which may still count among the users.
  std::atomic<bool> told_of_end = false;

  /// Guards the functions below, and each copy's `current`.
  std::mutex mutex;

  /// The host's memory is allocated on first use.
  std::byte* host() {
    if (host_ || size == 0) return host_;
    const std::size_t alignment = size >= 4096 ? 4096 : 128;  // What drivers want for zero-copy.
    std::size_t room = size + alignment;
    void* start = std::calloc(room, 1);
    if (!start) fail("no host memory for an array of {} bytes", size);
    allocation_.reset(start);
    return host_ = static_cast<std::byte*>(std::align(alignment, size, start, room));
  }

  bool is_still_zero(interval part) const {
    return host_ == nullptr && stale_.first_held(part).empty();
  }

  void bring_to_host(interval part) {
    for (const auto& copy : copies_) save(*copy, part);
  }

  void mark_downloaded(interval part) { stale_.remove(part); }

  /// `writer` is null for the host.
  void mark_written(interval part, device_copy* writer) {
    for (const auto& copy : copies_)
      if (copy.get() != writer) copy->current.remove(part);
    if (!writer) return stale_.remove(part);
    writer->current.add(part);
    stale_.add(part);
  }

  /// Makes the host the only source of the bytes that it has.
  void distrust_copies() {
    for (interval held; !(held = stale_.first_gap({held.end, size})).empty();)
      for (const auto& copy : copies_) copy->current.remove(held);
  }

  device_copy* copy_in(const void* memory) const {
    for (const auto& copy : copies_)
      if (copy->memory == memory) return copy.get();
    return nullptr;
  }

  void add_copy(std::unique_ptr<device_copy> copy) { copies_.push_back(std::move(copy)); }

  void evict(device_copy& copy) {
    save(copy, {0, size});
    std::erase_if(copies_, [&](const auto& held) { return held.get() == &copy; });
  }

  /// The bytes that must move for `part` to be current in `memory`, which is null for the host.
  std::size_t bytes_to_move(interval part, const void* memory) const {
    const std::size_t downloads = stale_.bytes_held(part);
    if (!memory) return downloads;
    const device_copy* copy = copy_in(memory);
    const std::size_t uploads = part.size() - (copy ? copy->current.bytes_held(part) : 0);
    return uploads + std::min(uploads, downloads);
  }

  /// Records that the task which was to write `part` has failed.
  void spoil(interval part, const std::exception_ptr& cause) {
    if (spoiled_.empty()) cause_ = cause;
    spoiled_.add(part);
  }
  void mend(interval part) { spoiled_.remove(part); }
  void throw_if_spoiled(interval part) const {
    if (!spoiled_.first_held(part).empty()) std::rethrow_exception(cause_);
  }

 private:
  /// Fetches what `copy` has of `part` and the host lacks.
  void save(device_copy& copy, interval part) {
    for (interval lacking; !(lacking = stale_.first_held(part)).empty();) {
      const interval held = copy.current.first_held(lacking);
      if (!held.empty()) copy.fetch(held, host());
      stale_.remove(held);
      part.begin = held.end;
    }
  }

  static void release(void* memory) { std::free(memory); }

  detail::unique_handle<void, release> allocation_;
  std::byte* host_;
  interval_set stale_;  // What the host lacks.
  std::vector<std::unique_ptr<device_copy>> copies_;
  interval_set spoiled_;
  std::exception_ptr cause_;
};

}  // namespace wharf::pool_detail
