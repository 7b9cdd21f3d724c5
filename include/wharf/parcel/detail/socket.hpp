#pragma once

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <climits>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <wharf/core/file.hpp>
#include <wharf/core/handle.hpp>
#include <wharf/parcel/detail/clock.hpp>

// Plain sockets, for start-up and for noticing that a peer has died. All are non-blocking.
namespace wharf::detail {

struct socket_address {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;

  sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage); }
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&storage); }

  static socket_address from(const void* data, std::size_t size) {
    socket_address copy{{}, static_cast<socklen_t>(std::min(size, sizeof storage))};
    std::memcpy(&copy.storage, data, copy.size);
    return copy;
  }

  static socket_address resolve(const std::string& host, const std::string& port) {
    addrinfo hints{};
    hints.ai_socktype = SOCK_STREAM;
    hints.ai_flags = AI_NUMERICSERV;
    unique_handle<addrinfo, freeaddrinfo> list;
    if (const int code = getaddrinfo(host.c_str(), port.c_str(), &hints, std::out_ptr(list));
        code != 0)
      fail("cannot find the host \"{}\": {}", host, gai_strerror(code));
    const addrinfo* best = list.get();  // IPv4 first, so that hosts that have both agree.
    for (const addrinfo* each = best; each && best->ai_family != AF_INET; each = each->ai_next)
      if (each->ai_family == AF_INET) best = each;
    return from(best->ai_addr, best->ai_addrlen);
  }

  static socket_address of(const file& socket) {
    socket_address own;
    if (getsockname(socket.descriptor(), own.get(), &own.size) != 0)
      fail_errno("cannot name a socket");
    return own;
  }

  std::string host() const {
    std::array<char, NI_MAXHOST> text{};
    getnameinfo(get(), size, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
    return text.data();
  }
  std::string text() const {
    // The port lies at the same place in both families.
    return fmt::format("{} port {}", host(),
                       ntohs(reinterpret_cast<const sockaddr_in*>(&storage)->sin_port));
  }
  bool is_loopback() const { return host().starts_with("127.") || host() == "::1"; }
};

inline void set_option(const file& socket, int level, int name, int value) {
  if (setsockopt(socket.descriptor(), level, name, &value, sizeof value) != 0)
    fail_errno("cannot set up a socket");
}

inline file open_socket(const socket_address& address) {
  return {socket(address.storage.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0),
          "a socket"};
}

inline file listen_at(const socket_address& address) {
  file listener = open_socket(address);
  set_option(listener, SOL_SOCKET, SO_REUSEADDR, 1);
  if (bind(listener.descriptor(), address.get(), address.size) != 0 ||
      listen(listener.descriptor(), INT_MAX) != 0)
    fail_errno("cannot listen at {}", address.text());
  return listener;
}

/// Returns no file if nobody is waiting.
inline file accept_from(const file& listener) {
  const int accepted =
      accept4(listener.descriptor(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
  if (accepted >= 0) return {accepted, "a socket"};
  if (errno == EMFILE || errno == ENFILE) fail_errno("cannot accept a connection");
  return {};
}

/// Returns whether the connection is made or under way.
inline bool start_connecting(const file& socket, const socket_address& address) {
  return connect(socket.descriptor(), address.get(), address.size) == 0 || errno == EINPROGRESS;
}

/// Returns the events that came before the deadline.
inline int await_events(const file& socket, short events, port_clock::time_point deadline) {
  for (pollfd watched{socket.descriptor(), events, 0};;) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - port_clock::now());
    const int count = poll(&watched, 1, static_cast<int>(std::clamp<long>(left.count(), 0, 1000)));
    if (count > 0 || left.count() <= 0) return watched.revents;
  }
}

/// Returns false if the peer has closed or the deadline passes.
inline bool send_all(const file& socket, const_bytes data, port_clock::time_point deadline) {
  while (!data.empty() && await_events(socket, POLLOUT, deadline) != 0) {
    const ssize_t count = send(socket.descriptor(), data.data(), data.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EAGAIN) break;
    if (count > 0) data = data.subspan(static_cast<std::size_t>(count));
  }
  return data.empty();
}

inline bool receive_all(const file& socket, bytes data, port_clock::time_point deadline) {
  while (!data.empty() && await_events(socket, POLLIN, deadline) != 0) {
    const ssize_t count = recv(socket.descriptor(), data.data(), data.size(), 0);
    if (count == 0 || (count < 0 && errno != EAGAIN)) break;
    if (count > 0) data = data.subspan(static_cast<std::size_t>(count));
  }
  return data.empty();
}

}  // namespace wharf::detail
