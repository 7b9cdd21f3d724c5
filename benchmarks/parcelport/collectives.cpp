#include "collectives.hpp"

#include <algorithm>
#include <functional>

#include "work.hpp"

namespace bench {

namespace {

using words = std::vector<std::uint64_t>;

/// Repeats `step(round)`.
pair_work repeated(auto step) {
  return [step](long count) {
    for (std::uint64_t round = 0; std::cmp_less(round, count); ++round) step(round);
  };
}

int length_of(const words& items) { return static_cast<int>(items.size()); }

}  // namespace

rates race_barrier(wharf::basic_port& port, std::size_t, double seconds) {
  return race(repeated([&](std::uint64_t) { port.barrier(); }),
              repeated([](std::uint64_t) { MPI_Barrier(MPI_COMM_WORLD); }), seconds);
}

rates race_broadcast(wharf::basic_port& port, std::size_t size, double seconds) {
  words data = bulk_data(size);
  const auto checked = [&](auto broadcast) {
    return repeated([&, broadcast](std::uint64_t round) {
      const auto root = static_cast<int>(round % 2);
      data.back() = port.rank() == root ? round : ~round;
      broadcast(root);
      require(data.back() == round);
    });
  };
  return race(checked([&](int root) { port.broadcast(data, root); }), checked([&](int root) {
                MPI_Bcast(data.data(), length_of(data), MPI_UINT64_T, root, MPI_COMM_WORLD);
              }),
              seconds);
}

rates race_all_reduce(wharf::basic_port& port, std::size_t size, double seconds) {
  words mine = bulk_data(size);
  words sum(mine.size());
  const auto checked = [&](auto reduce) {
    return repeated([&, reduce](std::uint64_t round) {
      mine.back() = round;
      reduce();
      require(sum.back() == 2 * round);
    });
  };
  const auto add = [](words left, const words& right) {
    std::ranges::transform(left, right, left.begin(), std::plus());
    return left;
  };
  return race(checked([&] {
                if (mine.size() == 1)
                  sum[0] = port.all_reduce(mine[0], std::plus());
                else
                  sum = port.all_reduce(mine, add);
              }),
              checked([&] {
                MPI_Allreduce(mine.data(), sum.data(), length_of(mine), MPI_UINT64_T, MPI_SUM,
                              MPI_COMM_WORLD);
              }),
              seconds);
}

rates race_all_gather(wharf::basic_port& port, std::size_t size, double seconds) {
  words mine = bulk_data(size);
  words all(2 * mine.size());
  const auto other = static_cast<std::size_t>(1 - port.rank());
  const auto checked = [&](auto last_of_other) {
    return repeated([&, last_of_other](std::uint64_t round) {
      mine.back() = round;
      require(last_of_other() == round);
    });
  };
  return race(checked([&] {
                return mine.size() == 1 ? port.all_gather(mine[0])[other]
                                        : port.all_gather(mine)[other].back();
              }),
              checked([&] {
                MPI_Allgather(mine.data(), length_of(mine), MPI_UINT64_T, all.data(),
                              length_of(mine), MPI_UINT64_T, MPI_COMM_WORLD);
                return all[(other + 1) * mine.size() - 1];
              }),
              seconds);
}

}  // namespace bench
