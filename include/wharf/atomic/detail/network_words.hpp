#pragma once

#include <chrono>
#include <cstdint>
#include <exception>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <thread>
#include <utility>
#include <vector>

#include <wharf/atomic/detail/directory.hpp>
#include <wharf/parcel/atomic_window.hpp>
#include <wharf/parcel/basic_port.hpp>

namespace wharf::detail {

/// Turns the operations of an endpoint's window into futures. While any is under way, a parcel to
/// this very rank polls the window and sends itself again. So whatever makes progress on the port
/// completes them, on a thread that may use the endpoint, and `quiesce` waits for them.
class network_words {
 public:
  /// What a peer needs in order to use this rank's window.
  struct card {
    remote_region region;
    std::uint64_t token = 0;
  };

  static atomic_support support(basic_port& port) {
    return port.with_link([](link& endpoint) { return endpoint.atomics(); });
  }

  /// All ranks together, straight after a barrier.
  network_words(basic_port& port, std::size_t size)
      : port_(port),
        in_hardware_(support(port) == atomic_support::hardware),
        window_(port.with_link([&](link& endpoint) { return endpoint.open_window(size); })) {
    add_handlers<&answer, &pump>();
  }
  network_words(const network_words&) = delete;
  network_words& operator=(const network_words&) = delete;
  ~network_words() {
    listing_.close();
    port_.with_link([&](link&) { window_.reset(); });
  }

  std::byte* memory() const { return window_->memory(); }
  card own_card() const { return {window_->region(), listing_.token()}; }
  void meet(std::vector<card> peers) { peers_ = std::move(peers); }
  std::uint64_t completed() const { return completed_; }

  future<std::uint64_t> start(rank_id peer, std::uint64_t offset, atomic_op op,
                              std::uint64_t operand = 0, std::uint64_t expected = 0) {
    pending next{{0, peer, card_of(peer).region, offset, op, operand, expected},
                 port_.make_promise<std::uint64_t>()};
    future<std::uint64_t> result = next.result.get_future();
    std::unique_lock lock(mutex_);
    submitted_.push_back(std::move(next));
    const bool was_idle = !std::exchange(pumping_, true);
    const bool nudges = needs_nudge(peer);
    lock.unlock();
    if (nudges) (void)port_.call<on_demand<&answer>{}>(peer, card_of(peer).token), port_.flush();
    if (was_idle) port_.post<on_demand<&pump>{}>(port_.rank(), listing_.token());
    return result;
  }

 private:
  using visit = directory<network_words>::visit;

  struct pending {
    atomic_request request;
    promise<std::uint64_t> result;
    bool started = false;
  };

  const card& card_of(rank_id peer) const { return peers_[static_cast<std::size_t>(peer)]; }

  /// Software performs an operation only while its target polls, which a port stops doing 2 ms
  /// after its last parcel. With the lock.
  bool needs_nudge(rank_id peer) {
    if (in_hardware_ || peer == port_.rank()) return false;
    const port_clock::time_point now = port_clock::now();
    port_clock::time_point& last = nudged_[peer];
    return now - last > std::chrono::milliseconds(1) && (last = now, true);
  }

  static void pump(std::uint64_t token) {
    if (const visit self(token); self && self->advance())
      self->port_.post<on_demand<&pump>{}>(self->port_.rank(), token);
  }

  /// Returns whether there is more to do.
  bool advance() {
    std::unique_lock lock(mutex_);
    for (pending& next : std::exchange(submitted_, {})) {
      next.request.tag = ++last_tag_;
      pending_.emplace(last_tag_, std::move(next));
    }
    lock.unlock();

    std::vector<atomic_completion> ended;
    try {
      port_.with_link([&](link&) {
        for (auto& [tag, each] : pending_) {
          each.started = each.started || window_->try_start(each.request);
          if (!each.started) break;
        }
        window_->poll(ended);
      });
    } catch (const error&) {
      give_up(std::current_exception());
    }
    for (const atomic_completion& each : ended) finish(each);
    if (ended.empty())
      idle();
    else
      idle_polls_ = 0;

    lock.lock();
    return pumping_ = !pending_.empty() || !submitted_.empty();
  }

  void finish(const atomic_completion& end) {
    auto done = pending_.extract(end.tag);
    if (!done) return;
    ++completed_;
    const rank_id peer = done.mapped().request.peer;
    if (end.fault.empty()) return done.mapped().result.set_value(end.value);
    done.mapped().result.set_exception(std::make_exception_ptr(rank_error(
        peer, fmt::format("a network atomic on rank {} has failed: {}", peer, end.fault))));
  }

  /// Most networks never report a dead peer, or one that has closed its window, but a call does.
  void idle() {
    constexpr unsigned spins = 8;
    if (++idle_polls_ < spins) return;
    const port_clock::time_point now = port_clock::now();
    if (idle_polls_ == spins) last_news_ = now;
    if (now - last_news_ < std::chrono::milliseconds(50)) return std::this_thread::yield();
    std::set<rank_id> silent;
    for (const auto& [tag, each] : pending_) silent.insert(each.request.peer);
    for (const rank_id peer : silent)
      if (asked_.insert(peer).second)
        await_answer(port_.call<on_demand<&answer>{}>(peer, card_of(peer).token), listing_.token(),
                     peer);
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }

  static void answer(std::uint64_t token) { *visit(token); }

  static future<void> await_answer(future<void> reply, std::uint64_t token, rank_id peer) {
    std::exception_ptr cause;
    try {
      co_await reply;
    } catch (const error&) {
      cause = std::current_exception();
    }
    const visit self(token);
    self->asked_.erase(peer);
    if (cause) self->give_up(cause, peer);
  }

  /// Fails the operations on one peer, or on all.
  void give_up(const std::exception_ptr& cause, std::optional<rank_id> peer = {}) {
    for (auto place = pending_.begin(); place != pending_.end();)
      if (const auto each = place++; !peer || each->second.request.peer == peer)
        pending_.extract(each).mapped().result.set_exception(cause);
  }

  basic_port& port_;
  bool in_hardware_;
  std::unique_ptr<atomic_window> window_;
  std::vector<card> peers_;
  std::atomic<std::uint64_t> completed_ = 0;

  std::mutex mutex_;
  std::vector<pending> submitted_;
  std::map<rank_id, port_clock::time_point> nudged_;
  bool pumping_ = false;

  // Only handlers use these.
  std::map<std::uint64_t, pending> pending_;
  std::uint64_t last_tag_ = 0;
  std::set<rank_id> asked_;
  unsigned idle_polls_ = 0;
  port_clock::time_point last_news_;

  directory<network_words>::listing listing_{*this};
};

}  // namespace wharf::detail
