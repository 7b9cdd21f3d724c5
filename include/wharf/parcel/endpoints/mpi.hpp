#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include <wharf/parcel/detail/mpi_channel.hpp>
#include <wharf/parcel/detail/mpi_window.hpp>

namespace wharf {

namespace detail {

/// Keeps the channels of this process, so that closing a port need not wait for other ranks. Those
/// of closed ports are wound down as new ones open, and all of them in MPI_Finalize.
class mpi_channels {
 public:
  static std::shared_ptr<mpi_channel> open(const mpi_bootstrap& job) {
    auto made = std::make_shared<mpi_channel>(job);
    static mpi_channels& all = *new mpi_channels;  // MPI_Finalize may run after static destructors.
    const std::scoped_lock lock(all.mutex_);
    std::erase_if(all.channels_,
                  [](auto& each) { return each.use_count() == 1 && each->wind_down(); });
    return all.channels_.emplace_back(std::move(made));
  }

 private:
  mpi_channels() {
    mpi_windows::of_process();  // First, so that peers learn of a port's end before that waits.
    at_finalize(finish, this);
  }

  static int finish(MPI_Comm, int, void* self, void*) try {
    auto& channels = static_cast<mpi_channels*>(self)->channels_;
    for (const auto& each : channels) each->leave();
    for (; !channels.empty(); std::this_thread::yield())
      std::erase_if(channels, [](auto& each) { return each->wind_down(); });
    return MPI_SUCCESS;
  } catch (...) {
    return MPI_ERR_OTHER;
  }

  std::mutex mutex_;
  std::vector<std::shared_ptr<mpi_channel>> channels_;
};

}  // namespace detail

/// Point-to-point MPI on private duplicates of the communicator, so construction is collective.
/// Below MPI_THREAD_MULTIPLE, only the thread that calls `progress` and the collectives calls MPI.
class mpi_endpoint {
 public:
  explicit mpi_endpoint(mpi_bootstrap bootstrap = {})
      : job_(bootstrap),
        rank_(bootstrap.rank()),
        size_(bootstrap.size()),
        channel_(detail::mpi_channels::open(bootstrap)) {}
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
  /// What it was made from.
  const mpi_bootstrap& bootstrap() const { return job_; }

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
  std::size_t reads_left(rank_id peer) const { return channel_->reads_left(peer); }

  static atomic_support atomics() { return atomic_support::software; }
  std::unique_ptr<atomic_window> open_window(std::size_t size) {
    return std::make_unique<detail::mpi_window>(channel_->communicator(), size);
  }

 private:
  mpi_bootstrap job_;
  rank_id rank_;
  rank_id size_;
  std::shared_ptr<detail::mpi_channel> channel_;
};

static_assert(ReadingEndpoint<mpi_endpoint> && AtomicEndpoint<mpi_endpoint>);

}  // namespace wharf
