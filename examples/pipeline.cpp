// Repacks on MPI ranks with chosen policies: mpirun -n 4 example-pipeline IN OUT

#include <wharf/mpi.hpp>
#include <wharf/repack.hpp>

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  int status = 0;
  try {
    if (argc != 3) wharf::fail("usage: {} IN OUT", argv[0]);
    wharf::parcelport<wharf::mpi_endpoint> port{wharf::mpi_bootstrap{MPI_COMM_WORLD}};
    wharf::device_pool<wharf::greedy, wharf::host_backend> pool{
        wharf::host_backend(wharf::share_cores(port).threads)};
    wharf::repack_pipeline pipeline{wharf::work_stealing<wharf::descriptor_table>{}, port, pool};
    const auto report = pipeline.run(argv[1], argv[2], {.filters = {wharf::gzip{4}}});
    fmt::print("rank {} wrote {} bytes\n", port.rank(),
               report.ranks[static_cast<std::size_t>(port.rank())].bytes_written);
  } catch (const std::exception& cause) {
    std::fprintf(stderr, "%s\n", cause.what());
    status = 1;
  }
  MPI_Finalize();
  return status;
}
