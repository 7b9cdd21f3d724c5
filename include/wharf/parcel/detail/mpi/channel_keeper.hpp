#pragma once

#include <memory>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include <wharf/parcel/detail/mpi/channel.hpp>
#include <wharf/parcel/detail/mpi/window_keeper.hpp>

namespace wharf::detail {

/// Keeps the channels of this process, so that closing a port need not wait for other ranks. Those
/// of closed ports are wound down as new ones open, and all of them in MPI_Finalize.
class mpi_channel_keeper {
 public:
  static std::shared_ptr<mpi_channel> open(const mpi_bootstrap& job) {
    auto made = std::make_shared<mpi_channel>(job);
    static auto& all = *new mpi_channel_keeper;  // MPI_Finalize may run after static destructors.
    const std::scoped_lock lock(all.mutex_);
    std::erase_if(all.channels_,
                  [](auto& each) { return each.use_count() == 1 && each->wind_down(); });
    return all.channels_.emplace_back(std::move(made));
  }

 private:
  mpi_channel_keeper() {
    // First, so that peers learn of a port's end before that waits.
    mpi_window_keeper::of_process();
    at_finalize(finish, this);
  }

  static int finish(MPI_Comm, int, void* self, void*) try {
    auto& channels = static_cast<mpi_channel_keeper*>(self)->channels_;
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

}  // namespace wharf::detail
