#pragma once

#include <atomic>
#include <coroutine>
#include <cstdint>
#include <exception>
#include <optional>
#include <type_traits>
#include <variant>
#include <vector>

#include <wharf/core/bytes.hpp>
#include <wharf/parcel/detail/clock.hpp>

namespace wharf::detail {

class future_core;

/// What a thread must keep running while it waits for a future.
class progress_source {
 public:
  /// Returns once `state` is ready or has another source, or at the deadline.
  virtual void wait_for(const future_core& state, port_clock::time_point deadline) = 0;

 protected:
  ~progress_source() = default;
};

/// Continues a coroutine. Past some depth it is left to an outer call, so that a long chain of
/// futures cannot overflow the stack.
inline void resume(std::coroutine_handle<> next) noexcept {
  constexpr int deepest = 64;
  static thread_local int depth = 0;
  static thread_local std::vector<std::coroutine_handle<>> postponed;
  if (depth == deepest) return postponed.push_back(next);
  ++depth;
  next.resume();
  while (depth == deepest && !postponed.empty()) {
    next = postponed.back();
    postponed.pop_back();
    next.resume();
  }
  --depth;
}

/// What one producer and one consumer share. The later to let go deletes it.
class future_core {
 public:
  future_core() = default;
  future_core(const future_core&) = delete;
  future_core& operator=(const future_core&) = delete;
  virtual ~future_core() = default;

  bool ready() const { return stage_.load(std::memory_order_acquire) == stage::ready; }

  /// The producer lets go, having set the value or `error`.
  void publish() noexcept {
    const stage before = stage_.exchange(stage::ready, std::memory_order_acq_rel);
    if (before == stage::awaited) resume(next_);
    if (before == stage::abandoned) delete this;
  }

  void publish(std::exception_ptr cause) noexcept {
    error = std::move(cause);
    publish();
  }

  /// The consumer lets go.
  void abandon() noexcept {
    if (ready() || stage_.exchange(stage::abandoned, std::memory_order_acq_rel) == stage::ready)
      delete this;
  }

  /// Has `publish` resume `next`. Returns false if it is too late for that.
  bool await(std::coroutine_handle<> next) {
    next_ = next;
    stage expected = stage::pending;
    return stage_.compare_exchange_strong(expected, stage::awaited, std::memory_order_acq_rel);
  }

  /// Sets the value of a call from the bytes of its reply.
  virtual void decode(const_bytes /*reply*/) {}

  std::exception_ptr error;
  std::atomic<progress_source*> source = nullptr;
  bool awaits_reply = false;  ///< A port has taken the producer's side.

 private:
  enum class stage : std::uint8_t { pending, awaited, abandoned, ready };

  std::atomic<stage> stage_ = stage::pending;
  std::coroutine_handle<> next_;
};

template <class T>
class future_state : public future_core {
 public:
  std::optional<std::conditional_t<std::is_void_v<T>, std::monostate, T>> value;
};

}  // namespace wharf::detail
