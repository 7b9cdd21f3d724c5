#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include <wharf/core/bytes.hpp>
#include <wharf/core/doorbell.hpp>
#include <wharf/core/error.hpp>

namespace wharf {

using rank_id = int;

/// What an endpoint receives. An empty message says that its source has gone for good.
struct message {
  rank_id source = 0;
  std::vector<std::byte> data;
};

/// A message left in the endpoint's own memory, until the next `poll`.
struct message_view {
  rank_id source = 0;
  const_bytes data;
};

/// Where a peer can read some bytes. Only the endpoint knows what `address` and `key` mean.
struct remote_region {
  std::uint64_t address = 0;
  std::uint64_t key = 0;
  std::uint64_t size = 0;
};

/// What a port and its endpoint have done so far.
struct port_counters {
  std::uint64_t parcels_sent = 0;  ///< Posts, calls and replies.
  std::uint64_t parcels_received = 0;
  std::uint64_t messages_sent = 0;
  std::uint64_t messages_received = 0;
  std::uint64_t bytes_sent = 0;  ///< With headers, and with what was read remotely.
  std::uint64_t bytes_received = 0;
  std::uint64_t retries = 0;          ///< Sends that the endpoint had no room for.
  std::uint64_t credit_waits = 0;     ///< Times that a sender was held back by flow control.
  std::uint64_t peak_queued = 0;      ///< The most bytes that have waited here for one peer.
  std::uint64_t remote_reads = 0;     ///< Regions that this rank has read from its peers.
  std::uint64_t rejected = 0;         ///< Malformed messages, and strangers turned away.
  std::uint64_t retransmissions = 0;  ///< Datagrams sent again.
  std::uint64_t shared_receives = 0;  ///< Messages that came through a shared receive context.
};

namespace detail {

template <class E>
concept CopiesMessages = requires(E& endpoint, rank_id peer, const_bytes head, const_bytes body) {
  { endpoint.try_send(peer, head, body) } -> std::same_as<bool>;
};

template <class E>
concept KeepsMessages = requires(E& endpoint, rank_id peer, std::vector<std::byte> data) {
  endpoint.send(peer, std::move(data));
};

template <class T>
concept MaybeMessage =
    std::same_as<T, std::optional<message>> || std::same_as<T, std::optional<message_view>>;

}  // namespace detail

/// Moves messages between the ranks `0 .. size() - 1` of a job, from one thread at a time, and
/// never blocks. A message is not empty and is for another rank: `send` keeps one, or `try_send`
/// copies `head` and `body` as one, unless there is no room. Each comes out of that rank's `poll`
/// once, whole, and in the order sent by its source. `poll` also advances sends; `sending` says
/// whether any still depends on that. docs/endpoints.md has the optional members.
/// Models: inproc_endpoint, mpi_endpoint, shm_endpoint, fabric_msg, fabric_rdm, fabric_dgram,
/// routed.
template <class E>
concept EndpointPolicy = requires(E& endpoint) {
  { endpoint.rank() } -> std::same_as<rank_id>;
  { endpoint.size() } -> std::same_as<rank_id>;
  { endpoint.poll() } -> detail::MaybeMessage;
  { endpoint.sending() } -> std::same_as<bool>;
} && (detail::KeepsMessages<E> || detail::CopiesMessages<E>);

/// An endpoint that rings `bell()` whenever a message arrives, so that an idle port need not poll.
template <class E>
concept RingingEndpoint = EndpointPolicy<E> && requires(E& endpoint) {
  { endpoint.bell() } -> std::same_as<doorbell&>;
};

/// An endpoint whose ranks may read each other's memory, where `can_read` says so on both. `expose`
/// offers bytes for one read, and holds `owner` until `withdraw`. `read` starts to fetch a region,
/// `poll` advances that, and `reads_left` counts those from one peer that are not complete.
template <class E>
concept ReadingEndpoint =
    EndpointPolicy<E> && requires(E& endpoint, rank_id peer, const_bytes data, bytes into,
                                  std::shared_ptr<const void> owner, remote_region region) {
      { endpoint.can_read(peer) } -> std::same_as<bool>;
      { endpoint.expose(peer, data, owner) } -> std::same_as<remote_region>;
      endpoint.withdraw(region);
      endpoint.read(peer, region, into);
      { endpoint.reads_left(peer) } -> std::same_as<std::size_t>;
    };

// The optional members with their defaults, for the port and for endpoints that wrap others.
namespace detail {

inline constexpr std::size_t longest_message = 64 * kib;

inline void check_rank(rank_id rank, rank_id size) {
  if (rank < 0 || rank >= size) fail("there is no rank {} among {}", rank, size);
}

inline std::vector<std::byte> joined(const_bytes head, const_bytes body) {
  std::vector<std::byte> whole;
  whole.reserve(head.size() + body.size());
  for (const const_bytes part : {head, body}) whole.insert(whole.end(), part.begin(), part.end());
  return whole;
}

template <class E>
bool try_send(E& endpoint, rank_id peer, const_bytes head, const_bytes body) {
  if constexpr (CopiesMessages<E>) {
    return endpoint.try_send(peer, head, body);
  } else {
    endpoint.send(peer, joined(head, body));
    return true;
  }
}

/// `keep` holds the bytes if the endpoint does not.
template <class E>
std::optional<message_view> poll(E& endpoint, std::vector<std::byte>& keep) {
  auto arrived = endpoint.poll();
  if constexpr (std::same_as<decltype(arrived), std::optional<message_view>>) {
    return arrived;
  } else {
    if (!arrived) return std::nullopt;
    keep = std::move(arrived->data);
    return message_view{arrived->source, keep};
  }
}

template <class E>
std::size_t max_message(E& endpoint) {
  if constexpr (requires { endpoint.max_message(); }) return endpoint.max_message();
  return longest_message;
}

template <class E>
bool needs_own_thread(E& endpoint) {
  if constexpr (requires { endpoint.needs_own_thread(); }) return endpoint.needs_own_thread();
  return false;
}

template <class E>
void decline(E& endpoint, [[maybe_unused]] rank_id peer, [[maybe_unused]] remote_region region) {
  if constexpr (requires { endpoint.decline(peer, region); }) endpoint.decline(peer, region);
}

template <class E>
void count(E& endpoint, port_counters& counters) {
  if constexpr (requires { endpoint.count(counters); }) endpoint.count(counters);
}

}  // namespace detail

}  // namespace wharf
