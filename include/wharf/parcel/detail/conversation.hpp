#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include <wharf/parcel/detail/clock.hpp>
#include <wharf/parcel/detail/wire.hpp>
#include <wharf/parcel/endpoint.hpp>

// Selective-repeat delivery between two ranks, with no I/O of its own.
namespace wharf::detail {

struct datagram_header {
  enum class role : std::uint32_t { receipt, fragment, last_fragment };  // NOLINT(*-enum-size)

  std::uint32_t number = 0;
  std::uint32_t expected = 0;  ///< All before it have come,
  std::uint64_t beyond = 0;    ///< and so has `expected + i` for each bit i.
  role what = role::receipt;
  std::uint32_t unused = 0;
};

inline constexpr std::uint32_t datagram_window = 64;

/// Keeps fragments until they are acknowledged, and says when to send them again.
class send_window {
 public:
  struct fragment {
    std::uint32_t number = 0;
    bool last = false;
    std::vector<std::byte> data;
    port_clock::time_point sent;
    std::uint64_t turn = 0;  ///< Orders all transmissions. 0 while one is due.
    bool repeated = false;
    bool acknowledged = false;
  };

  std::uint32_t room() const { return datagram_window - (next_ - oldest_); }
  bool empty() const { return next_ == oldest_; }
  /// Whether the peer has long been deaf: it is busy, or all its receipts are lost.
  bool unanswered() const { return timeouts_ > 12; }

  fragment& add(bool last) {
    fragment& made = at(next_);
    made.number = next_++;
    made.last = last;
    made.data.clear();
    made.turn = 0;
    made.sent = {};
    made.repeated = made.acknowledged = false;
    has_due_ = true;
    return made;
  }

  void acknowledge(const datagram_header& header) {
    if (empty() || header.expected - oldest_ > next_ - oldest_) return;  // Stale.
    const fragment* newest = nullptr;
    for (std::uint32_t number = oldest_; number != next_; ++number) {
      const std::uint32_t offset = number - header.expected;
      fragment& each = at(number);
      if (each.acknowledged || (offset < datagram_window && (header.beyond >> offset & 1) == 0))
        continue;
      each.acknowledged = true;
      if (!newest || each.turn > newest->turn) newest = &each;
    }
    if (!newest) return;
    timeouts_ = 0;
    last_news_ = port_clock::now();
    if (!newest->repeated && newest->turn != 0)
      round_trip_ += (std::min(last_news_ - newest->sent, round_trip_ * 4) - round_trip_) / 8;
    while (!empty() && at(oldest_).acknowledged) ++oldest_;
    // What was sent well before something that has arrived is lost.
    for (std::uint32_t number = oldest_; number != next_; ++number)
      if (at(number).turn + 3 <= newest->turn) make_due(at(number));
  }

  /// Offers what is due to `transmit`, until that refuses. Returns the count of repeats.
  template <class Transmit>
  unsigned send_due(Transmit transmit) {
    if (!has_due_ && !empty()) check_timer();
    unsigned repeats = 0;
    if (!has_due_) return repeats;
    for (std::uint32_t number = oldest_; number != next_; ++number) {
      fragment& each = at(number);
      if (each.acknowledged || each.turn != 0) continue;
      if (!transmit(each)) return repeats;
      each.repeated = each.sent != port_clock::time_point{};
      repeats += each.repeated ? 1U : 0U;
      each.turn = ++turns_;
      each.sent = port_clock::now();
    }
    has_due_ = false;
    return repeats;
  }

 private:
  fragment& at(std::uint32_t number) { return fragments_[number % datagram_window]; }

  void make_due(fragment& each) {
    if (each.acknowledged) return;
    each.turn = 0;
    has_due_ = true;
  }

  /// Only the oldest is repeated: its receipt shows what else is missing.
  void check_timer() {
    using std::chrono::milliseconds;
    const port_clock::duration limit = std::min<port_clock::duration>(
        (round_trip_ * 2 + std::chrono::microseconds(300)) * (1 << std::min(timeouts_, 10)),
        milliseconds(200));
    if (port_clock::now() - std::max(last_news_, at(oldest_).sent) < limit) return;
    timeouts_ = std::min(timeouts_ + 1, 1000);
    make_due(at(oldest_));
  }

  std::array<fragment, datagram_window> fragments_;
  std::uint32_t oldest_ = 0;
  std::uint32_t next_ = 0;
  std::uint64_t turns_ = 0;
  bool has_due_ = false;
  int timeouts_ = 0;
  port_clock::time_point last_news_;
  port_clock::duration round_trip_ = std::chrono::microseconds(200);
};

/// Puts fragments in order, and together.
class receive_window {
 public:
  void write_receipt(datagram_header& header) const {
    header.expected = expected_;
    header.beyond = present_;
  }
  void note_receipt_sent() { owed_ = 0; }
  bool owes_receipt() const { return owed_ > 0; }

  /// A receipt waits a little for data to travel with.
  bool receipt_is_due() const {
    return owed_ >= urgent ||
           (owed_ > 0 && port_clock::now() - owed_since_ > std::chrono::microseconds(100));
  }

  /// Returns the bytes of a message if this one completes it; they are `data`, if that is whole.
  const_bytes accept(const datagram_header& header, const_bytes data) {
    const std::uint32_t offset = header.number - expected_;
    const bool last = header.what == datagram_header::role::last_fragment;
    if (owed_ == 0) owed_since_ = port_clock::now();
    owed_ += offset == 0 && present_ == 0 ? 1 : urgent / 2;
    if (offset >= datagram_window || (present_ >> offset & 1) != 0) return {};
    if (offset == 0) return consume(data, last);
    present_ |= std::uint64_t{1} << offset;
    early& kept = early_[header.number % datagram_window];
    kept.data.assign(data.begin(), data.end());
    kept.last = last;
    return {};
  }

  /// The next message that fragments already here complete, or no bytes.
  const_bytes release() {
    while ((present_ & 1) != 0) {
      const early& next = early_[expected_ % datagram_window];
      if (const const_bytes whole = consume(next.data, next.last); !whole.empty()) return whole;
    }
    return {};
  }

 private:
  static constexpr unsigned urgent = datagram_window / 4;

  struct early {
    std::vector<std::byte> data;
    bool last = false;
  };

  const_bytes consume(const_bytes data, bool last) {
    ++expected_;
    present_ >>= 1;
    if (!std::exchange(assembling_, !last)) {
      if (last) return data;
      partial_.clear();
    }
    // The rest of an overlong message is dropped, and the port finds it truncated.
    if (partial_.size() + data.size() <= longest_message)
      partial_.insert(partial_.end(), data.begin(), data.end());
    return last ? const_bytes(partial_) : const_bytes();
  }

  std::uint32_t expected_ = 0;
  std::uint64_t present_ = 0;
  std::array<early, datagram_window> early_;
  std::vector<std::byte> partial_;
  bool assembling_ = false;
  unsigned owed_ = 0;
  port_clock::time_point owed_since_;
};

}  // namespace wharf::detail
