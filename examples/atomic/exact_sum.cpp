// The exact sum has the same digits under mpiexec with any number of ranks. The plain one does not.

#include <cstdio>
#include <functional>
#include <numeric>
#include <vector>

#include <wharf/gmp.hpp>
#include <wharf/mpi.hpp>

namespace {

void run() {
  wharf::parcelport<wharf::mpi_endpoint> port;
  wharf::global_heap heap{port};
  std::vector<double> terms;
  for (int n = port.rank() + 1; n <= 1'000'000; n += port.size()) terms.push_back(1.0 / n);

  const wharf::exact_sum sum{heap};
  sum.add(terms);
  const double plain = port.all_reduce(std::reduce(terms.begin(), terms.end()), std::plus());
  if (port.rank() == 0) fmt::print("exact {}, plain {}\n", sum.value(), plain);
  port.barrier();
}

}  // namespace

int main() try {
  MPI_Init(nullptr, nullptr);
  run();
  MPI_Finalize();
} catch (const std::exception& cause) {
  std::fprintf(stderr, "%s\n", cause.what());
  return 1;
}
