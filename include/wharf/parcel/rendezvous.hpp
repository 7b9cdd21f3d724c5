#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <fstream>
#include <functional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <sys/random.h>
#include <sys/stat.h>

#include <wharf/parcel/detail/outcome.hpp>

namespace wharf {

class rendezvous;

/// Brings the ranks of a job together. `meet` is collective. Models: mpi_bootstrap, tcp_bootstrap.
template <class B>
concept Bootstrap = requires(const B& bootstrap) {
  { bootstrap.meet() } -> std::same_as<rendezvous>;
};

namespace detail {

inline std::uint64_t random_token() {
  std::uint64_t token = 0;
  if (getrandom(&token, sizeof token, 0) != sizeof token) fail_errno("cannot draw a token");
  return token;
}

/// The same for two processes if they share a kernel.
inline std::string kernel_key() {
  std::string boot;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  return boot;
}

/// The same if they also share a loopback interface.
inline std::string host_key() {
  struct stat network{};
  if (stat("/proc/thread-self/ns/net", &network) != 0) fail_errno("cannot identify this host");
  return fmt::format("{}/{}", kernel_key(), network.st_ino);
}

}  // namespace detail

/// The ranks of a job while their endpoints are being set up.
class rendezvous {
 public:
  using blob = std::vector<std::byte>;
  /// Gives every rank's bytes, in rank order.
  using all_gather = std::function<std::vector<blob>(const blob&)>;

  /// Collective. `address` is the numeric one by which other hosts have reached this rank, if any.
  rendezvous(rank_id rank, rank_id size, all_gather exchange, std::string address = {})
      : rank_(rank), size_(size), exchange_(std::move(exchange)), address_(std::move(address)) {
    detail::check_rank(rank, size);
    const auto all = share([] { return std::pair(detail::host_key(), detail::random_token()); });
    token_ = all[0].second;
    for (rank_id peer = 0; peer < size; ++peer)
      if (all[static_cast<std::size_t>(peer)].first == all[static_cast<std::size_t>(rank)].first)
        neighbours_.push_back(peer);
  }

  template <class B>
    requires(!std::same_as<B, rendezvous> && Bootstrap<B>)
  rendezvous(const B& bootstrap) : rendezvous(bootstrap.meet()) {}

  rank_id rank() const { return rank_; }
  rank_id size() const { return size_; }
  /// Random, and known only to the job.
  std::uint64_t token() const { return token_; }
  /// The ranks on this host, this one included, in order.
  const std::vector<rank_id>& neighbours() const { return neighbours_; }
  bool spans_hosts() const { return std::ssize(neighbours_) < size_; }
  const std::string& address() const { return address_; }

  /// Collective. Runs `step` and gives every rank's result. If it throws on one, all throw.
  template <class Step, class Result = std::invoke_result_t<Step&>>
  std::vector<Result> share(Step step) const {
    const std::vector<blob> outcomes = exchange_(detail::outcome_of(step));
    if (std::ssize(outcomes) != size_)
      fail("the bootstrap gave the values of {} ranks, not of {}", outcomes.size(), size_);
    std::vector<Result> results;
    results.reserve(outcomes.size());
    for (const blob& each : outcomes)
      results.push_back(detail::result_of<Result>(each, static_cast<rank_id>(results.size())));
    return results;
  }

  /// The same, for a step without a result.
  void together(const std::function<void()>& step) const {
    share([&] { return step(), true; });
  }

 private:
  rank_id rank_;
  rank_id size_;
  all_gather exchange_;
  std::string address_;
  std::uint64_t token_ = 0;
  std::vector<rank_id> neighbours_;
};

}  // namespace wharf
