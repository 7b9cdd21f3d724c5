#pragma once

#include <array>
#include <cstddef>
#include <deque>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include <mpi.h>

#include <wharf/core/error.hpp>
#include <wharf/parcel/endpoint.hpp>

namespace wharf {

namespace detail {

inline void check_mpi(int code, std::string_view action) {
  if (code == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  fail("cannot {}: {}", action, text.data());
}

}  // namespace detail

/// Takes a job's ranks from a communicator. The caller initialises and finalises MPI.
struct mpi_bootstrap {
  MPI_Comm communicator = MPI_COMM_WORLD;
};

/// Point-to-point MPI on a private duplicate of the communicator, so construction is collective.
/// Only the thread that drives the port calls MPI: MPI_THREAD_FUNNELED is enough.
class mpi_endpoint {
 public:
  explicit mpi_endpoint(mpi_bootstrap bootstrap = {}) {
    int initialized = 0;
    detail::check_mpi(MPI_Initialized(&initialized), "query MPI");
    if (initialized == 0) fail("an mpi_endpoint needs MPI_Init to be called first");
    detail::check_mpi(MPI_Comm_dup(bootstrap.communicator, &comm_), "duplicate the communicator");
    detail::check_mpi(MPI_Comm_set_errhandler(comm_, MPI_ERRORS_RETURN), "set the error handler");
    detail::check_mpi(MPI_Comm_rank(comm_, &rank_), "get the rank");
    detail::check_mpi(MPI_Comm_size(comm_, &size_), "count the ranks");
  }
  mpi_endpoint(const mpi_endpoint&) = delete;
  mpi_endpoint& operator=(const mpi_endpoint&) = delete;

  ~mpi_endpoint() {
    int finalized = 0;
    MPI_Finalized(&finalized);
    if (finalized != 0) return;
    // Waiting could hang while one rank unwinds, and MPI may still use the buffers: give them up.
    for (auto* transfers : {&sends_, &receives_}) {
      for (transfer& pending : *transfers) {
        MPI_Request_free(&pending.request);
        [[maybe_unused]] const message* const abandoned = pending.content.release();
      }
    }
    MPI_Comm_free(&comm_);
  }

  rank_id rank() const { return rank_; }
  rank_id size() const { return size_; }

  void send(rank_id peer, std::vector<std::byte> data) {
    transfer outgoing{MPI_REQUEST_NULL, std::make_unique<message>(message{rank_, std::move(data)})};
    const auto& content = outgoing.content->data;
    detail::check_mpi(MPI_Isend(content.data(), static_cast<int>(content.size()), MPI_BYTE, peer, 0,
                                comm_, &outgoing.request),
                      "send a message");
    sends_.push_back(std::move(outgoing));
  }

  bool sending() {
    while (!sends_.empty() && sends_.front().done()) sends_.pop_front();
    return !sends_.empty();
  }

  std::optional<message> poll() {
    sending();
    // Open MPI's probe reports only what had arrived before it made progress, so ask twice.
    if (!start_receive()) start_receive();
    if (receives_.empty() || !receives_.front().done()) return std::nullopt;
    message next = std::move(*receives_.front().content);
    receives_.pop_front();
    return next;
  }

 private:
  struct transfer {
    MPI_Request request;
    std::unique_ptr<message> content;

    bool done() {
      int flag = 0;
      detail::check_mpi(MPI_Test(&request, &flag, MPI_STATUS_IGNORE), "transfer a message");
      return flag != 0;
    }
  };

  bool start_receive() {
    int found = 0;
    MPI_Message match = MPI_MESSAGE_NULL;
    MPI_Status status;
    detail::check_mpi(MPI_Improbe(MPI_ANY_SOURCE, 0, comm_, &found, &match, &status),
                      "look for messages");
    if (found == 0) return false;
    int count = 0;
    detail::check_mpi(MPI_Get_count(&status, MPI_BYTE, &count), "measure a message");
    transfer incoming{MPI_REQUEST_NULL, std::make_unique<message>()};
    incoming.content->source = status.MPI_SOURCE;
    incoming.content->data.resize(static_cast<std::size_t>(count));
    detail::check_mpi(
        MPI_Imrecv(incoming.content->data.data(), count, MPI_BYTE, &match, &incoming.request),
        "receive a message");
    receives_.push_back(std::move(incoming));
    return true;
  }

  MPI_Comm comm_ = MPI_COMM_NULL;
  rank_id rank_ = 0;
  rank_id size_ = 0;
  std::deque<transfer> sends_;
  std::deque<transfer> receives_;
};

static_assert(EndpointPolicy<mpi_endpoint>);

}  // namespace wharf
