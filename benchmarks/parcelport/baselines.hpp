#pragma once

#include <cstddef>

#include <rdma/fabric.h>

#include "support/pair.hpp"

// Plain MPI and bare libfabric. Rank 0 sends, and rank 1 receives or answers.
namespace bench {

/// 8 bytes a message, in windows of 64.
pair_work mpi_rate();
pair_work mpi_ping_pong();
pair_work mpi_bulk(std::size_t size);

pair_work fabric_ping_pong(fi_ep_type type, const char* provider);
pair_work fabric_bulk(fi_ep_type type, const char* provider, std::size_t size);

}  // namespace bench
