#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <wharf/parcel/detail/handlers.hpp>
#include <wharf/parcel/detail/value_collectives.hpp>
#include <wharf/parcel/future.hpp>
#include <wharf/parcel/port_options.hpp>

namespace wharf {

namespace detail {
class network_words;
}

/// The part of a parcelport that does not depend on its endpoint: take one by reference to accept
/// any port. Any thread may use it, but only one at a time the collectives, `wait` and `rest`.
///
/// Handlers run one at a time: on the progress thread if there is one, and otherwise on a thread
/// that is waiting in the port. Parcels from one rank to another run in the order sent.
class basic_port {
  struct unbind {
    const void* type;
    void operator()(basic_port* port) const {
      port->engine_.between_handlers([&](detail::handler_finder& all) { all.unbind(type); });
    }
  };

 public:
  using binding = std::unique_ptr<basic_port, unbind>;

  basic_port(const basic_port&) = delete;
  basic_port& operator=(const basic_port&) = delete;

  rank_id rank() const { return link_->rank; }
  rank_id size() const { return link_->size; }

  /// Has `target`, which may be this rank, run `Handler`: a function, or a member function of a
  /// bound object, whose first parameter may be a `basic_port&`. A lone parcel leaves at once, and
  /// the rest of a burst when a message is full or at the next progress. Outside handlers it waits
  /// while too much is queued for `target`, and until a large span has left.
  template <auto Handler, class... Args>
  void post(rank_id target, const Args&... args) {
    using handler = detail::handler<Handler>;
    handler::send(engine_, target, handler::id, nullptr, handler::parameters, args...);
  }

  /// Like `post`, with a future of the handler's result, its exception or the loss of `target`.
  template <auto Handler, class... Args>
  [[nodiscard]] future<typename detail::handler<Handler>::reply> call(rank_id target,
                                                                      const Args&... args) {
    using handler = detail::handler<Handler>;
    auto* const state = new detail::reply_state<typename handler::reply>;
    state->source.store(&engine_, std::memory_order_relaxed);
    future<typename handler::reply> result(state);
    try {
      handler::send(engine_, target, handler::id, state, handler::parameters, args...);
    } catch (...) {
      if (!state->awaits_reply) state->publish();
      throw;
    }
    return result;
  }

  template <class T = void>
  promise<T> make_promise() {
    return promise<T>(engine_);
  }

  /// Makes `object` the receiver of parcels for member functions of its class, for as long as the
  /// result lives. Bind on every rank, then pass a barrier, before posting to it.
  template <class Object>
  [[nodiscard]] binding bind(Object& object) {
    const void* const type = &detail::type_key<Object>;
    engine_.between_handlers([&](detail::handler_finder& all) { all.bind(type, &object); });
    return binding(this, {type});
  }

  /// In a handler, the rank that sent its parcel.
  rank_id source() const { return engine_.source(); }
  /// Whether this thread is running a handler or continuation of this port, and so cannot wait.
  bool in_handler() const { return engine_.in_handler(); }

  /// Sends what is queued and runs the handlers of what has arrived. Returns whether there was
  /// either. The exceptions of posted handlers come out of this and the collectives, one a call.
  bool progress() { return engine_.progress(); }

  /// Sends what is queued, as far as credit allows. It runs no handler.
  void flush() { engine_.flush(); }

  /// Makes progress until `done()`. Returns false if `limit` passes first.
  template <class Done>
  bool wait_until(Done done, std::chrono::duration<double> limit = std::chrono::years::max()) {
    return engine_.wait_until(std::move(done), detail::deadline_after(limit));
  }

  /// Pauses until `progress` may have something to do or `wake` is called, and at most 0.1 s. Soon
  /// after a parcel it only yields. An endpoint that has no bell is polled every millisecond.
  void wait() { engine_.wait(); }

  /// Like `wait`, but sleeps at once and polls every 5 ms, or 0.5 ms amid a transfer: for when
  /// other threads have work for this core, and will call `wake`.
  void rest() { engine_.rest(); }

  void wake() { engine_.wake(); }

  /// Throw `peer_lost` if that rank, or any, is known to have closed its port or died. Watching a
  /// rank may take a connection to it.
  void require_alive(rank_id peer) const { collectives_.require_alive(peer); }
  void require_all_alive() const { collectives_.require_all_alive(); }

  port_counters counters() const { return engine_.counters(); }

  /// Collective. Gives every rank the `value` of `root`, which may be of any size.
  template <class T>
  void broadcast(T& value, rank_id root = 0) {
    detail::broadcast_value(collectives_, value, root);
    collectives_.throw_deferred();
  }

  /// Collective, and a barrier. Folds the ranks' values with `combine`, from left to right in rank
  /// order, and gives all the result.
  template <class T, class Combine>
  T all_reduce(const T& value, Combine combine) {
    T sum = detail::reduce_values(collectives_, value, combine);
    collectives_.throw_deferred();
    return sum;
  }

  /// Collective, and a barrier. Gives all the ranks' values, in rank order.
  template <class T>
  std::vector<T> all_gather(const T& value) {
    std::vector<T> values = detail::gather_values(collectives_, value);
    collectives_.throw_deferred();
    return values;
  }

  /// Collective. On return, every parcel that any rank sent before its call has run.
  void barrier() {
    collectives_.any(false);
    collectives_.throw_deferred();
  }

  /// Collective. On return, so has every parcel that those caused, replies included.
  void quiesce() {
    collectives_.quiesce();
    collectives_.throw_deferred();
  }

 protected:
  basic_port(std::unique_ptr<detail::link> link, const port_options& options)
      : link_(std::move(link)), engine_(*this, *link_, options), collectives_(engine_) {
    engine_.start();
  }

  ~basic_port() {
    engine_.close();
    link_.reset();  // First, since it may still be writing to the engine's buffers.
  }

  template <class Action>
  auto with_link(Action action) {
    return engine_.locked([&] { return action(*link_); });
  }

 private:
  friend detail::network_words;

  std::unique_ptr<detail::link> link_;
  mutable detail::engine engine_;
  mutable detail::collectives collectives_;
};

/// Collective, and a barrier. Gives all the text of the lowest rank that has any: how ranks agree
/// on a fault that only some of them saw.
inline std::string first_nonempty(basic_port& port, const std::string& text) {
  return port.all_reduce(text, [](const std::string& first, const std::string& next) {
    return first.empty() ? next : first;
  });
}

/// Lets this program run `Handler` although it never sends to it. Mention it anywhere.
template <auto Handler>
void register_handler() {
  [[maybe_unused]] const volatile std::uint64_t id = detail::handler<Handler>::id;
}

}  // namespace wharf
