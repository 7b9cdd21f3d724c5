#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include <sys/un.h>

#include <wharf/core/text.hpp>
#include <wharf/parcel/detail/gate.hpp>
#include <wharf/parcel/detail/wire.hpp>
#include <wharf/parcel/rendezvous.hpp>

namespace wharf::detail {

inline socket_address parse_root(std::string_view root) {
  std::string_view host = trimmed(root);
  std::string_view port = "7910";
  const std::size_t colon = host.rfind(':');
  if (colon != std::string_view::npos && colon > 0 &&
      (host.find(':') == colon || host[colon - 1] == ']')) {
    port = trimmed(host.substr(colon + 1));
    host = trimmed(host.substr(0, colon));
  }
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (host.empty() || number_in<std::uint16_t>(port).value_or(0) == 0)
    fail("the root address \"{}\" is not HOST or HOST:PORT, with a port from 1 to 65535", root);
  return socket_address::resolve(std::string(host), std::string(port));
}

/// A connection from every rank to rank 0.
class star {
 public:
  using blob = rendezvous::blob;

  star(rank_id rank, rank_id size, const socket_address& root, const std::string& token,
       std::chrono::milliseconds limit)
      : rank_(rank), size_(size), root_(root), limit_(limit) {
    if (size == 1) return;
    if (token.empty() && !root.is_loopback())
      fail("a job that meets at {} needs a token: give every rank the same secret in WHARF_TOKEN",
           root.text());
    renew_deadline();
    rank == 0 ? host(token) : join(token);
  }

  std::string own_host() const {
    return (rank_ == 0 ? root_ : socket_address::of(links_[0])).host();
  }

  std::vector<blob> all_gather(const blob& mine) {
    renew_deadline();
    if (rank_ != 0) {
      write(0, mine);
      return from_bytes<std::vector<blob>>(read(0));
    }
    std::vector<blob> all{mine};
    for (rank_id peer = 1; peer < size_; ++peer) all.push_back(read(peer));
    const blob whole = to_bytes(all);
    for (rank_id peer = 1; peer < size_; ++peer) write(peer, whole);
    return all;
  }

 private:
  void renew_deadline() { deadline_ = deadline_after(limit_); }
  double seconds() const { return std::chrono::duration<double>(limit_).count(); }

  /// A socket with no file, where the kernel vouches for who is at the other end.
  socket_address token_desk() const {
    socket_address address;
    auto& local = *reinterpret_cast<sockaddr_un*>(&address.storage);
    local.sun_family = AF_UNIX;
    const std::string name = fmt::format("wharf {} {}", geteuid(), root_.text());
    std::ranges::copy(name, &local.sun_path[1]);
    address.size = sizeof local;
    return address;
  }

  static bool is_same_user(const file& socket) {
    ucred peer{};
    socklen_t size = sizeof peer;
    return getsockopt(socket.descriptor(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
           peer.uid == geteuid();
  }

  void host(const std::string& token) {
    const std::uint64_t drawn = random_token();
    gate door(root_, greeting::from(token.empty() ? std::to_string(drawn) : token, 0, size_));
    const file desk = token.empty() ? listen_at(token_desk()) : file();
    links_.resize(static_cast<std::size_t>(size_));
    for (rank_id joined = 1; joined < size_;) {
      if (port_clock::now() > deadline_)
        fail("rank {} did not come to {} within {:g} s{}",
             std::find_if(links_.begin() + 1, links_.end(), [](file& link) { return !link; }) -
                 links_.begin(),
             root_.text(), seconds(),
             door.rejected() > 0 ? "; a connection without the token was turned away" : "");
      await_events(door.listener(), POLLIN, port_clock::now() + std::chrono::milliseconds(1));
      while (const file asker = desk ? accept_from(desk) : file())
        if (is_same_user(asker)) send_all(asker, bytes_of(drawn), deadline_);
      for (gate::guest& each : door.admit()) {
        const auto [_, rank, size] = each.said;
        if (size != size_)
          fail("rank {} expects {} ranks, and rank 0 expects {}", rank, size, size_);
        check_rank(rank, size_);
        if (rank == 0 || links_[static_cast<std::size_t>(rank)])
          fail("two processes claim to be rank {}", rank);
        set_option(each.socket, IPPROTO_TCP, TCP_NODELAY, 1);
        links_[static_cast<std::size_t>(rank)] = std::move(each.socket);
        ++joined;
      }
    }
  }

  /// TCP does that if nobody listens at a local port that it also picks as the source.
  static bool is_connected_to_itself(const file& socket, const socket_address& address) {
    return address.storage.ss_family != AF_UNIX &&
           socket_address::of(socket).text() == address.text();
  }

  file dial(const socket_address& address) const {
    for (auto pause = std::chrono::milliseconds(1); port_clock::now() < deadline_;) {
      file socket = open_socket(address);
      if (start_connecting(socket, address) &&
          await_events(socket, POLLOUT, deadline_) == POLLOUT &&
          !is_connected_to_itself(socket, address))
        return socket;
      std::this_thread::sleep_for(pause);
      pause = std::min(pause * 2, std::chrono::milliseconds(100));
    }
    fail("rank 0 did not answer at {} within {:g} s{}", root_.text(), seconds(),
         address.storage.ss_family == AF_UNIX ? ", or it has a token and this rank has none" : "");
  }

  void join(std::string token) {
    if (token.empty()) {
      const file desk = dial(token_desk());
      std::uint64_t drawn = 0;
      if (!is_same_user(desk) ||
          !receive_all(desk, std::as_writable_bytes(std::span(&drawn, 1)), deadline_))
        fail("rank 0 at {} did not give out its token", root_.text());
      token = std::to_string(drawn);
    }
    links_.push_back(dial(root_));
    set_option(links_[0], IPPROTO_TCP, TCP_NODELAY, 1);
    if (!send_all(links_[0], bytes_of(greeting::from(token, rank_, size_)), deadline_)) lost(0);
  }

  [[noreturn]] void lost(rank_id peer) const {
    if (port_clock::now() >= deadline_)
      fail("rank {} did not answer within {:g} s during start-up", peer, seconds());
    if (peer == 0 && !welcomed_)
      fail("rank 0 at {} has given up, or has another token than this rank", root_.text());
    throw peer_lost(peer);
  }

  void write(rank_id peer, const blob& data) {
    if (!send_all(links_[static_cast<std::size_t>(peer)], to_bytes(data), deadline_)) lost(peer);
  }

  blob read(rank_id peer) {
    const file& link = links_[static_cast<std::size_t>(peer)];
    std::uint64_t size = 0;
    if (!receive_all(link, std::as_writable_bytes(std::span(&size, 1)), deadline_)) lost(peer);
    if (const std::size_t most = 4 * kib * static_cast<std::size_t>(size_) + mib; size > most)
      fail("what came from rank {} during start-up is not wharf's, or is over {} bytes", peer,
           most);
    blob data(size);
    if (!receive_all(link, data, deadline_)) lost(peer);
    welcomed_ = true;
    return data;
  }

  rank_id rank_;
  rank_id size_;
  socket_address root_;
  std::chrono::milliseconds limit_;
  port_clock::time_point deadline_;
  std::vector<file> links_;  // By rank; on the others, only rank 0's.
  bool welcomed_ = false;
};

}  // namespace wharf::detail
