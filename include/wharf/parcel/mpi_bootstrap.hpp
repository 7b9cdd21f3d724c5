#pragma once

#include <algorithm>
#include <climits>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <vector>

#include <mpi.h>

#include <wharf/parcel/detail/mpi/api.hpp>
#include <wharf/parcel/rendezvous.hpp>

namespace wharf {

/// Takes a job's ranks from a communicator. The caller initialises and finalises MPI.
struct mpi_bootstrap {
  MPI_Comm communicator = MPI_COMM_WORLD;

  rank_id rank() const { return ask(MPI_Comm_rank); }
  rank_id size() const { return ask(MPI_Comm_size); }

  rendezvous meet() const {
    return {rank(), size(),
            [job = *this](const rendezvous::blob& mine) { return job.all_gather(mine); }};
  }

 private:
  rank_id ask(int (*question)(MPI_Comm, int*)) const {
    int answer = 0;
    detail::check_mpi(MPI_Initialized(&answer), "query MPI");
    if (answer == 0) fail("an mpi_bootstrap needs MPI_Init to be called first");
    detail::check_mpi(MPI_Finalized(&answer), "query MPI");
    if (answer != 0) fail("an mpi_bootstrap cannot be used after MPI_Finalize");
    if (communicator == MPI_COMM_NULL) fail("an mpi_bootstrap cannot take MPI_COMM_NULL");
    detail::check_mpi(MPI_Comm_test_inter(communicator, &answer), "examine the communicator");
    if (answer != 0) fail("an mpi_bootstrap cannot take an intercommunicator");
    detail::check_mpi(question(communicator, &answer), "examine the communicator");
    return answer;
  }

  std::vector<rendezvous::blob> all_gather(const rendezvous::blob& mine) const {
    std::vector<int> sizes(static_cast<std::size_t>(size()));
    const auto own = static_cast<int>(std::min<std::size_t>(mine.size(), INT_MAX));
    detail::check_mpi(MPI_Allgather(&own, 1, MPI_INT, sizes.data(), 1, MPI_INT, communicator),
                      "exchange addresses");
    if (std::ranges::fold_left(sizes, std::int64_t{0}, std::plus()) >= INT_MAX)
      fail("the ranks can share at most 2 GiB at one step of their start");
    std::vector<int> starts(sizes.size() + 1);
    std::partial_sum(sizes.begin(), sizes.end(), starts.begin() + 1);
    rendezvous::blob whole(static_cast<std::size_t>(starts.back()));
    detail::check_mpi(MPI_Allgatherv(mine.data(), own, MPI_BYTE, whole.data(), sizes.data(),
                                     starts.data(), MPI_BYTE, communicator),
                      "exchange addresses");
    std::vector<rendezvous::blob> all;
    all.reserve(sizes.size());
    for (std::size_t peer = 0; peer < sizes.size(); ++peer)
      all.emplace_back(whole.begin() + starts[peer], whole.begin() + starts[peer + 1]);
    return all;
  }
};

static_assert(Bootstrap<mpi_bootstrap>);

}  // namespace wharf
