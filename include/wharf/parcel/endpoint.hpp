#pragma once

#include <concepts>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include <wharf/core/bytes.hpp>
#include <wharf/core/doorbell.hpp>

namespace wharf {

using rank_id = int;

/// The most bytes that one parcel may carry. A message is less than twice as long.
inline constexpr std::size_t max_parcel_size = 512 * mib;

/// What an endpoint receives. An empty message says that its source has gone for good.
struct message {
  rank_id source = 0;
  std::vector<std::byte> data;
};

/// Moves messages between the ranks `0 .. size() - 1` of a job, from one thread at a time.
/// `send` takes a message that is not empty, for another rank, and never blocks. Each message
/// comes out of that rank's `poll` once, whole, and in the order sent by its source. `poll` never
/// blocks, and also advances sends; `sending` says whether any still depends on that.
/// Models: inproc_endpoint, mpi_endpoint.
template <class E>
concept EndpointPolicy = requires(E& endpoint, rank_id peer, std::vector<std::byte> data) {
  { endpoint.rank() } -> std::same_as<rank_id>;
  { endpoint.size() } -> std::same_as<rank_id>;
  endpoint.send(peer, std::move(data));
  { endpoint.poll() } -> std::same_as<std::optional<message>>;
  { endpoint.sending() } -> std::same_as<bool>;
};

/// An endpoint that rings `bell()` whenever a message arrives, so that an idle port need not poll.
template <class E>
concept RingingEndpoint = EndpointPolicy<E> && requires(E& endpoint) {
  { endpoint.bell() } -> std::same_as<doorbell&>;
};

}  // namespace wharf
