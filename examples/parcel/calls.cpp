// Calls, futures and a coroutine, on the ranks of any hosts: mpirun -n 2 example-calls

#include <numeric>
#include <span>
#include <vector>

#include <wharf/fabric.hpp>
#include <wharf/mpi.hpp>

namespace {

int add(int a, int b) { return a + b; }
double total(std::span<const double> numbers) {
  return std::reduce(numbers.begin(), numbers.end());
}

wharf::future<int> add_three(wharf::basic_port& port, wharf::rank_id peer, int a, int b, int c) {
  const int sum = co_await port.call<&add>(peer, a, b);
  co_return co_await port.call<&add>(peer, sum, c);
}

void run() {
  // Shared memory within a host, and libfabric between hosts.
  wharf::parcelport<wharf::routed<wharf::shm_endpoint, wharf::fabric_rdm>> port{
      wharf::mpi_bootstrap{}};
  const wharf::rank_id peer = (port.rank() + 1) % port.size();
  const std::vector<double> halves(1'000'000, 0.5);

  const int three = port.call<&add>(peer, 1, 2).get(std::chrono::seconds(10));
  const int six = add_three(port, peer, 1, 2, 3).get();
  auto printed = port.call<&total>(peer, halves).then([&](double sum) {
    fmt::print("rank {} answered {}, {} and {}\n", peer, three, six, sum);
  });
  printed.get();
  port.quiesce();
}

}  // namespace

int main(int argc, char** argv) try {
  MPI_Init(&argc, &argv);
  run();
  MPI_Finalize();
} catch (const std::exception& cause) {
  std::fprintf(stderr, "%s\n", cause.what());
  return 1;
}
