#pragma once

#include <cstddef>
#include <memory>
#include <optional>

#include <wharf/parcel/detail/mpi/channel_keeper.hpp>
#include <wharf/parcel/detail/mpi/window.hpp>

namespace wharf {

/// Point-to-point MPI on private duplicates of the communicator, so construction is collective.
/// Below MPI_THREAD_MULTIPLE, only the thread that calls `progress` and the collectives calls MPI.
class mpi_endpoint {
 public:
  explicit mpi_endpoint(mpi_bootstrap bootstrap = {})
      : rank_(bootstrap.rank()),
        size_(bootstrap.size()),
        channel_(detail::mpi_channel_keeper::open(bootstrap)) {}
  mpi_endpoint(const mpi_endpoint&) = delete;
  mpi_endpoint& operator=(const mpi_endpoint&) = delete;
  ~mpi_endpoint() {
    try {
      channel_->leave();
    } catch (...) {  // NOLINT(bugprone-empty-catch): MPI has failed, and its launcher ends the job.
    }
  }

  rank_id rank() const { return rank_; }
  rank_id size() const { return size_; }

  static bool needs_own_thread() {
    int level = 0;
    detail::check_mpi(MPI_Query_thread(&level), "query MPI");
    return level < MPI_THREAD_MULTIPLE;
  }

  bool try_send(rank_id peer, const_bytes head, const_bytes body) {
    channel_->send(peer, head, body);
    return true;
  }
  bool sending() { return channel_->sending(); }
  std::optional<message_view> poll() { return channel_->poll(); }

  static bool can_read(rank_id) { return true; }
  remote_region expose(rank_id peer, const_bytes data, const std::shared_ptr<const void>& owner) {
    return channel_->offer(peer, data, owner);
  }
  /// A send cannot be taken back: its owner goes when it completes.
  static void withdraw(remote_region) {}
  void read(rank_id peer, remote_region region, bytes into) {
    channel_->read(peer, region.key, into);
  }
  void decline(rank_id peer, remote_region region) { channel_->decline(peer, region); }
  std::size_t reads_left(rank_id peer) const { return channel_->reads_left(peer); }

  static atomic_support atomics() { return atomic_support::software; }
  std::unique_ptr<atomic_window> open_window(std::size_t size) {
    return std::make_unique<detail::mpi_window>(channel_->communicator(), size);
  }

 private:
  rank_id rank_;
  rank_id size_;
  std::shared_ptr<detail::mpi_channel> channel_;
};

static_assert(ReadingEndpoint<mpi_endpoint> && AtomicEndpoint<mpi_endpoint>);

}  // namespace wharf
