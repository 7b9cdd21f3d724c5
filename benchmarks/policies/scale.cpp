// What rank 0's port thread spends, with ranks that are threads. It is processor time, so the ranks
// need not have cores of their own.

#include <ctime>
#include <thread>
#include <vector>

#include <wharf/parcel/endpoints/inproc.hpp>
#include <wharf/parcel/parcelport.hpp>

#include "repack/inputs.hpp"
#include "setup.hpp"
#include "support/statistics.hpp"

namespace bench {

namespace {

double thread_seconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) * 1e-9;
}

struct cost {
  double seconds = 0;
  double objects = 0;
  double tasks = 0;  ///< Each is one reservation.
};

cost spent_by_rank_0(int ranks, const setup& how, const std::filesystem::path& out) {
  std::vector<double> times;
  cost last;
  for (int round = 0; round < 3; ++round) {
    const wharf::inproc_job job(ranks);
    wharf::parcelport<wharf::inproc_endpoint> root(job, 0);
    std::vector<std::jthread> others;
    while (std::ssize(others) + 1 < ranks)
      others.emplace_back([&, rank = static_cast<int>(others.size()) + 1] {
        wharf::parcelport<wharf::inproc_endpoint> port(job, rank);
        port.barrier();
        repack(port, how, out);
      });
    root.barrier();
    const double start = thread_seconds();
    const wharf::repack_report report = repack(root, how, out);
    times.push_back(thread_seconds() - start);
    last = {0, static_cast<double>(report.objects), 0};
    for (const wharf::rank_report& each : report.ranks)
      last.tasks += static_cast<double>(each.units);
    std::filesystem::remove(out);
  }
  last.seconds = median(times);
  return last;
}

}  // namespace

void measure_scale(const std::filesystem::path& folder) {
  const auto input = [&](const char* kind, double scale) {
    const std::filesystem::path path = folder / fmt::format("{}-{}.h5", kind, scale);
    write_input(path, kind, 7, scale);
    return setup{path, {.split_elements = 0}};
  };
  const setup tiny = input("tiny-file", 1);
  setup objects = input("many-objects", 2);
  objects.options.filters = {wharf::gzip{1}};
  const setup tiny_chunks = input("tiny-chunks", 2);
  const setup big_chunks = input("signal", 8);
  const double tiny_count = 65536;  // The chunks of that input.

  fmt::print("ranks  fixed, ms  object, us  reservation, us  further chunk, us\n");
  for (const int ranks : {2, 16, 128, 512}) {
    const auto spent = [&](const setup& how) {
      return spent_by_rank_0(ranks, how, folder / "out.h5");
    };
    const double fixed = spent(tiny).seconds;
    const cost few = spent(big_chunks);
    const cost many = spent(tiny_chunks);
    const cost small = spent(objects);
    const double reservation = (few.seconds - fixed) / few.tasks;
    fmt::print("{:5} {:10.1f} {:11.1f} {:16.1f} {:18.2f}\n", ranks, fixed * 1e3,
               (small.seconds - fixed - reservation * small.tasks) / small.objects * 1e6,
               reservation * 1e6,
               (many.seconds - fixed - reservation * many.tasks) / tiny_count * 1e6);
    std::fflush(stdout);
  }
}

}  // namespace bench
