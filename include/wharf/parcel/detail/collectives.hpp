#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <wharf/parcel/detail/engine.hpp>

namespace wharf::detail {

/// Collectives on bytes, along binomial trees. Each ends an epoch: what a fast rank sends after one
/// does not run inside a slow rank's call of it.
class collectives {
 public:
  using blob = std::vector<std::byte>;

  explicit collectives(engine& port) : port_(port), rank_(port.link_.rank), size_(port.link_.size) {
    port.on_collective_parcel_ = [this](rank_id source, const parcel& next) { take(source, next); };
  }

  void broadcast(blob& data, rank_id root) {
    check_rank(root, size_);
    run([&] { spread(data, root); });
  }

  /// Gives all ranks what `finish` makes, on rank 0, of their values in rank order.
  blob gather(const blob& mine, const std::function<blob(std::vector<blob>)>& finish) {
    blob data = to_bytes(mine);
    run([&] {
      fence();
      reduce(data,
             [](blob& sum, const blob& more) { sum.insert(sum.end(), more.begin(), more.end()); });
      if (rank_ == 0) data = finished(data, finish);
      spread(data, 0);
    });
    const bool failed = data.back() != std::byte{};
    data.pop_back();
    if (failed) throw remote_error(0, from_bytes<std::string>(data));
    return data;
  }

  /// A barrier that tells whether any rank's flag is set.
  bool any(bool flag) {
    blob data = to_bytes(flag);
    run([&] {
      fence();
      reduce(data, [](blob& sum, const blob& more) { sum[0] |= from_bytes<std::byte>(more); });
      spread(data, 0);
    });
    return from_bytes<bool>(data);
  }

  /// Every parcel sent before a round has run by its end. So if no rank has sent one between the
  /// starts of two rounds, none is left.
  void quiesce() {
    for (std::optional<std::uint64_t> before;;) {
      const std::uint64_t sent = port_.counters().parcels_sent;
      if (!any(std::exchange(before, sent) != sent)) return;
    }
  }

  /// Makes sure that the endpoint would notice the loss of `peer`.
  void watch(rank_id peer) {
    port_.locked([&] {
      if (lane& to = port_.out_[peer]; !to.used && peer != rank_) port_.out_.send_header(to);
    });
  }

  void require_alive(rank_id peer) {
    watch(peer);
    if (port_.locked([&] { return port_.out_[peer].departed; })) throw peer_lost(peer);
  }

  void require_all_alive() {
    if (!watches_all_.exchange(true))
      for (rank_id peer = 0; peer < size_; ++peer) watch(peer);
    if (const auto lost = port_.locked([&] { return port_.first_departed_; }))
      throw peer_lost(*lost);
  }

 private:
  struct shares {
    blob partial;
    std::deque<blob> whole;
  };

  /// With the lock.
  void take(rank_id source, const parcel& next) {
    if (next.kind == parcel_kind::fenced) {
      if (unfenced_.erase(source) == 0) reject("answers no fence");
    } else if (next.kind == parcel_kind::abort) {
      if (next.id >= static_cast<std::uint64_t>(size_)) reject("names no rank");
      if (!missing_) missing_ = static_cast<rank_id>(next.id);
    } else {
      auto& [partial, whole] = shares_[source];
      partial.insert(partial.end(), next.body.begin(), next.body.end());
      if (next.id != 0) whole.push_back(std::exchange(partial, {}));
    }
  }

  void run(const std::function<void()>& steps) {
    port_.locked([&] {
      if (port_.driver_ == this_thread()) fail("a handler cannot wait on its port");
      if (port_.in_.in_collective) fail("two threads are in collectives of one port");
      port_.in_.in_collective = true;
      port_.home_ = this_thread();
    });
    const on_exit leave([&] {
      port_.locked([&] {
        port_.out_.next_epoch();
        port_.in_.in_collective = false;
      });
      port_.wake();
    });
    steps();
    // No peer may depend on further calls here.
    port_.flush();
    port_.wait_until([&] { return port_.locked([&] { return !port_.link_.sending(); }); });
  }

  /// Waits for `done()`, which runs with the lock and depends on `peer`. If that has left, every
  /// rank is told, as most are waiting for others.
  template <class Done>
  void await(rank_id peer, Done done) {
    watch(peer);
    std::optional<rank_id> lost;
    bool known = false;
    port_.wait_until(
        [&] {
          return port_.locked([&] {
            if (done()) return true;
            known = missing_.has_value();
            if (!known && port_.out_[peer].departed) missing_ = peer;
            lost = missing_;
            return lost.has_value();
          });
        },
        never, {.only_parcels = true});
    if (!lost) return;
    for (rank_id other = 0; other < size_ && !known; ++other)
      if (other != rank_) port_.send(other, {parcel_kind::abort, static_cast<unsigned>(*lost)});
    port_.flush();
    throw peer_lost(*lost);
  }

  /// Returns once every parcel that this rank has sent has run.
  void fence() {
    std::vector<rank_id> peers;
    port_.locked([&] {
      for (lane* const to : port_.out_.known())
        if (std::exchange(to->fenced, to->parcels) != to->parcels) peers.push_back(to->peer);
      unfenced_.insert(peers.begin(), peers.end());
    });
    for (const rank_id peer : peers) port_.send(peer, {parcel_kind::fence});
    for (const rank_id peer : peers) await(peer, [&] { return !unfenced_.contains(peer); });
  }

  void give(rank_id peer, const_bytes data) {
    for (bool last = false; !last;) {
      const const_bytes part = data.first(std::min(data.size(), port_.out_.capacity() - 8));
      data = data.subspan(part.size());
      last = data.empty();
      port_.send(peer, {parcel_kind::share, last ? 1U : 0U, 0, part});
    }
  }

  blob collect(rank_id peer) {
    blob data;
    await(peer, [&] {
      auto& whole = shares_[peer].whole;
      if (whole.empty()) return false;
      data = std::move(whole.front());
      whole.pop_front();
      return true;
    });
    return data;
  }

  /// The children of a place in the tree, nearest first. Each heads the run of places after it.
  std::vector<rank_id> children(rank_id place) const {
    std::vector<rank_id> all;
    for (rank_id step = 1; (place & step) == 0 && step < size_ - place; step *= 2)
      all.push_back(place + step);
    return all;
  }

  void reduce(blob& data, void (*merge)(blob&, const blob&)) {
    for (const rank_id child : children(rank_)) merge(data, collect(child));
    if (rank_ > 0) give(rank_ & (rank_ - 1), data);
  }

  void spread(blob& data, rank_id root) {
    const rank_id place = (rank_ - root + size_) % size_;
    if (place > 0) data = collect(((place & (place - 1)) + root) % size_);
    std::vector<rank_id> peers = children(place);
    std::ranges::reverse(peers);
    for (rank_id& peer : peers) give(peer = (peer + root) % size_, data);
    port_.flush();
    for (const rank_id peer : peers) {
      lane& to = *port_.locked([&] { return &port_.out_[peer]; });
      const std::uint64_t end = port_.locked([&] { return port_.out_.seal(to); });
      port_.wait_until(
          [&] { return port_.locked([&] { return to.entered - to.queue.size() >= end; }); });
    }
  }

  /// The last byte tells whether the rest is the result or the text of an exception.
  blob finished(const_bytes all, const std::function<blob(std::vector<blob>)>& finish) const {
    blob result;
    bool failed = false;
    try {
      std::vector<blob> values(static_cast<std::size_t>(size_));
      input_archive in(all);
      for (blob& value : values) in(value);
      result = finish(std::move(values));
    } catch (...) {
      result = to_bytes(current_error_text());
      failed = true;
    }
    output_archive{result}(failed);
    return result;
  }

  engine& port_;
  rank_id rank_;
  rank_id size_;
  std::atomic<bool> watches_all_ = false;

  // Under the engine's lock.
  std::map<rank_id, shares> shares_;
  std::set<rank_id> unfenced_;
  std::optional<rank_id> missing_;
};

}  // namespace wharf::detail
