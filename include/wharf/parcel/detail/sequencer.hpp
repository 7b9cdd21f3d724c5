#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include <wharf/parcel/endpoint.hpp>

namespace wharf::detail {

/// Numbers messages, and restores their order where a transport matches them in order but may
/// complete them out of it.
class sequencer {
 public:
  /// Numbers wrap at `mask + 1`, a power of two.
  sequencer(rank_id size, std::uint32_t mask)
      : peers_(static_cast<std::size_t>(size)), mask_(mask) {}

  std::uint32_t number_for(rank_id peer) const {
    return peers_[static_cast<std::size_t>(peer)].sent;
  }
  void note_sent(rank_id peer) { advance(peers_[static_cast<std::size_t>(peer)].sent); }

  /// Returns whether the message is the next from its source. If not, `release` gives it later.
  bool accept(message_view arrived, std::uint32_t number) {
    std::uint32_t& expected = peers_[static_cast<std::size_t>(arrived.source)].expected;
    if (number != expected) {
      early_.try_emplace({arrived.source, number}, arrived.data.begin(), arrived.data.end());
      return false;
    }
    advance(expected);
    last_ = arrived.source;
    return true;
  }

  /// Call it before looking for new messages.
  std::optional<message_view> release() {
    if (early_.empty()) return std::nullopt;
    std::uint32_t& expected = peers_[static_cast<std::size_t>(last_)].expected;
    auto found = early_.extract({last_, expected});
    if (!found) return std::nullopt;
    advance(expected);
    current_ = std::move(found.mapped());
    return message_view{last_, current_};
  }

 private:
  struct numbers {
    std::uint32_t sent = 0;
    std::uint32_t expected = 0;
  };

  void advance(std::uint32_t& number) const { number = (number + 1) & mask_; }

  std::vector<numbers> peers_;
  std::uint32_t mask_;
  std::map<std::pair<rank_id, std::uint32_t>, std::vector<std::byte>> early_;
  std::vector<std::byte> current_;
  rank_id last_ = 0;
};

}  // namespace wharf::detail
