#pragma once

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <mpi.h>

#include "support/process.hpp"
#include "support/report.hpp"
#include "support/timing.hpp"

// Benchmarks between two processes. The program starts itself under mpiexec once for each setting
// of Open MPI that its baselines need.
namespace bench {

/// Collective. Does the work `count` times, checks it, and leaves the ranks in step.
using pair_work = std::function<void(long count)>;

struct rates {
  double ours;
  double baseline;
};

inline int pair_rank() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

/// Collective. Alternates trials of about 10 ms, since the cost of moving a cache line can change
/// within seconds, and gives the rates, per second, of the pair whose ratio is the median.
inline rates race(const pair_work& ours, const pair_work& baseline, double seconds) {
  const auto time = [](const pair_work& work, long count) {
    MPI_Barrier(MPI_COMM_WORLD);
    const stopwatch clock;
    work(count);
    double taken = clock.seconds();
    MPI_Bcast(&taken, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    return taken;
  };
  const auto calibrate = [&](const pair_work& work) {
    time(work, 1);
    long count = 4;
    while (std::min(time(work, count), time(work, count)) < 0.007) count *= 2;
    return count;
  };
  const long our_count = calibrate(ours);
  const long their_count = calibrate(baseline);
  std::vector<rates> pairs;
  for (double spent = 0; spent < seconds || pairs.size() < 5;) {
    const double first = time(ours, our_count);
    const double second = time(baseline, their_count);
    pairs.push_back(
        {static_cast<double>(our_count) / first, static_cast<double>(their_count) / second});
    spent += first + second;
  }
  std::ranges::sort(pairs, {}, [](const rates& each) { return each.ours / each.baseline; });
  return pairs[pairs.size() / 2];
}

/// The command that starts this program as two ranks, on loopback.
inline command as_pair(const command& settings) {
  return command{"mpiexec",
                 "-n",
                 "2",
                 "--mca",
                 "btl_tcp_if_include",
                 "lo",
                 "--mca",
                 "oob_tcp_if_include",
                 "lo"} +
         settings + command{std::filesystem::read_symlink("/proc/self/exe")};
}

struct pair_row {
  std::string id;
  std::string unit;
  double scale = 1;              ///< Units in one piece of work a second.
  std::optional<double> target;  ///< Rows without one run only with --full.
  command settings;              ///< For mpiexec.
  std::function<rates(double seconds)> measure;
};

namespace detail {

inline void run_as_rank(const std::vector<pair_row>& table, const command& words) {
  MPI_Init(nullptr, nullptr);
  for (const pair_row& each : table) {
    if (!std::ranges::contains(words, each.id)) continue;
    const rates result = each.measure(std::stod(words[1]));
    if (pair_rank() == 0)
      fmt::print("{} {} {}\n", each.id, result.ours * each.scale, result.baseline * each.scale);
  }
  MPI_Finalize();
}

inline std::vector<row> launch(const std::vector<pair_row>& chosen, double seconds) {
  std::vector<row> rows;
  std::vector<command> settings;
  for (const pair_row& each : chosen) {
    rows.push_back({each.id, each.unit, {each.target.value_or(0)}, {}});
    if (!std::ranges::contains(settings, each.settings)) settings.push_back(each.settings);
  }
  for (const command& setting : settings) {
    command words = as_pair(setting) + command{"--rank", std::to_string(seconds)};
    for (const pair_row& each : chosen)
      if (each.settings == setting) words.push_back(each.id);
    std::istringstream lines(run(words));
    sample result{"", 0, 0, {}};
    while (lines >> result.name >> result.ours >> *result.baseline)
      std::ranges::find(rows, result.name, &row::id)->samples.push_back(result);
  }
  for (const row& each : rows)
    if (each.samples.size() != 1) wharf::fail("{} gave no result", each.id);
  return rows;
}

}  // namespace detail

/// The whole of such a program: `[--csv] [--full] [ID...]`.
inline int pair_main(int argc, char** argv, std::vector<pair_row> table) try {
  command words(argv + 1, argv + argc);
  if (!words.empty() && words[0] == "--rank") return detail::run_as_rank(table, words), 0;
  const bool csv = std::erase(words, "--csv") > 0;
  const bool full = std::erase(words, "--full") > 0;
  for (const std::string& word : words) {
    if (std::ranges::contains(table, word, &pair_row::id)) continue;
    fmt::print("usage: {} [--csv] [--full] [ID...], where ID is one of:\n", argv[0]);
    for (const pair_row& each : table) fmt::print("  {}\n", each.id);
    return word == "--help" ? 0 : 2;
  }
  std::erase_if(table, [&](const pair_row& each) {
    return words.empty() ? !full && !each.target : !std::ranges::contains(words, each.id);
  });
  const std::vector<row> rows = detail::launch(table, full ? 1 : 2);
  csv ? print_csv(rows) : print_table(rows, {});
  return 0;
} catch (const std::exception& cause) {
  std::fprintf(stderr, "%s\n", cause.what());
  return 1;
}

}  // namespace bench
