#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include <rdma/fi_atomic.h>

#include <wharf/parcel/atomic_window.hpp>
#include <wharf/parcel/detail/fabric/queues.hpp>

namespace wharf::detail {

/// libfabric's atomics, on an endpoint that has a route to every rank and to itself. The endpoint's
/// own polling completes them.
class fabric_window final : public atomic_window {
 public:
  /// libfabric does not say who performs them, so providers that are known to use the NIC are
  /// named.
  static atomic_support support(const fabric_controller& controller, fid_ep* endpoint) {
    if ((controller.report().caps & FI_ATOMIC) == 0) return atomic_support::none;
    for (const fi_op op : operations) {
      std::size_t count = 0;
      const auto valid = op == FI_CSWAP ? fi_compare_atomicvalid : fi_fetch_atomicvalid;
      if (valid(endpoint, FI_UINT64, op, &count) != 0) return atomic_support::none;
    }
    const std::string& provider = controller.report().provider;
    return provider == "cxi" || provider == "gni" ? atomic_support::hardware
                                                  : atomic_support::software;
  }

  fabric_window(const fabric_controller& controller, fabric_queues& queues, fid_ep* endpoint,
                std::size_t size)
      : queues_(queues),
        memory_(new line[(size + sizeof(line) - 1) / sizeof(line)]),
        size_(size),
        registration_(
            controller.enrol({memory(), size}, FI_REMOTE_READ | FI_REMOTE_WRITE, endpoint)) {}

  std::byte* memory() override { return memory_[0].data.data(); }
  remote_region region() override { return {registration_.address(), registration_.key(), size_}; }

  bool try_start(const atomic_request& request) override {
    if (started_.size() >= most_in_flight ||
        (started_.size() >= most_per_peer &&
         std::ranges::count(started_, request.peer, &flight::peer) >= most_per_peer))
      return false;
    const fabric_route& to = queues_.route(request.peer);
    fabric_operation& next = queues_.atomic_pool().take(to.endpoint);
    next.what = fabric_operation::kind::atomic;
    next.outcome.reset();
    words& buffer = words_of(next);
    buffer = {request.operand, request.expected, 0};
    const std::uint64_t address = request.region.address + request.offset;
    const fi_op op = operations.at(static_cast<std::size_t>(request.op));
    const ssize_t result =
        op == FI_CSWAP
            ? fi_compare_atomic(to.endpoint, &buffer.operand, 1, next.descriptor, &buffer.expected,
                                next.descriptor, &buffer.result, next.descriptor, to.address,
                                address, request.region.key, FI_UINT64, op, &next.context)
            : fi_fetch_atomic(to.endpoint, &buffer.operand, 1, next.descriptor, &buffer.result,
                              next.descriptor, to.address, address, request.region.key, FI_UINT64,
                              op, &next.context);
    if (must_retry(result)) return queues_.atomic_pool().give_back(next), false;
    if (result != 0) next.outcome = static_cast<int>(-result);
    started_.push_back({request.tag, request.peer, &next});
    return true;
  }

  void poll(std::vector<atomic_completion>& ended) override {
    std::erase_if(started_, [&](const flight& each) {
      const std::optional<int> outcome = each.operation->outcome;
      if (!outcome) return false;
      ended.push_back(
          {each.tag, words_of(*each.operation).result, outcome == 0 ? "" : fi_strerror(*outcome)});
      queues_.atomic_pool().give_back(*each.operation);
      return true;
    });
  }

 private:
  /// In the order of `atomic_op`.
  static constexpr std::array operations{FI_ATOMIC_READ, FI_ATOMIC_WRITE, FI_CSWAP, FI_SUM,
                                         FI_BAND,        FI_BOR,          FI_BXOR};
  static constexpr std::uint32_t most_per_peer = 64;
  static constexpr std::uint32_t most_in_flight = 1024;

  struct alignas(64) line {
    std::array<std::byte, 64> data;
  };

  struct words {
    std::uint64_t operand;
    std::uint64_t expected;
    std::uint64_t result;
  };

  struct flight {
    std::uint64_t tag;
    rank_id peer;
    fabric_operation* operation;  // The queues own it, as the provider may outlast this window.
  };

  static words& words_of(fabric_operation& operation) {
    return *reinterpret_cast<words*>(operation.data.data());
  }

  fabric_queues& queues_;
  std::unique_ptr<line[]> memory_;  // NOLINT(modernize-avoid-c-arrays): left untouched.
  std::size_t size_;
  registered_memory registration_;
  std::vector<flight> started_;
};

}  // namespace wharf::detail
