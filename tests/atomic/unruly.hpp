#pragma once

#include <cstdint>
#include <cstring>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <random>
#include <vector>

#include <wharf/parcel.hpp>
#include <wharf/parcel/atomic_window.hpp>

namespace test {

/// A network between threads that performs and reports each operation late, in random order.
class unruly_window final : public wharf::atomic_window {
 public:
  /// One that `forgets` performs no write.
  unruly_window(std::size_t size, unsigned seed, bool forgets)
      : memory_(std::make_shared<lines>(size / 64 + 1)), random_(seed), forgets_(forgets) {
    std::memset(memory_->data(), 0xa5, size);
    const std::scoped_lock lock(mutex);
    windows[key_ = ++last_key] = memory_;
  }

  std::byte* memory() override { return memory_->front().data.data(); }
  wharf::remote_region region() override { return {0, key_}; }

  bool try_start(const wharf::atomic_request& request) override {
    if (random_() % 8 == 0) return false;
    started_.push_back(request);
    return true;
  }

  void poll(std::vector<wharf::atomic_completion>& ended) override {
    std::erase_if(performed_,
                  [&](const auto& each) { return now() && (ended.push_back(each), true); });
    std::erase_if(started_, [&](const auto& each) { return now() && (perform(each), true); });
  }

 private:
  struct alignas(64) line {
    std::array<std::byte, 64> data;
  };
  using lines = std::vector<line>;

  bool now() { return random_() % 3 == 0; }

  /// As on most networks, an operation on a window that has gone is never heard of again.
  void perform(const wharf::atomic_request& request) {
    const std::scoped_lock lock(mutex);
    const std::shared_ptr<lines> target = windows[request.region.key].lock();
    if (!target) return;
    auto& word = *reinterpret_cast<std::uint64_t*>(target->front().data.data() + request.offset);
    performed_.push_back({request.tag, word});
    const bool swaps = request.op != wharf::atomic_op::compare_exchange || word == request.expected;
    if (swaps && !forgets_) word = wharf::detail::updated(word, request);
  }

  static inline std::mutex mutex;
  static inline std::map<std::uint64_t, std::weak_ptr<lines>> windows;
  static inline std::uint64_t last_key = 0;

  std::shared_ptr<lines> memory_;
  std::uint64_t key_ = 0;
  std::mt19937 random_;
  bool forgets_;
  std::vector<wharf::atomic_request> started_;
  std::vector<wharf::atomic_completion> performed_;
};

/// Holds each message for a random time, so that those of different sources overtake each other.
class unruly_endpoint {
 public:
  /// For the endpoints that are made from now on.
  static inline unsigned seed = 1;
  static inline bool forgets = false;

  unruly_endpoint(const wharf::inproc_job& job, wharf::rank_id rank)
      : inner_(job, rank), random_(seed * 1000 + static_cast<unsigned>(rank)) {}

  wharf::rank_id rank() const { return inner_.rank(); }
  wharf::rank_id size() const { return inner_.size(); }
  static bool sending() { return false; }
  void send(wharf::rank_id peer, std::vector<std::byte> data) {
    inner_.send(peer, std::move(data));
  }

  std::optional<wharf::message> poll() {
    while (auto arrived = inner_.poll()) held_[arrived->source].push_back(std::move(*arrived));
    for (auto& [source, queue] : held_) {
      if (queue.empty() || random_() % 6 != 0) continue;
      wharf::message next = std::move(queue.front());
      queue.pop_front();
      return next;
    }
    return std::nullopt;
  }

  static wharf::atomic_support atomics() { return wharf::atomic_support::software; }
  std::unique_ptr<wharf::atomic_window> open_window(std::size_t size) {
    return std::make_unique<unruly_window>(size, static_cast<unsigned>(random_()), forgets);
  }

 private:
  wharf::inproc_endpoint inner_;
  std::mt19937 random_;
  std::map<wharf::rank_id, std::deque<wharf::message>> held_;
};

static_assert(wharf::AtomicEndpoint<unruly_endpoint> &&
              !wharf::AtomicEndpoint<wharf::inproc_endpoint>);

using unruly_port = wharf::parcelport<unruly_endpoint>;

}  // namespace test
