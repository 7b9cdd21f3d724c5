#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <vector>

#include <wharf/parcel/detail/clock.hpp>
#include <wharf/parcel/detail/wire.hpp>
#include <wharf/parcel/endpoint.hpp>

namespace wharf::detail {

/// A message that waits for its turn, or the bytes of as many slices as they make.
struct outgoing {
  message_kind kind = message_kind::parcels;
  std::uint32_t epoch = 0;
  const_bytes data{};
  std::size_t footprint = 0;            ///< What it counts toward the send limit.
  std::vector<std::byte> block{};       ///< Holds `data`,
  std::shared_ptr<const void> owner{};  ///< or this does.
};

/// A parcel that the peer has yet to read.
struct offer {
  std::vector<remote_region> regions;
  std::size_t size = 0;
};

/// Everything on its way to one peer, and the credit in both directions.
struct lane {
  /// Whether a message is open, and has room.
  bool fits(const parcel& next) const {
    return next.wire_size() <= static_cast<std::size_t>(limit - cursor);
  }

  void append(const parcel& next) {
    std::byte* const place = cursor;
    cursor += next.wire_size();
    if (is_users(next.kind)) ++parcels;
    next.write(place);
  }

  const_bytes open_bytes() const { return {open.data(), cursor}; }
  bool drained() const { return cursor == nullptr && queue.empty(); }
  /// Whether the first `count` items to enter the queue have left it.
  bool has_sent(std::uint64_t count) const { return entered - queue.size() >= count; }

  std::byte* cursor = nullptr;  ///< In `open`; null while no message is open.
  std::byte* limit = nullptr;
  std::uint64_t parcels = 0;  ///< Those of users, ever.
  std::uint64_t fenced = 0;   ///< Those before the last fence.
  std::vector<std::byte> open;
  std::size_t first_size = 0;  ///< Of the first parcel in `open`.

  rank_id peer = 0;
  bool gone = false;      ///< Nothing more can be sent.
  bool departed = false;  ///< Nor is anything from it left to run.
  bool active = false;    ///< The next flush has something to do here.
  bool used = false;      ///< A message has left, so the endpoint is watching the peer.

  std::list<outgoing> queue;
  std::list<offer> offers;
  std::size_t queued = 0;     ///< The bytes of both.
  std::uint64_t entered = 0;  ///< Items that have ever joined the queue.

  std::uint32_t charged = 0;  ///< For what was sent.
  std::uint32_t repaid = 0;
  std::uint32_t consumed = 0;  ///< Of what the peer sent.
  std::uint32_t reported = 0;
  bool header_due = false;
  bool peer_congested = false;
  bool told_congested = false;

  bool bursty = false;  ///< The last message held several parcels.
  std::uint64_t last_flush = 0;
  port_clock::time_point last_send;
};

}  // namespace wharf::detail
