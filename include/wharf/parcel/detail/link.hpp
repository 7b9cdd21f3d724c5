#pragma once

#include <algorithm>
#include <cstddef>
#include <deque>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include <wharf/parcel/atomic_window.hpp>
#include <wharf/parcel/endpoint.hpp>

namespace wharf::detail {

/// An endpoint with its type erased, every optional member present, and a way to its own rank.
class link {
 public:
  link() = default;
  link(const link&) = delete;
  link& operator=(const link&) = delete;
  virtual ~link() = default;

  virtual bool try_send(rank_id peer, const_bytes head, const_bytes body) = 0;
  virtual std::optional<message_view> poll() = 0;
  virtual bool sending() = 0;
  virtual void count(port_counters& counters) = 0;
  virtual atomic_support atomics() = 0;
  virtual std::unique_ptr<atomic_window> open_window(std::size_t length) = 0;

  virtual bool can_read(rank_id /*peer*/) { return false; }
  virtual remote_region expose(rank_id, const_bytes, const std::shared_ptr<const void>&) {
    return {};
  }
  virtual void withdraw(const remote_region&) {}
  virtual void read(rank_id, const remote_region&, bytes) {}
  virtual void decline(rank_id, const remote_region&) {}
  virtual std::size_t reads_left(rank_id) { return 0; }

  rank_id rank = 0;
  rank_id size = 1;
  std::size_t max_message = longest_message;
  bool needs_own_thread = false;
  doorbell* bell = nullptr;
};

template <EndpointPolicy Endpoint>
class message_link : public link {
 public:
  template <class... Args>
  explicit message_link(std::in_place_t, Args&&... args) : endpoint(std::forward<Args>(args)...) {
    rank = endpoint.rank();
    size = endpoint.size();
    max_message = std::min(detail::max_message(endpoint), longest_message) / 8 * 8;
    if (max_message < kib) fail("an endpoint must carry messages of at least {} bytes", kib);
    needs_own_thread = detail::needs_own_thread(endpoint);
    if constexpr (RingingEndpoint<Endpoint>) bell = &endpoint.bell();
  }

  bool try_send(rank_id peer, const_bytes head, const_bytes body) final {
    if (peer != rank) return detail::try_send(endpoint, peer, head, body);
    own_.push_back(joined(head, body));
    return true;
  }

  std::optional<message_view> poll() final {
    if (own_.empty()) return detail::poll(endpoint, current_);
    if (std::exchange(others_turn_, !others_turn_))
      if (auto arrived = detail::poll(endpoint, current_)) return arrived;
    current_ = std::move(own_.front());
    own_.pop_front();
    return message_view{rank, current_};
  }

  bool sending() final { return endpoint.sending(); }
  void count(port_counters& counters) final { detail::count(endpoint, counters); }

  atomic_support atomics() final {
    if constexpr (AtomicEndpoint<Endpoint>) return endpoint.atomics();
    return atomic_support::none;
  }
  std::unique_ptr<atomic_window> open_window([[maybe_unused]] std::size_t length) final {
    if constexpr (AtomicEndpoint<Endpoint>) return endpoint.open_window(length);
    return nullptr;
  }

  Endpoint endpoint;

 private:
  std::deque<std::vector<std::byte>> own_;
  std::vector<std::byte> current_;
  bool others_turn_ = false;
};

template <EndpointPolicy Endpoint>
class endpoint_link final : public message_link<Endpoint> {
 public:
  using message_link<Endpoint>::message_link;
};

template <ReadingEndpoint Endpoint>
class endpoint_link<Endpoint> final : public message_link<Endpoint> {
 public:
  using message_link<Endpoint>::message_link;

  bool can_read(rank_id peer) override {
    return peer != this->rank && this->endpoint.can_read(peer);
  }
  remote_region expose(rank_id peer, const_bytes data,
                       const std::shared_ptr<const void>& owner) override {
    return this->endpoint.expose(peer, data, owner);
  }
  void withdraw(const remote_region& region) override { this->endpoint.withdraw(region); }
  void read(rank_id peer, const remote_region& region, bytes into) override {
    this->endpoint.read(peer, region, into);
  }
  void decline(rank_id peer, const remote_region& region) override {
    detail::decline(this->endpoint, peer, region);
  }
  std::size_t reads_left(rank_id peer) override { return this->endpoint.reads_left(peer); }
};

}  // namespace wharf::detail
