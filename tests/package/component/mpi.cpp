#include <wharf/mpi.hpp>

int main() try {
  MPI_Init(nullptr, nullptr);
  fmt::print("{} rank\n", wharf::parcelport<wharf::mpi_endpoint>().size());
  MPI_Finalize();
} catch (const std::exception&) {
  return 1;
}
