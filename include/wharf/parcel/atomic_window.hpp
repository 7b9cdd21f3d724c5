#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <wharf/parcel/endpoint.hpp>

namespace wharf {

enum class atomic_op : std::uint8_t {
  load,
  exchange,
  compare_exchange,
  add,
  bit_and,
  bit_or,
  bit_xor,
};

/// An operation on 64 bits of a window, which fetches their value before it.
struct atomic_request {
  std::uint64_t tag = 0;
  rank_id peer = 0;      ///< It may be this rank.
  remote_region region;  ///< Of that rank's window.
  std::uint64_t offset = 0;
  atomic_op op = atomic_op::load;
  std::uint64_t operand = 0;
  std::uint64_t expected = 0;
};

namespace detail {

/// What the word becomes, if a compare-exchange succeeds.
inline std::uint64_t updated(std::uint64_t word, const atomic_request& request) {
  const std::uint64_t by = request.operand;
  const std::array results{word, by, by, word + by, word & by, word | by, word ^ by};
  return results.at(static_cast<std::size_t>(request.op));
}

}  // namespace detail

struct atomic_completion {
  std::uint64_t tag = 0;
  std::uint64_t value = 0;
  std::string fault{};  ///< Empty on success.
};

/// Memory on every rank, aligned to 64 and not cleared, whose words the network updates atomically
/// with respect to itself but not to the CPU. It is used like its endpoint, by one thread at a
/// time, and must not outlast it. Destruction is local.
class atomic_window {
 public:
  atomic_window() = default;
  atomic_window(const atomic_window&) = delete;
  atomic_window& operator=(const atomic_window&) = delete;
  virtual ~atomic_window() = default;

  virtual std::byte* memory() = 0;
  /// What peers must put in their requests.
  virtual remote_region region() = 0;
  /// Returns false if there is no room.
  virtual bool try_start(const atomic_request& request) = 0;
  /// Appends those that have ended, in any order. One to a peer that has gone may never do so.
  virtual void poll(std::vector<atomic_completion>& ended) = 0;
};

enum class atomic_support : std::uint8_t {
  none,
  software,  ///< Or not known to be better: the target may have to make progress.
  hardware,
};

/// An endpoint with atomic operations of its own, if `atomics()` says so. All ranks call
/// `open_window` together and with one size. What it claims is tried before it is relied on.
/// Models: mpi_endpoint, fabric_rdm, and routed to either.
template <class E>
concept AtomicEndpoint = EndpointPolicy<E> && requires(E& endpoint, std::size_t size) {
  { endpoint.atomics() } -> std::same_as<atomic_support>;
  { endpoint.open_window(size) } -> std::same_as<std::unique_ptr<atomic_window>>;
};

}  // namespace wharf
