#pragma once

#include <cstddef>

#include <wharf/core/bytes.hpp>

namespace wharf {

/// The default for the most bytes that one parcel may carry.
inline constexpr std::size_t max_parcel_size = 512 * mib;

struct port_options {
  /// Whether a thread of the port's own makes progress and runs all handlers.
  bool progress_thread = false;
  /// How many bytes may be queued for one peer before `post` and `call` wait. 0 means 8 MiB, or
  /// less in a large job: 256 MiB shared among the ranks, and at least 256 KiB.
  std::size_t send_limit = 0;
  /// From this size the receiver reads a parcel from the sender's memory, where the endpoint can.
  /// Shorter ones are sent at once, in slices if need be.
  std::size_t rendezvous_size = 768 * kib;
  /// The most bytes that this rank sends or accepts in one parcel; at least 64 KiB.
  std::size_t parcel_limit = max_parcel_size;
};

}  // namespace wharf
