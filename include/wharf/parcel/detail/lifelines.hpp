#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <wharf/parcel/detail/gate.hpp>
#include <wharf/parcel/detail/ticker.hpp>
#include <wharf/parcel/detail/wire.hpp>

namespace wharf::detail {

/// Notices lost peers where the transport does not: by a kept-alive TCP connection to each that
/// this rank deals with. The kernels hold it open, however busy the ranks are, and break it when a
/// process ends or its host falls silent.
class lifelines {
 public:
  lifelines(const socket_address& address, const greeting& own, std::chrono::seconds silence_limit)
      : own_(own),
        door_(address, own),
        limit_(static_cast<int>(std::clamp<long>(silence_limit.count(), 2, 32767))),
        states_(static_cast<std::size_t>(own.size)) {}

  /// The one in force, which is within what the kernel takes.
  std::chrono::seconds silence_limit() const { return std::chrono::seconds(limit_); }
  socket_address address() const { return socket_address::of(door_.listener()); }
  void set_addresses(std::vector<socket_address> all) { addresses_ = std::move(all); }
  std::uint64_t rejected() const { return door_.rejected(); }

  /// Call it for each message to a peer.
  void watch(rank_id peer) {
    if (state_of(peer) == state::unknown) [[unlikely]]
      dial(peer);
  }

  /// Call it for each message from a peer. Returns false if that has been reported lost.
  bool heard(rank_id peer) {
    watch(peer);
    if (state_of(peer) == state::fading) [[unlikely]]
      for (fading& each : fading_)
        if (each.peer == peer) each.quiet_since = port_clock::now();
    return state_of(peer) != state::lost;
  }

  /// Takes it that the peer is lost.
  void cut(rank_id peer) {
    if (state_of(peer) >= state::fading) return;
    state_of(peer) = state::fading;
    fading_.push_back({peer, port_clock::now()});
  }

  /// Whether `check` has something to look at again.
  bool due() { return ticker_.due(); }

  void check() {
    for (gate::guest& each : door_.admit()) guests_.push_back(std::move(each.socket));
    std::vector<pollfd> sockets;
    sockets.reserve(lines_.size() + guests_.size());
    for (const line& each : lines_)
      sockets.push_back(
          {each.socket.descriptor(), each.greeted ? short{POLLIN} : short{POLLOUT}, 0});
    for (const file& each : guests_) sockets.push_back({each.descriptor(), POLLIN, 0});
    if (poll(sockets.data(), sockets.size(), 0) <= 0) return;
    auto event = sockets.begin();
    for (line& each : lines_)
      if (const int events = (event++)->revents; events != 0) advance(each, events);
    for (file& each : guests_)
      if ((event++)->revents != 0) each = {};
    std::erase_if(lines_, [](const line& each) { return !each.socket; });
    std::erase_if(guests_, [](const file& each) { return !each; });
  }

  /// A peer is reported once, when its last messages have had time to come by their own way. Call
  /// it only when no message is waiting.
  std::optional<rank_id> next_lost() {
    if (fading_.empty()) [[likely]]
      return std::nullopt;
    const auto found = std::ranges::find_if(fading_, [](const fading& each) {
      return port_clock::now() - each.quiet_since > std::chrono::milliseconds(250);
    });
    if (found == fading_.end()) return std::nullopt;
    const rank_id peer = found->peer;
    fading_.erase(found);
    state_of(peer) = state::lost;
    return peer;
  }

 private:
  enum class state : std::uint8_t { unknown, watched, fading, lost };

  struct line {
    rank_id peer = 0;
    file socket;
    port_clock::time_point dialled;
    bool greeted = false;
  };

  struct fading {
    rank_id peer = 0;
    port_clock::time_point quiet_since;
  };

  state& state_of(rank_id peer) { return states_[static_cast<std::size_t>(peer)]; }

  void dial(rank_id peer) {
    line made = connect_to(peer);
    if (state_of(peer) == state::unknown) state_of(peer) = state::watched;
    if (made.socket) lines_.push_back(std::move(made));
  }

  line connect_to(rank_id peer) {
    const socket_address& address = addresses_[static_cast<std::size_t>(peer)];
    file socket = open_socket(address);
    set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, std::max(1, limit_ / 4));
    set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, 1);
    set_option(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, limit_ * 1000);
    if (start_connecting(socket, address)) return {peer, std::move(socket), port_clock::now()};
    cut(peer);
    return {};
  }

  void advance(line& each, int events) {
    const bool connected = !each.greeted && (events & POLLERR) == 0;
    if (connected && port_clock::now() - each.dialled > gate::patience / 2) {
      each = connect_to(each.peer);  // This rank was busy, and the peer may have stopped waiting.
    } else if (connected && send_all(each.socket, bytes_of(own_), port_clock::now())) {
      each.greeted = true;
    } else {
      each.socket = {};
      cut(each.peer);
    }
  }

  greeting own_;
  gate door_;
  int limit_;
  std::vector<socket_address> addresses_;
  std::vector<state> states_;
  std::vector<line> lines_;
  std::vector<file> guests_;  // Others' lines to this rank.
  std::vector<fading> fading_;
  ticker ticker_{std::chrono::milliseconds(20)};
};

}  // namespace wharf::detail
