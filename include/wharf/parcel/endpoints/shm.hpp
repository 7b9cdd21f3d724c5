#pragma once

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include <wharf/parcel/detail/ring.hpp>
#include <wharf/parcel/detail/ticker.hpp>
#include <wharf/parcel/rendezvous.hpp>
#include <wharf/parcel/shared_segment.hpp>

namespace wharf {

/// Asks an endpoint to serve only the peers that it can reach and that give the same `group`.
struct near_group {
  int group = 0;
};

/// Rings in memory that the ranks of one host share. Construction is collective. Nothing is left
/// behind, however the ranks end.
class shm_endpoint {
 public:
  explicit shm_endpoint(const rendezvous& job) : shm_endpoint(job, near_group{}, true) {}
  shm_endpoint(const rendezvous& job, near_group near) : shm_endpoint(job, near, false) {}

  rank_id rank() const { return rank_; }
  rank_id size() const { return static_cast<rank_id>(peer_of_rank_.size()); }
  doorbell& bell() const { return bell_in(own_); }
  static std::size_t max_message() { return 32 * kib; }
  static bool sending() { return false; }
  bool reaches(rank_id rank) const {
    return peer_of_rank_[static_cast<std::size_t>(rank)] != nullptr;
  }

  bool try_send(rank_id rank, const_bytes head, const_bytes body) {
    peer& to = *peer_of_rank_[static_cast<std::size_t>(rank)];
    if (!to.out.try_write(head, body)) return false;
    bell_in(to.memory).ring();
    return true;
  }

  std::optional<message_view> poll() {
    if (lent_) std::exchange(lent_, nullptr)->release();
    if (roll_call_.due()) [[unlikely]]
      call_roll();
    for (std::size_t left = peers_.size(); left > 0; --left) {
      if (++turn_ >= peers_.size()) turn_ = 0;
      peer& from = peers_[turn_];
      if (const const_bytes data = from.in.try_read(); !data.empty()) {
        lent_ = &from.in;
        return message_view{from.rank, data};
      }
      if (from.state == life::ended) [[unlikely]] {
        from.state = life::reported;
        return message_view{from.rank, {}};
      }
    }
    return std::nullopt;
  }

 private:
  static constexpr std::size_t page = 4 * kib;  // Holds the bell. The rings follow.
  enum class life : std::uint8_t { alive, ended, reported };

  struct peer {
    rank_id rank;
    shared_segment memory;
    detail::ring_writer out;
    detail::ring_reader in;
    life state = life::alive;
  };

  shm_endpoint(const rendezvous& job, near_group near, bool needs_all)
      : rank_(job.rank()), peer_of_rank_(static_cast<std::size_t>(job.size())) {
    const std::vector<rank_id>& hosted = job.neighbours();
    const std::size_t capacity =
        std::bit_floor(std::clamp(32 * mib / hosted.size(), 128 * kib, 512 * kib));
    const auto ring_of = [&](const shared_segment& memory, rank_id source) {
      const auto place =
          static_cast<std::size_t>(std::ranges::find(hosted, source) - hosted.begin());
      return memory.data() + page + place * (sizeof(detail::ring_layout) + capacity);
    };
    const auto offers = job.share([&] {
      if (needs_all && job.spans_hosts())
        fail("shm_endpoint needs all ranks on one host; routed<shm_endpoint, Far> does not");
      own_ = shared_segment(page + hosted.size() * (sizeof(detail::ring_layout) + capacity));
      return std::pair(near.group, own_.origin());
    });

    // A pair uses rings only if each can map the other's.
    std::vector<shared_segment> mapped(offers.size());
    const auto visible = job.share([&] {
      std::vector<rank_id> ranks;
      for (const rank_id other : hosted) {
        const auto& [group, origin] = offers[static_cast<std::size_t>(other)];
        if (other == rank_ || group != near.group || !(needs_all || origin.is_held())) continue;
        mapped[static_cast<std::size_t>(other)] = shared_segment(origin);
        ranks.push_back(other);
      }
      return ranks;
    });
    peers_.reserve(hosted.size());
    for (const rank_id other : visible[static_cast<std::size_t>(rank_)]) {
      const auto place = static_cast<std::size_t>(other);
      if (!std::ranges::binary_search(visible[place], rank_)) continue;
      const detail::ring_writer out(ring_of(mapped[place], rank_), capacity);
      peer_of_rank_[place] = &peers_.emplace_back(
          peer{other, std::move(mapped[place]), out, {ring_of(own_, other), capacity}});
    }
  }

  static doorbell& bell_in(const shared_segment& memory) {
    return *reinterpret_cast<doorbell*>(memory.data());
  }

  [[gnu::noinline]] void call_roll() {
    for (peer& other : peers_)
      if (other.state == life::alive && !other.memory.origin().is_held()) other.state = life::ended;
  }

  rank_id rank_;
  shared_segment own_;
  std::vector<peer> peers_;
  std::vector<peer*> peer_of_rank_;
  std::size_t turn_ = 0;
  detail::ticker roll_call_{std::chrono::milliseconds(100)};
  detail::ring_reader* lent_ = nullptr;
};

static_assert(RingingEndpoint<shm_endpoint>);

}  // namespace wharf
