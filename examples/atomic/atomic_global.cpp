// Ranks compete to publish the best bid, and free the ones that they beat. Run it under mpiexec.

#include <cstdio>

#include <wharf/atomic.hpp>
#include <wharf/mpi.hpp>

namespace {

struct bid {
  int bidder;
  int amount;
};

void run() {
  wharf::parcelport<wharf::mpi_endpoint> port;
  wharf::global_heap heap{port};
  const wharf::global_atomic_object<bid> best{heap, 0};

  const int amount = 100 + port.rank() * 37 % 50;
  const wharf::global_ptr<bid> mine = heap.make<bid>(port.rank(), amount);
  {
    wharf::heap_guard guard = heap.pin();  // Whatever is loaded now stays until the guard closes.
    wharf::global_ptr<bid> seen = best.load();
    bool won = false;
    while (!won && (!seen || heap.read(seen).amount < amount))
      won = best.compare_exchange_strong(seen, mine);
    guard.retire(won ? seen : mine);
  }
  port.barrier();

  const bid winner = heap.read(best.load());
  if (port.rank() == 0)
    fmt::print("rank {} wins with {}, by {}\n", winner.bidder, winner.amount, name_of(heap.way()));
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
