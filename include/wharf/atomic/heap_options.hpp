#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace wharf {

/// How an atomic word on another rank is reached.
enum class atomic_way : std::uint8_t {
  automatic,      ///< The first of these that works; `network` only if hardware performs it.
  shared_memory,  ///< CPU atomics on memory that every rank maps.
  network,        ///< The endpoint's own: libfabric atomics or MPI one-sided operations.
  owner_calls,    ///< Coalesced calls on the rank that holds the word.
};

constexpr std::string_view name_of(atomic_way way) {
  constexpr std::array names{"automatic", "shared_memory", "network", "owner_calls"};
  return names.at(static_cast<std::size_t>(way));
}

/// Every rank must give the same `capacity` and `way`.
struct heap_options {
  /// The most bytes that one rank's objects may take. Memory is taken as they need it. 0 means
  /// 1 GiB, or 32 MiB for `atomic_way::network`, where all of it may be pinned.
  std::size_t capacity = 0;
  atomic_way way = atomic_way::automatic;
  /// How long a full heap waits for retired objects to come back before it throws.
  std::chrono::milliseconds patience{1000};
};

/// What one rank's part of a heap has done so far. Operations on shared memory are not counted.
struct heap_counters {
  std::uint64_t bytes_used = 0;  ///< How far the heap has grown. Freed blocks are used again.
  std::uint64_t objects_made = 0;
  std::uint64_t objects_freed = 0;     ///< Of those made here.
  std::uint64_t objects_retired = 0;   ///< By this rank, whoever made them.
  std::uint64_t objects_returned = 0;  ///< Of those, the ones that have gone to their owners,
  std::uint64_t returns = 0;           ///< in this many lots.
  std::uint64_t operations_sent = 0;   ///< Atomic operations that went to their word's rank.
  std::uint64_t operations_served = 0;
  std::uint64_t network_operations = 0;  ///< Those that the endpoint completed.
};

}  // namespace wharf
