// Four ranks, here threads, send their squares to rank 0.

#include <thread>
#include <vector>

#include <wharf/parcel.hpp>

namespace {

struct tally {
  void add(int number) { sum += number; }
  int sum = 0;
};

void run_rank(const wharf::inproc_job& job, wharf::rank_id rank) {
  wharf::parcelport<wharf::inproc_endpoint> port{job, rank};
  tally mine;
  const auto bound = port.bind(mine);
  port.barrier();
  port.post<&tally::add>(0, rank * rank);
  port.barrier();
  if (rank == 0) fmt::print("the squares add up to {}\n", mine.sum);
}

}  // namespace

int main() try {
  const wharf::inproc_job job(4);
  std::vector<std::jthread> ranks;
  while (std::ssize(ranks) < job.size()) ranks.emplace_back(run_rank, job, ranks.size());
} catch (const std::exception& cause) {
  std::fprintf(stderr, "%s\n", cause.what());
  return 1;
}
