#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <optional>
#include <set>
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

  rank_id rank() const { return rank_; }
  rank_id size() const { return size_; }

  /// For a vector or string of plain items.
  template <class Items>
  void broadcast(Items& items, rank_id root) {
    broadcast(std::as_bytes(std::span(items)), resizer_of(items), root);
  }

  /// Gives all ranks what `finish` makes, on rank 0, of their bytes joined in rank order. Where a
  /// rank has `held` bytes, `finish` must `fetch` them.
  blob reduce(blob data, const std::function<blob(const_bytes)>& finish, const_bytes held = {}) {
    run([&] {
      fence();
      gather(data, size_);
      if (rank_ == 0)
        data = finish(data);
      else
        give(parent(rank_), data);
      if (rank_ > 0 && !held.empty()) {
        collect(0, resizer_of(data));  // Its turn.
        give(0, held);
      }
      spread(data, resizer_of(data), 0, size_);
    });
    return data;
  }

  /// Rank 0's own items are left as they are.
  template <class Items>
  void fetch(Items& items, rank_id source) {
    if (source == 0) return;
    give(source, {});
    collect(source, resizer_of(items));
  }

  /// Gives all ranks their bytes joined in rank order. The heads of the tree's two halves swap
  /// theirs, which takes a hop less than going through rank 0.
  blob join(blob data) {
    run([&] {
      fence();
      const rank_id half = largest_step(size_);
      const rank_id end = rank_ < half ? half : size_;
      gather(data, end);
      if (rank_ != 0 && rank_ != half) {
        give(parent(rank_), data);
        return spread(data, resizer_of(data), 0, end);
      }
      if (rank_ > 0) {
        data = swap_with_lower_half(data);
      } else if (size_ > 1) {
        give(half, data);
        collect(half, resizer_of(data), data.size());
      }
      hand_down(data, 0, end);
    });
    return data;
  }

  /// A barrier that tells whether any rank's flag is set.
  bool any(bool flag) { return !join(blob(flag ? 1 : 0)).empty(); }

  /// Every parcel sent before a round has run by its end. So if no rank has sent one between the
  /// starts of two rounds, none is left.
  void quiesce() {
    for (std::optional<std::uint64_t> before;;) {
      const std::uint64_t sent = port_.counters().parcels_sent;
      if (!any(std::exchange(before, sent) != sent)) return;
    }
  }

  /// Throws the oldest error that had no call to go back to, if there was one when the last
  /// collective ended. A progress thread may since have run what was sent after it.
  void throw_deferred() {
    if (has_error_) port_.throw_deferred();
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
  static constexpr std::size_t longest_opening = 8 * kib;

  /// Makes room for that many bytes, keeping the first ones, and gives all the room there is.
  using resizer = std::function<bytes(std::size_t)>;

  template <class Items>
  static resizer resizer_of(Items& items) {
    return [&items](std::size_t size) {
      constexpr std::size_t each = sizeof(typename Items::value_type);
      const std::size_t count = (size + each - 1) / each;
      prepare_to_grow(items, count);
      items.resize(count);
      return std::as_writable_bytes(std::span(items));
    };
  }

  void broadcast(const_bytes data, const resizer& resize, rank_id root) {
    check_rank(root, size_);
    run([&] { spread(data, resize, root, size_); });
  }

  /// With the lock.
  void take(rank_id source, const parcel& next) {
    if (next.kind == parcel_kind::fenced) {
      if (unfenced_.erase(source) == 0) reject("answers no fence");
    } else {
      if (next.id >= static_cast<std::uint64_t>(size_)) reject("names no rank");
      if (!missing_) missing_ = static_cast<rank_id>(next.id);
    }
  }

  template <class Steps>
  void run(Steps steps) {
    {
      engine::guard lock(port_.mutex_);
      lock.vote();
      if (port_.driver_ == this_thread()) fail("a handler cannot wait on its port");
      if (port_.in_.in_collective) fail("two threads are in collectives of one port");
      port_.in_.in_collective = true;
      port_.home_ = this_thread();
    }
    const on_exit leave([&] {
      port_.locked([&] {
        port_.out_.next_epoch();
        port_.in_.in_collective = false;
        has_error_ = !port_.errors_.empty() || port_.breakdown_ != nullptr;
        if (port_.in_.waiting() || !port_.out_.idle()) port_.wake();
      });
    });
    // What a failed one left unread would be taken for the values of the next.
    if (failure_) std::rethrow_exception(failure_);
    try {
      steps();
    } catch (...) {
      failure_ = std::current_exception();
      throw;
    }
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
            if (!known && has_left(peer)) missing_ = peer;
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

  /// With the lock. Whether nothing more from `peer` can run in this collective.
  bool has_left(rank_id peer) {
    return port_.out_[peer].departed ||
           (port_.driver_ == nullptr && port_.in_.has_left_early(peer));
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

  /// Returns once the bytes have left, as all but the first go from where they lie.
  void give(rank_id peer, const_bytes data) {
    const std::uint64_t length = data.size();
    const const_bytes first = data.first(std::min(data.size(), longest_opening));
    opening_.resize(sizeof length + first.size());
    copy_bytes(first, copy_bytes(bytes_of(length), opening_.data()));
    lane& to = *port_.locked([&] { return &port_.out_[peer]; });
    try {
      const std::uint64_t end = port_.locked([&] {
        for (const const_bytes part : {const_bytes(opening_), data.subspan(first.size())})
          port_.out_.add_share(to, part, port_.may_use_endpoint());
        port_.announce(to);
        return to.entered;
      });
      port_.wait_until([&] { return port_.locked([&] { return to.has_sent(end); }); });
    } catch (...) {
      port_.locked([&] { port_.out_.drop(to); });  // The bytes are about to go.
      throw;
    }
  }

  void read(rank_id peer, bytes into) {
    share_stream* stream = nullptr;
    const bool was_here = port_.locked([&] {
      stream = &port_.in_.shares(peer);
      stream->expect(into);
      return stream->satisfied();
    });
    if (was_here) return;
    const on_exit withdraw([&] { port_.locked([&] { stream->expect({}); }); });
    await(peer, [&] { return stream->satisfied(); });
  }

  /// Puts the next value that `peer` gives after the first `have` bytes, and returns them all. Past
  /// the parcel limit, its length is trusted with memory only in proportion to what has come.
  bytes collect(rank_id peer, const resizer& resize, std::size_t have = 0) {
    std::uint64_t left = 0;
    read(peer, std::as_writable_bytes(std::span(&left, 1)));
    if (left > PTRDIFF_MAX) reject("is truncated");
    for (;;) {
      const std::size_t step = std::min(left, std::max(have, port_.options_.parcel_limit));
      const bytes all = resize(have + step);
      read(peer, all.subspan(have, step));
      have += step;
      left -= step;
      if (left > 0) continue;
      if (all.size() != have) reject("is truncated");
      return all;
    }
  }

  // In a tree of the places below `end`, the children of a place lie at each power of two below its
  // `reach`. Each heads the run of places after it.
  static rank_id parent(rank_id place) { return place & (place - 1); }
  static rank_id reach(rank_id place, rank_id end) {
    return place == 0 ? end : std::min(place & -place, end - place);
  }
  static rank_id largest_step(rank_id below) {
    return static_cast<rank_id>(std::bit_floor(static_cast<unsigned>(below - 1)));
  }
  rank_id place_under(rank_id root) const { return (rank_ - root + size_) % size_; }

  void gather(blob& data, rank_id end) {
    for (rank_id step = 1; step < reach(rank_, end); step *= 2)
      collect(rank_ + step, resizer_of(data), data.size());
  }

  /// Long values take turns, so that each finds its place waiting.
  blob swap_with_lower_half(const_bytes upper) {
    const bool is_long = upper.size() > longest_opening;
    if (!is_long) give(0, upper);
    blob all;
    collect(0, [&](std::size_t size) {
      prepare_to_grow(all, size + upper.size());
      return resizer_of(all)(size);
    });
    if (is_long) give(0, upper);
    all.insert(all.end(), upper.begin(), upper.end());
    return all;
  }

  void hand_down(const_bytes data, rank_id root, rank_id end) {
    for (rank_id step = largest_step(reach(place_under(root), end)); step > 0; step /= 2)
      give((rank_ + step) % size_, data);
  }

  void spread(const_bytes data, const resizer& resize, rank_id root, rank_id end) {
    if (rank_ != root) data = collect((parent(place_under(root)) + root) % size_, resize);
    hand_down(data, root, end);
  }

  engine& port_;
  rank_id rank_;
  rank_id size_;
  std::atomic<bool> watches_all_ = false;
  blob opening_;  // A value's length and first bytes, on their way.
  std::exception_ptr failure_;
  bool has_error_ = false;

  // Under the engine's lock.
  std::set<rank_id> unfenced_;
  std::optional<rank_id> missing_;
};

}  // namespace wharf::detail
