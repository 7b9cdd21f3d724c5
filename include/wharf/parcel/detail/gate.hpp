#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include <wharf/parcel/detail/socket.hpp>
#include <wharf/parcel/endpoint.hpp>

namespace wharf::detail {

/// The first bytes on a connection.
struct greeting {
  std::array<char, 128> token{};
  rank_id rank = 0;
  rank_id size = 0;

  static greeting from(std::string_view token, rank_id rank, rank_id size) {
    greeting made{{}, rank, size};
    if (token.size() > made.token.size())
      fail("a token has at most {} characters, not {}", made.token.size(), token.size());
    std::ranges::copy(token, made.token.begin());
    return made;
  }

  /// It takes the same time wherever they differ.
  bool has_token_of(const greeting& other) const {
    int difference = 0;
    for (std::size_t i = 0; i < token.size(); ++i) difference |= token[i] ^ other.token[i];
    return difference == 0;
  }
};

/// A listener that lets in only those who show its token. It never waits for one.
class gate {
 public:
  struct guest {
    file socket;
    greeting said;
    std::size_t heard = 0;
    port_clock::time_point since;
  };

  static constexpr std::chrono::seconds patience{10};

  gate(const socket_address& address, const greeting& own)
      : listener_(listen_at(address)), own_(own) {}

  const file& listener() const { return listener_; }
  std::uint64_t rejected() const { return rejected_; }

  /// Those who have been let in since the last call.
  std::vector<guest> admit() {
    constexpr std::size_t most_waiting = 256;
    const port_clock::time_point now = port_clock::now();
    while (waiting_.size() < most_waiting) {
      file socket = accept_from(listener_);
      if (!socket) break;
      waiting_.push_back({std::move(socket), {}, 0, now});
    }
    std::vector<guest> admitted;
    for (guest& each : std::exchange(waiting_, {})) {
      const bytes rest = std::as_writable_bytes(std::span(&each.said, 1)).subspan(each.heard);
      const ssize_t count = recv(each.socket.descriptor(), rest.data(), rest.size(), 0);
      const bool open = count > 0 || (count < 0 && errno == EAGAIN);
      if (count > 0) each.heard += static_cast<std::size_t>(count);
      if (each.heard == sizeof(greeting) && each.said.has_token_of(own_))
        admitted.push_back(std::move(each));
      else if (each.heard < sizeof(greeting) && open && now - each.since < patience)
        waiting_.push_back(std::move(each));
      else
        ++rejected_;
    }
    return admitted;
  }

 private:
  file listener_;
  greeting own_;
  std::vector<guest> waiting_;
  std::uint64_t rejected_ = 0;
};

}  // namespace wharf::detail
