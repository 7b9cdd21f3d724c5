#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include <wharf/parcel/detail/lane.hpp>
#include <wharf/parcel/detail/link.hpp>
#include <wharf/parcel/port_options.hpp>

namespace wharf::detail {

/// The bytes of a parcel that is too long for one message, and what keeps them.
struct bulk_body {
  std::vector<const_bytes> pieces;
  std::size_t size = 0;
  std::shared_ptr<const void> owner;
};

/// The sending half of a port: coalescing, credit and rendezvous. It never waits or locks.
class outbox {
 public:
  outbox(link& endpoint, const port_options& options, port_counters& counters)
      : link_(endpoint),
        counters_(counters),
        lanes_(static_cast<std::size_t>(endpoint.size)),
        window_(charge(std::clamp(64 * mib / lanes_.size(), 256 * kib, mib))),
        limit_(options.send_limit > 0 ? options.send_limit
                                      : std::clamp(256 * mib / lanes_.size(), 256 * kib, 8 * mib)) {
  }

  /// Null unless `peer` is a rank that has been dealt with.
  lane* find(rank_id peer) const {
    const auto place = static_cast<std::size_t>(peer);
    return place < lanes_.size() ? lanes_[place].get() : nullptr;
  }

  lane& operator[](rank_id peer) {
    lane* const known = find(peer);
    return known ? *known : add_lane(peer);
  }

  const std::vector<lane*>& known() const { return known_; }
  std::size_t capacity() const { return link_.max_message - sizeof(message_header); }
  std::uint32_t window() const { return window_; }
  bool idle() const { return active_.empty(); }
  bool all_delivered() const {
    return std::ranges::all_of(known_,
                               [](lane* to) { return to->drained() && to->offers.empty(); });
  }
  std::size_t bytes_offered() const { return offered_; }
  bool has_room(const lane& to) const {
    return to.gone || (to.queued < limit_ && !to.peer_congested);
  }

  /// Whether a parcel now is likelier to be alone than the start of a burst.
  bool is_quiet(const lane& to) const {
    return to.drained() && ((!to.bursty && to.last_flush != flushes_) ||
                            port_clock::now() - to.last_send > std::chrono::microseconds(100));
  }

  /// Sends a parcel by itself if nothing is ahead of it, and returns whether it did.
  bool send_alone(lane& to, const parcel& next) {
    if (!to.drained() || next.wire_size() > lone_.size()) return false;
    next.write(lone_.data());
    if (!transmit(to, message_kind::parcels, epoch_, {lone_.data(), next.wire_size()}))
      return false;
    if (is_users(next.kind)) ++to.parcels;
    return true;
  }

  void note_lone_send(lane& to) const {
    to.bursty = false;
    to.last_flush = flushes_;
    to.last_send = port_clock::now();
  }

  /// Queues a parcel that fits in a message.
  void add(lane& to, const parcel& next) {
    if (to.fits(next)) return to.append(next);
    seal(to);
    if (spare_.empty()) spare_.emplace_back(capacity());
    to.open = std::move(spare_.back());
    spare_.pop_back();
    to.cursor = to.open.data();
    to.limit = to.cursor + to.open.size();
    to.first_size = next.wire_size();
    to.append(next);
    activate(to);
  }

  /// Queues a parcel that does not, to be read by the peer if `may_offer` and it can.
  void add(lane& to, const parcel& next, const bulk_body& body, bool may_offer) {
    seal(to);
    ++to.parcels;
    std::vector<std::byte> head =
        to_bytes(bulk_head{static_cast<std::uint64_t>(next.kind), next.id, next.ticket, body.size});
    if (!may_offer || !link_.can_read(to.peer) ||
        (body.pieces.size() + 2) * region_entry > capacity()) {
      return stream(to, std::move(head), body);
    }
    offer made{{}, body.size};
    try {
      describe(to.peer, body, head, made);
    } catch (...) {
      withdraw(made);
      throw;
    }
    offered_ += body.size;
    to.offers.push_back(std::move(made));
    resize(to, to.queued + body.size);
    push(to, message_kind::offer, std::move(head));
  }

  /// Queues bytes of a collective, unless `may_send` and they can leave at once. They must last
  /// until `to.has_sent` all that has entered.
  void add_share(lane& to, const_bytes data, bool may_send) {
    if (to.gone || data.empty()) return;
    seal(to);
    if (may_send && to.drained() && data.size() <= capacity() &&
        transmit(to, message_kind::share, epoch_, data))
      return;
    push(to, {message_kind::share, epoch_, data});
  }

  void close_offer(lane& to) {
    if (to.offers.empty()) reject("answers no offer");
    withdraw(to.offers.front());
    for (const remote_region& region : to.offers.front().regions)
      counters_.bytes_sent += region.size;
    offered_ -= to.offers.front().size;
    resize(to, to.queued - to.offers.front().size);
    to.offers.pop_front();
  }

  /// Sends the queued messages that credit and the endpoint allow, but not the open one.
  void send_queue(lane& to) {
    while (!to.queue.empty()) {
      outgoing& next = to.queue.front();
      const const_bytes part = next.data.first(std::min(next.data.size(), capacity()));
      if (!transmit(to, next.kind, next.epoch, part)) return;
      next.data = next.data.subspan(part.size());
      if (!next.data.empty()) continue;
      resize(to, to.queued - next.footprint);
      recycle(std::move(next.block));
      to.queue.pop_front();
    }
  }

  void flush(lane& to) {
    send_queue(to);
    if (to.cursor && to.queue.empty() &&
        transmit(to, message_kind::parcels, epoch_, to.open_bytes())) {
      to.bursty = to.open_bytes().size() > to.first_size;
      if (to.bursty) to.last_send = port_clock::now();
      to.cursor = to.limit = nullptr;
      recycle(std::move(to.open));
    }
    if (to.header_due) transmit(to, message_kind::credit, epoch_, {});
  }

  /// Returns whether anything left.
  bool flush() {
    ++flushes_;
    return !active_.empty() && flush_active();
  }

  std::uint32_t epoch() const { return epoch_; }
  void next_epoch() {
    for (lane* const to : active_) seal(*to);
    epoch_ = (epoch_ + 1) & epoch_mask;
  }

  /// Takes the credit from a peer's message.
  static void hear(lane& from, const message_header& header) {
    from.repaid = header.consumed;
    from.peer_congested = header.congested != 0;
  }

  /// Gives credit back for a peer's message.
  void consume(lane& from, std::uint32_t cost) {
    from.consumed += cost;
    if (from.consumed - from.reported >= window_ / 4) send_header(from);
  }

  void send_header(lane& to) {
    if (to.gone) return;
    to.header_due = true;
    activate(to);
  }

  /// Forgets all that was to go to a peer, for good.
  void drop(lane& to) {
    for (const offer& each : to.offers) {
      withdraw(each);
      offered_ -= each.size;
    }
    to.offers.clear();
    to.queue.clear();
    to.cursor = to.limit = nullptr;
    to.header_due = false;
    to.gone = true;
    resize(to, 0);
  }

 private:
  static constexpr std::size_t region_entry = 1 + sizeof(remote_region);  // In an offer.

  [[gnu::noinline]] bool flush_active() {
    const std::uint64_t before = counters_.messages_sent;
    for (std::size_t place = 0; place < active_.size();) {
      lane& to = *active_[place];
      flush(to);
      to.active = !to.drained() || to.header_due;
      if (to.active) {
        ++place;
      } else {
        active_[place] = active_.back();
        active_.pop_back();
      }
    }
    return counters_.messages_sent != before;
  }

  [[gnu::noinline]] lane& add_lane(rank_id peer) {
    check_rank(peer, link_.size);
    auto& made = lanes_[static_cast<std::size_t>(peer)] = std::make_unique<lane>();
    made->peer = peer;
    known_.push_back(made.get());
    return *made;
  }

  /// Closes the open message.
  void seal(lane& to) {
    if (!to.cursor) return;
    const const_bytes data = to.open_bytes();
    to.cursor = to.limit = nullptr;
    to.bursty = true;
    push(to, {message_kind::parcels, epoch_, data, to.open.size(), std::move(to.open)});
  }

  /// The head takes the leading short pieces, and the odd end of the first long one, if it can.
  void stream(lane& to, std::vector<std::byte> head, const bulk_body& body) {
    std::vector<const_bytes> pieces = body.pieces;
    for (const_bytes& piece : pieces) {
      const std::size_t odd = piece.size() % capacity();
      if (head.size() + odd > capacity() || head.size() + odd - sizeof(bulk_head) == body.size)
        break;
      head.insert(head.end(), piece.data(), piece.data() + odd);
      piece = piece.subspan(odd);
      if (!piece.empty()) break;
    }
    push(to, message_kind::stream, std::move(head));
    for (const const_bytes piece : pieces)
      if (!piece.empty())
        push(to, {message_kind::slice, epoch_, piece, piece.size(), {}, body.owner});
  }

  /// Short pieces, such as the arguments around a span, go in the offer itself while it has room.
  void describe(rank_id peer, const bulk_body& body, std::vector<std::byte>& head, offer& made) {
    std::size_t room = capacity() - (body.pieces.size() + 2) * region_entry;
    output_archive out(head);
    for (const const_bytes piece : body.pieces) {
      if (piece.size() <= std::min(room, 4 * kib)) {
        out(false, piece);
        room -= piece.size();
      } else {
        out(true, made.regions.emplace_back(link_.expose(peer, piece, body.owner)));
      }
    }
  }

  void withdraw(const offer& made) {
    for (const remote_region& region : made.regions) link_.withdraw(region);
  }

  bool transmit(lane& to, message_kind kind, std::uint32_t epoch, const_bytes body) {
    const bool charged = kind != message_kind::credit;
    if (charged && to.charged - to.repaid >= window_) return false;
    const bool congested = overfull_ > 0;
    const message_header header{to.consumed, epoch & epoch_mask, congested ? 1U : 0U,
                                static_cast<std::uint32_t>(kind) & 7U};
    if (!link_.try_send(to.peer, bytes_of(header), body)) {
      ++counters_.retries;
      return false;
    }
    if (charged) to.charged += charge(body.size());
    to.reported = to.consumed;
    to.header_due = false;
    to.told_congested = congested;
    to.used = true;
    ++counters_.messages_sent;
    counters_.bytes_sent += sizeof header + body.size();
    return true;
  }

  void push(lane& to, message_kind kind, std::vector<std::byte> block) {
    const const_bytes data = block;
    push(to, {kind, epoch_, data, data.size(), std::move(block)});
  }

  void push(lane& to, outgoing next) {
    resize(to, to.queued + next.footprint);
    to.queue.push_back(std::move(next));
    ++to.entered;
    activate(to);
  }

  /// Handlers cannot wait, so they can fill a queue far past its limit. Peers are then told to hold
  /// back their new work, but not that of their own handlers, which could deadlock.
  void resize(lane& to, std::size_t queued) {
    const bool was_over = to.queued / 2 > limit_;
    const bool is_over = queued / 2 > limit_;
    to.queued = queued;
    counters_.peak_queued = std::max<std::uint64_t>(counters_.peak_queued, queued);
    if (is_over && !was_over) ++overfull_;
    if (was_over && !is_over && --overfull_ == 0)
      for (lane* const each : known_)
        if (each->told_congested) send_header(*each);
  }

  void activate(lane& to) {
    if (!std::exchange(to.active, true)) active_.push_back(&to);
  }

  void recycle(std::vector<std::byte>&& block) {
    if (block.size() == capacity() && spare_.size() < 256) spare_.push_back(std::move(block));
  }

  link& link_;
  port_counters& counters_;
  std::vector<std::unique_ptr<lane>> lanes_;
  std::uint32_t window_;  // The credit that each peer starts with.
  std::size_t limit_;
  std::vector<lane*> known_;
  std::vector<lane*> active_;
  std::vector<std::vector<std::byte>> spare_;
  // Not an array, into which g++ would copy with `rep movs`, at several times the cost.
  std::vector<std::byte> lone_ = std::vector<std::byte>(256);
  std::size_t offered_ = 0;
  std::size_t overfull_ = 0;
  std::uint64_t flushes_ = 1;
  std::uint32_t epoch_ = 0;
};

}  // namespace wharf::detail
