#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include <wharf/core/handle.hpp>
#include <wharf/parcel/detail/backoff.hpp>
#include <wharf/parcel/detail/biased_mutex.hpp>
#include <wharf/parcel/detail/call_table.hpp>
#include <wharf/parcel/detail/handler_table.hpp>
#include <wharf/parcel/detail/inbox.hpp>
#include <wharf/parcel/detail/packet.hpp>
#include <wharf/parcel/errors.hpp>

namespace wharf::detail {

struct wait_manner {
  bool runs_handlers = true;
  /// Only the port's own progress can end the wait, so it need not wake up to look.
  bool only_parcels = false;
};

/// A port without its types: it locks, waits and runs what arrives.
///
/// One mutex guards the endpoint and all state, and is never held while users' code runs. The
/// thread that is running an arrival is the *driver*; until it is done, others may send but not
/// poll.
class engine final : public progress_source {
 public:
  using guard = biased_mutex::guard;

  engine(basic_port& owner, link& endpoint, const port_options& options)
      : port(owner),
        link_(endpoint),
        options_(options),
        out_(endpoint, options, counters_),
        in_(endpoint, out_, options, counters_),
        bell_(endpoint.bell ? *endpoint.bell : own_bell_) {
    if (options.parcel_limit < longest_message)
      fail("the parcel limit must be at least {} bytes", longest_message);
    if (options.progress_thread && endpoint.needs_own_thread)
      fail("a progress thread needs MPI to be started with MPI_THREAD_MULTIPLE");
  }

  /// Sends a parcel that fits in a message. `reply` is given for a call.
  [[gnu::always_inline]] void send(rank_id target, parcel next, future_core* reply = nullptr) {
    guard lock(mutex_);
    lock.vote();
    lane* const to = out_.find(target);
    if (!to || !to->fits(next)) [[unlikely]]
      return start_message(lock, target, next, reply);
    if (reply) next.ticket = calls_.next_ticket();
    to->append(next);
    if (reply) calls_.add(target, reply);
  }

  void send(rank_id target, parcel next, packet& body, future_core* reply = nullptr);
  /// In a catch block: answers a call with the exception, or keeps it if `request` is a post.
  void report_failure(rank_id caller, const parcel& request);
  void flush();

  bool progress();
  void wait();
  void rest();
  void wake() { bell_.ring(); }
  /// Unless it is inline here too, g++ makes the vtable, and most of the port, in every file.
  inline void wait_for(const future_core& state, port_clock::time_point deadline) override;
  /// Makes progress until `done()`, which is asked without the lock, or until the deadline.
  template <class Done>
  bool wait_until(Done done, port_clock::time_point deadline = never, wait_manner how = {});
  /// Throws the oldest error that had no call to go back to.
  void throw_deferred();

  void start();
  void close() noexcept;

  /// Runs `action` with the lock.
  template <class Action>
  auto locked(Action action) {
    const guard lock(mutex_);
    return action();
  }

  /// Runs `action(handlers)` while no other thread is in a handler.
  template <class Action>
  void between_handlers(Action action) {
    guard lock(mutex_);
    while (driver_ && driver_ != this_thread()) lock.without([] { std::this_thread::yield(); });
    action(handlers_);
  }

  /// The rank whose parcel this thread is running.
  rank_id source() const { return source_; }
  bool in_handler() {
    return locked([&] { return driver_ == this_thread(); });
  }
  port_counters counters();
  /// Null once the port has closed.
  std::weak_ptr<engine* const> lifetime() const { return lifetime_; }

  basic_port& port;

 private:
  friend class collectives;

  bool may_use_endpoint() const { return !link_.needs_own_thread || home_ == this_thread(); }

  void start_message(guard& lock, rank_id target, parcel next, future_core* reply);
  void send_bulk(rank_id target, parcel next, packet& body, future_core* reply);
  lane* admit(guard& lock, rank_id target, parcel& next, future_core* reply);
  void await_room(guard& lock, lane& to);
  void check_size(std::uint64_t size) const;
  void announce(const lane& to);

  bool step(bool may_run);
  std::uint64_t run(const arrival& next);
  void run(lane& from, const parcel& next);
  void run_handler(const parcel& next);
  void complete_call(const parcel& answer);
  void refuse(const bulk_head& head);
  void fail_calls(lane& from, const std::exception_ptr& cause);
  void defer_error();
  static std::exception_ptr closed() {
    return std::make_exception_ptr(error("the port was closed before the reply came"));
  }

  backoff::span polling_time() const { return backoff::span(link_.bell ? 200 : 2000); }
  backoff::span sleeping_time(const backoff& pace, backoff::span if_rung);
  template <class Done>
  bool sleep(backoff& pace, Done& done, port_clock::time_point deadline, wait_manner how);
  void serve();

  link& link_;
  port_options options_;
  biased_mutex mutex_;
  port_counters counters_;
  outbox out_;
  inbox in_;
  call_table calls_;
  std::deque<std::exception_ptr> errors_;
  std::exception_ptr breakdown_;  // What ended the progress thread.
  std::function<void(rank_id, const parcel&)> on_collective_parcel_;
  std::optional<rank_id> first_departed_;

  const void* driver_ = nullptr;
  const void* home_ = this_thread();  // The last thread in `progress` or a collective.
  std::uint64_t serves_ = 0;          // Steps that could run handlers.
  std::uint64_t unserved_since_ = ~std::uint64_t{0};
  unsigned sleepers_ = 0;
  bool turned_away_ = false;  // A thread wanted to poll while there was a driver.

  // The driver's own.
  handler_finder handlers_;
  rank_id source_ = 0;
  bool last_of_message_ = false;

  doorbell own_bell_;
  doorbell& bell_;
  backoff pace_;  // Of `progress` and `wait`.
  std::shared_ptr<engine* const> lifetime_ = std::make_shared<engine* const>(this);
  bool closing_ = false;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace wharf::detail

#include <wharf/parcel/detail/engine_run.ipp>
#include <wharf/parcel/detail/engine_send.ipp>
#include <wharf/parcel/detail/engine_wait.ipp>
