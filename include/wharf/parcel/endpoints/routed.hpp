#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include <wharf/parcel/atomic_window.hpp>
#include <wharf/parcel/endpoints/shm.hpp>

namespace wharf {

/// An endpoint that can serve some of a job's ranks. Two ranks agree on whether it `reaches` the
/// other. Models: shm_endpoint.
template <class E>
concept NearEndpoint = EndpointPolicy<E> && std::constructible_from<E, rendezvous, near_group> &&
                       requires(E& endpoint, rank_id peer) {
                         { endpoint.reaches(peer) } -> std::same_as<bool>;
                       };

/// Uses `Near` for the peers that it reaches, and `Far` for the rest. Construction is collective.
template <NearEndpoint Near, EndpointPolicy Far>
class routed {
 public:
  /// `far_args` follow the bootstrap into `Far`'s constructor.
  template <Bootstrap B, class... Args>
    requires std::constructible_from<Far, const B&, const Args&...>
  explicit routed(const B& bootstrap, const Args&... far_args)
      : routed(bootstrap, near_group{}, far_args...) {}

  template <Bootstrap B, class... Args>
  routed(const B& bootstrap, near_group group, const Args&... far_args)
      : routed(bootstrap.meet(), bootstrap, group, far_args...) {}

  rank_id rank() const { return near_.rank(); }
  rank_id size() const { return near_.size(); }
  std::size_t max_message() {
    return std::min(detail::max_message(near_), detail::max_message(far_));
  }
  bool needs_own_thread() {
    return detail::needs_own_thread(near_) || detail::needs_own_thread(far_);
  }
  bool sending() { return near_.sending() || far_.sending(); }

  void count(port_counters& counters) {
    detail::count(near_, counters);
    detail::count(far_, counters);
  }

  bool try_send(rank_id peer, const_bytes head, const_bytes body) {
    return near_.reaches(peer) ? detail::try_send(near_, peer, head, body)
                               : detail::try_send(far_, peer, head, body);
  }

  /// A look at `Far` may take a system call. So while messages come only from `Near`, it gets one
  /// turn in 200, or one every few milliseconds.
  std::optional<message_view> poll() {
    const bool near_first = std::exchange(far_was_last_, false);
    if (near_first)
      if (auto arrived = detail::poll(near_, current_)) return arrived;
    if (far_rests_ > 0 && !overdue_.due()) {
      --far_rests_;
    } else if (auto arrived = poll_far()) {
      far_rests_ = 0;
      far_was_last_ = true;
      return arrived;
    }
    const auto arrived = detail::poll(near_, current_);
    if (arrived && far_rests_ == 0) far_rests_ = 200;
    return arrived;
  }

  bool can_read(rank_id peer)
    requires ReadingEndpoint<Far>
  {
    return !near_.reaches(peer) && far_.can_read(peer);
  }
  remote_region expose(rank_id peer, const_bytes data, const std::shared_ptr<const void>& owner) {
    return far_.expose(peer, data, owner);
  }
  void withdraw(remote_region region) { far_.withdraw(region); }
  void read(rank_id peer, remote_region region, bytes into) { far_.read(peer, region, into); }
  void decline(rank_id peer, remote_region region) { detail::decline(far_, peer, region); }
  std::size_t reads_left(rank_id peer) { return far_.reads_left(peer); }

  /// `Far`'s serve all ranks, since one word must not be updated in two ways.
  atomic_support atomics()
    requires AtomicEndpoint<Far>
  {
    return far_.atomics();
  }
  std::unique_ptr<atomic_window> open_window(std::size_t size) { return far_.open_window(size); }

 private:
  template <class B, class... Args>
  routed(const rendezvous& job, const B& bootstrap, near_group group, const Args&... far_args)
      : near_(job, group), far_(start_of(job, bootstrap), far_args...) {}

  template <class B>
  static const auto& start_of(const rendezvous& job, const B& bootstrap) {
    if constexpr (std::constructible_from<Far, const rendezvous&>)
      return job;
    else
      return bootstrap;
  }

  std::optional<message_view> poll_far() {
    auto arrived = detail::poll(far_, current_);
    // A near peer's end must come after its last message, so only `Near` may tell of it.
    while (arrived && near_.reaches(arrived->source)) arrived = detail::poll(far_, current_);
    return arrived;
  }

  Near near_;
  Far far_;
  std::vector<std::byte> current_;
  unsigned far_rests_ = 0;
  bool far_was_last_ = false;
  detail::ticker overdue_{std::chrono::milliseconds(1)};
};

}  // namespace wharf
