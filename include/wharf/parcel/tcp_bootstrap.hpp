#pragma once

#include <chrono>
#include <cstdlib>
#include <memory>
#include <string>

#include <wharf/parcel/detail/star.hpp>
#include <wharf/parcel/rendezvous.hpp>

namespace wharf {

/// Starts a job without MPI: rank 0 listens at `root` until the others have connected.
struct tcp_bootstrap {
  rank_id rank = 0;
  rank_id size = 1;
  /// Rank 0's host, as `name`, `name:port` or `[IPv6]:port`. The port is 7910 by default.
  std::string root = "127.0.0.1";
  /// A secret that all ranks have; if empty, $WHARF_TOKEN. On loopback none is needed: rank 0 then
  /// draws one, and tells it only to processes of the same user.
  std::string token{};
  /// How long to wait for the others, at each step of the start.
  std::chrono::milliseconds limit = std::chrono::seconds(60);

  rendezvous meet() const {
    detail::check_rank(rank, size);
    const char* const inherited = std::getenv("WHARF_TOKEN");
    const auto links = std::make_shared<detail::star>(
        rank, size, detail::parse_root(root),
        std::string(detail::trimmed(token.empty() && inherited ? inherited : token)), limit);
    return {rank, size, [links](const rendezvous::blob& mine) { return links->all_gather(mine); },
            links->own_host()};
  }
};

static_assert(Bootstrap<tcp_bootstrap>);

}  // namespace wharf
