#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include <wharf/parcel/detail/conversation.hpp>

namespace wharf {

/// Makes an endpoint of `Datagrams`, which has an endpoint's members but may lose, repeat and
/// reorder its messages: by fragmentation, selective retransmission and a window of 64 datagrams
/// for each peer. It has no congestion control beyond that window.
template <EndpointPolicy Datagrams>
class reliable {
  using header = detail::datagram_header;

 public:
  template <class... Args>
    requires std::constructible_from<Datagrams, Args...>
  explicit reliable(Args&&... args)
      : below_(std::forward<Args>(args)...),
        payload_(detail::max_message(below_) - sizeof(header)),
        peers_(static_cast<std::size_t>(below_.size())) {}

  rank_id rank() const { return below_.rank(); }
  rank_id size() const { return below_.size(); }
  std::size_t max_message() const { return payload_ * (detail::datagram_window / 4); }
  bool needs_own_thread() { return detail::needs_own_thread(below_); }
  const auto& report() const
    requires requires(const Datagrams& below) { below.report(); }
  {
    return below_.report();
  }

  void count(port_counters& counters) {
    detail::count(below_, counters);
    counters.retransmissions += retransmissions_;
    counters.rejected += rejected_;
  }

  bool try_send(rank_id rank, const_bytes head, const_bytes body) {
    peer& to = enlist(rank);
    if (to.lost) return true;
    if (to.out.room() * payload_ < head.size() + body.size()) return false;
    while (!head.empty() || !body.empty()) {
      std::vector<std::byte>& data = to.out.add(head.size() + body.size() <= payload_).data;
      for (const_bytes* const part : {&head, &body}) {
        const const_bytes taken = part->first(std::min(part->size(), payload_ - data.size()));
        data.insert(data.end(), taken.begin(), taken.end());
        *part = part->subspan(taken.size());
      }
    }
    send_due(to);
    return true;
  }

  /// It stops waiting for a peer that has not answered for over a second: no exchange can tell a
  /// busy peer from lost receipts. The data is still sent again at later polls.
  bool sending() {
    bool waits = false;
    for (peer* const each : busy_) {
      if (each->lost) continue;
      if (each->in.owes_receipt()) send_receipt(*each);
      waits = waits || each->in.owes_receipt() || (!each->out.empty() && !each->out.unanswered());
    }
    return below_.sending() || waits;
  }

  std::optional<message_view> poll() {
    for (std::uint32_t left = 4 * detail::datagram_window; left > 0; --left) {
      if (last_)
        if (const const_bytes whole = last_->in.release(); !whole.empty())
          return message_view{last_->rank, whole};
      if (last_ && last_->in.receipt_is_due()) send_receipt(*last_);
      last_ = nullptr;
      const std::optional<message_view> arrived = detail::poll(below_, current_);
      if (!arrived) break;
      if (arrived->data.empty()) {
        enlist(arrived->source).lost = true;
        return arrived;
      }
      if (const const_bytes whole = take(*arrived); !whole.empty()) {
        if (++streak_ % detail::datagram_window == 0) tend();
        return message_view{arrived->source, whole};
      }
    }
    tend();
    return std::nullopt;
  }

 private:
  struct peer {
    rank_id rank = 0;
    detail::send_window out{};
    detail::receive_window in{};
    bool listed = false;
    bool lost = false;
  };

  peer& enlist(rank_id rank) {
    auto& state = peers_[static_cast<std::size_t>(rank)];
    if (!state) state = std::make_unique<peer>(peer{rank});
    if (!std::exchange(state->listed, true)) busy_.push_back(state.get());
    return *state;
  }

  const_bytes take(const message_view& arrived) {
    const const_bytes data = arrived.data.subspan(std::min(arrived.data.size(), sizeof(header)));
    const header said = arrived.data.size() < sizeof(header)
                            ? header{0, 0, 0, header::role::fragment}
                            : from_bytes<header>(arrived.data);
    if (said.what > header::role::last_fragment ||
        (said.what == header::role::receipt) != data.empty()) {
      ++rejected_;
      return {};
    }
    peer& from = *(last_ = &enlist(arrived.source));
    from.out.acknowledge(said);
    return data.empty() ? data : from.in.accept(said, data);
  }

  bool transmit(peer& to, header own, const_bytes data) {
    to.in.write_receipt(own);
    if (!detail::try_send(below_, to.rank, detail::bytes_of(own), data)) return false;
    to.in.note_receipt_sent();
    return true;
  }

  void send_receipt(peer& to) { transmit(to, {}, {}); }

  void send_due(peer& to) {
    retransmissions_ += to.out.send_due([&](const detail::send_window::fragment& next) {
      const auto role = next.last ? header::role::last_fragment : header::role::fragment;
      return transmit(to, {next.number, 0, 0, role}, next.data);
    });
  }

  void tend() {
    std::erase_if(busy_, [&](peer* each) {
      if (!each->lost) send_due(*each);
      if (!each->lost && each->in.receipt_is_due()) send_receipt(*each);
      each->listed = !each->lost && (!each->out.empty() || each->in.owes_receipt());
      return !each->listed;
    });
  }

  Datagrams below_;
  std::size_t payload_;
  std::vector<std::unique_ptr<peer>> peers_;
  std::vector<peer*> busy_;  // Those with something to send or to be acknowledged.
  peer* last_ = nullptr;     // The source of the last datagram.
  std::vector<std::byte> current_;
  unsigned streak_ = 0;
  std::uint64_t retransmissions_ = 0;
  std::uint64_t rejected_ = 0;
};

}  // namespace wharf
