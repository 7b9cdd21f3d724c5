#pragma once

#include <chrono>
#include <coroutine>
#include <exception>
#include <memory>
#include <thread>
#include <type_traits>
#include <utility>

#include <wharf/parcel/detail/future_state.hpp>
#include <wharf/parcel/detail/value_kinds.hpp>
#include <wharf/parcel/errors.hpp>

namespace wharf {

template <class T>
class future;

namespace detail {

template <class T>
struct coroutine_promise;

/// The T of a T or of a future of T.
template <class T>
struct eventual {
  using type = T;
};
template <class T>
struct eventual<future<T>> {
  using type = T;
};

inline bool wait_for(const future_core& state, port_clock::time_point deadline) {
  while (!state.ready()) {
    if (progress_source* const source = state.source.load(std::memory_order_relaxed))
      source->wait_for(state, deadline);
    else
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    if (deadline != never && port_clock::now() >= deadline) return state.ready();
  }
  return true;
}

}  // namespace detail

/// The result of a call, or its error. Waiting makes progress on the port, so a handler cannot
/// wait, but it can use `then` or `co_await`. A coroutine may return a future, and starts at once.
/// Dropping a future does not cancel its call. It may outlive the port.
template <class T>
class future {
 public:
  using promise_type = detail::coroutine_promise<T>;

  future() = default;
  /// Takes the consumer's side of `state`.
  explicit future(detail::future_state<T>* state) : state_(state) {}

  /// False once `get`, `then` or `co_await` has taken the result.
  bool valid() const { return state_ != nullptr; }
  /// Makes no progress.
  bool ready() const { return state().ready(); }

  void wait() const { detail::wait_for(state(), detail::never); }
  /// Returns whether the future is ready.
  bool wait_for(std::chrono::duration<double> limit) const {
    return detail::wait_for(state(), detail::deadline_after(limit));
  }

  T get() {
    wait();
    const auto done = std::move(state_);
    if (done->error) std::rethrow_exception(done->error);
    if constexpr (!std::is_void_v<T>) return std::move(*done->value);
  }

  /// Throws `timeout_error` after `limit`, and can then be waited for again.
  T get(std::chrono::duration<double> limit) {
    if (!wait_for(limit))
      throw timeout_error(fmt::format("a call was not answered within {:g} s", limit.count()));
    return get();
  }

  /// Gives a future of `next(value)`, or of what that is a future of. An error skips `next`. It
  /// runs where handlers do, or here if the value is ready.
  template <class Next>
  auto then(Next next) {
    state();
    if constexpr (std::is_void_v<T>)
      return chain<std::invoke_result_t<Next&>>(std::move(*this), std::move(next));
    else
      return chain<std::invoke_result_t<Next&, T>>(std::move(*this), std::move(next));
  }

  bool await_ready() const { return ready(); }
  T await_resume() { return get(); }
  template <class Promise>
  bool await_suspend(std::coroutine_handle<Promise> waiting) {
    if constexpr (detail::is_a<Promise, detail::coroutine_promise>)
      waiting.promise().state->source = state().source.load();
    return state().await(waiting);
  }

 private:
  struct abandon {
    void operator()(detail::future_state<T>* state) const { state->abandon(); }
  };

  detail::future_state<T>& state() const {
    if (!state_) fail("this future has no result to wait for");
    return *state_;
  }

  template <class Result, class Next>
  static future<typename detail::eventual<Result>::type> chain(future first, Next next) {
    constexpr bool nested = detail::is_a<Result, wharf::future>;
    if constexpr (std::is_void_v<T>) {
      co_await first;
      if constexpr (nested)
        co_return co_await next();
      else
        co_return next();
    } else {
      T value = co_await first;
      if constexpr (nested)
        co_return co_await next(std::move(value));
      else
        co_return next(std::move(value));
    }
  }

  std::unique_ptr<detail::future_state<T>, abandon> state_;
};

/// Makes a future whose result comes from the program, such as a handler's answer for later. Set it
/// once, from any thread. Destroying it unset fails the future.
template <class T>
class promise {
 public:
  /// Waiting for the future makes progress on `port`, which must last until the result is set.
  explicit promise(detail::progress_source& port) : state_(new detail::future_state<T>) {
    state_->source.store(&port, std::memory_order_relaxed);
    future_ = future<T>(state_.get());
  }

  /// Gives the future, once.
  future<T> get_future() { return std::move(future_); }

  template <class... Value>
  void set_value(Value&&... value) {
    unset().value.emplace(std::forward<Value>(value)...);
    state_.release()->publish();
  }

  void set_exception(std::exception_ptr cause) {
    unset().error = std::move(cause);
    state_.release()->publish();
  }

 private:
  struct give_up {
    void operator()(detail::future_state<T>* state) const {
      state->publish(std::make_exception_ptr(error("a promise was dropped without a result")));
    }
  };

  detail::future_state<T>& unset() const {
    if (!state_) fail("this promise already has its result");
    return *state_;
  }

  future<T> future_;
  std::unique_ptr<detail::future_state<T>, give_up> state_;
};

template <class T = void, class... Value>
future<T> make_ready_future(Value&&... value) {
  auto state = std::make_unique<detail::future_state<T>>();
  state->value.emplace(std::forward<Value>(value)...);
  state->publish();
  return future<T>(state.release());
}

namespace detail {

template <class T>
struct coroutine_result {
  void return_value(T value) { state->value.emplace(std::move(value)); }
  future_state<T>* state = nullptr;
};

template <>
struct coroutine_result<void> {
  void return_void() {}
  future_state<void>* state = nullptr;
};

template <class T>
struct coroutine_promise : coroutine_result<T> {
  coroutine_promise() { this->state = new future_state<T>; }
  coroutine_promise(const coroutine_promise&) = delete;
  coroutine_promise& operator=(const coroutine_promise&) = delete;
  ~coroutine_promise() { this->state->publish(); }  // By now the coroutine's locals are gone.

  future<T> get_return_object() { return future<T>(this->state); }
  std::suspend_never initial_suspend() noexcept { return {}; }
  std::suspend_never final_suspend() noexcept { return {}; }
  void unhandled_exception() { this->state->error = std::current_exception(); }
};

}  // namespace detail

}  // namespace wharf
