#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include <wharf/parcel/detail/future_state.hpp>
#include <wharf/parcel/detail/wire.hpp>
#include <wharf/parcel/endpoint.hpp>

namespace wharf::detail {

/// The calls that await a reply, by ticket.
class call_table {
 public:
  /// The ticket that the next `add` will use.
  std::uint64_t next_ticket() {
    if (free_ == slots_.size()) slots_.push_back({nullptr, 0, free_ + 1});
    return free_;
  }

  void add(rank_id peer, future_core* reply) noexcept {
    slot& place = slots_[free_];
    place.reply = reply;
    place.peer = peer;
    reply->awaits_reply = true;
    free_ = place.next_free;
  }

  future_core* take(rank_id peer, std::uint64_t ticket) {
    if (ticket >= slots_.size() || !slots_[ticket].reply || slots_[ticket].peer != peer)
      reject("answers no call");
    slots_[ticket].next_free = std::exchange(free_, ticket);
    return std::exchange(slots_[ticket].reply, nullptr);
  }

  std::vector<future_core*> take_all(rank_id peer) {
    std::vector<future_core*> replies;
    for (std::uint64_t ticket = 0; ticket < slots_.size(); ++ticket)
      if (slots_[ticket].reply && slots_[ticket].peer == peer)
        replies.push_back(take(peer, ticket));
    return replies;
  }

 private:
  struct slot {
    future_core* reply;
    rank_id peer;
    std::uint64_t next_free;
  };

  std::vector<slot> slots_;
  std::uint64_t free_ = 0;
};

}  // namespace wharf::detail
