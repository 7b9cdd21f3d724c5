// Four ranks, here threads, share the work that rank 0 has queued.

#include <cstdio>
#include <optional>
#include <thread>
#include <vector>

#include <wharf/atomic.hpp>

namespace {

void run_rank(const wharf::inproc_job& job, wharf::rank_id rank) {
  wharf::parcelport<wharf::inproc_endpoint> port{job, rank};
  wharf::global_heap heap{port};
  const wharf::global_queue<long> work{heap};
  const wharf::global_atomic<long> total{heap, 0};

  for (long number = 1; rank == 0 && number <= 1000; ++number) work.push(number);
  port.barrier();
  while (const std::optional<long> number = work.pop()) total.fetch_add(*number * *number);
  port.barrier();
  if (rank == 0) fmt::print("the squares add up to {}\n", total.load());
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
