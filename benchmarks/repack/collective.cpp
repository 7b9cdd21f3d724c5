// A baseline: copies the chunked dataset `x` with shuffle and deflate level 6 through parallel
// HDF5's collective writes, and prints the time taken as `wharf-repack --json` does.
#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <exception>
#include <vector>

#include <mpi.h>

#include "repack/libhdf5.hpp"
#include "support/disk.hpp"
#include "support/timing.hpp"

namespace {

namespace h5 = bench::h5;
using h5::check;
using h5::id;

void copy(const char* input, const char* output, hsize_t rank, hsize_t ranks) {
  const id source{H5Dopen2(h5::open(input), "x", H5P_DEFAULT)};
  const id type{H5Dget_type(source)};
  const id space{H5Dget_space(source)};
  const id properties{H5Dget_create_plist(source)};

  // Each rank takes whole chunks, so that libhdf5 has none to exchange.
  const hsize_t rows = h5::extent(space).at(0);
  const hsize_t chunk_rows = h5::chunk_shape(properties).at(0);
  const hsize_t chunks = (rows + chunk_rows - 1) / chunk_rows;
  const auto start = [&](hsize_t of) { return std::min(rows, chunks * of / ranks * chunk_rows); };
  const h5::slab part = h5::select_rows(source, start(rank), start(rank + 1) - start(rank));
  std::vector<std::byte> data(h5::element_count(part.memory) * H5Tget_size(type));
  check(H5Dread(source, type, part.memory, part.file, H5P_DEFAULT, data.data()));

  const id access{H5Pcreate(H5P_FILE_ACCESS)};
  check(H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL));
  const id file{H5Fcreate(output, H5F_ACC_TRUNC, H5P_DEFAULT, access)};
  check(H5Pset_shuffle(properties));
  check(H5Pset_deflate(properties, 6));
  check(H5Pset_fill_time(properties, H5D_FILL_TIME_NEVER));
  const id target{H5Dcreate2(file, "x", type, space, H5P_DEFAULT, properties, H5P_DEFAULT)};
  const id transfer{H5Pcreate(H5P_DATASET_XFER)};
  check(H5Pset_dxpl_mpio(transfer, H5FD_MPIO_COLLECTIVE));
  check(H5Dwrite(target, type, part.memory, part.file, transfer, data.data()));
}

}  // namespace

int main(int argc, char** argv) try {
  MPI_Init(&argc, &argv);
  if (argc != 3) wharf::fail("expected the arguments IN OUT");
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  check(H5open());
  MPI_Barrier(MPI_COMM_WORLD);
  const bench::stopwatch watch;
  copy(argv[1], argv[2], static_cast<hsize_t>(rank), static_cast<hsize_t>(ranks));
  bench::sync_to_disk(argv[2]);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) fmt::print("{{\"seconds\": {}}}\n", watch.seconds());
  return MPI_Finalize();
} catch (const std::exception& error) {
  std::fprintf(stderr, "bench-repack-collective: %s\n", error.what());
  return MPI_Abort(MPI_COMM_WORLD, 1);
}
