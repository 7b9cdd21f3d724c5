// Times the device pool against StarPU, plain OpenCL, oneTBB and the ideal.

#include <algorithm>
#include <cstdio>
#include <set>
#include <string>
#include <vector>

#include "devices/cases.hpp"
#include "support/process.hpp"
#include "support/report.hpp"

int main(int argc, char** argv) try {
  std::set<std::string> named(argv + 1, argv + argc);
  const bool csv = named.erase("--csv") > 0;
  const bool full = named.erase("--full") > 0;
  const bool on_gpu = named.erase("--gpu") > 0;
  std::vector<bench::device_case> cases = bench::kernel_cases(on_gpu);
  if (!on_gpu) {
    std::ranges::move(bench::host_cases(), std::back_inserter(cases));
    std::ranges::move(bench::balance_cases(), std::back_inserter(cases));
  }
  for (const std::string& word : named) {
    if (std::ranges::contains(cases, word, &bench::device_case::id)) continue;
    fmt::print(
        "usage: bench-devices [--csv] [--full] [--gpu] [ID...]\n\n"
        "--full repeats more, and adds the rows that have no target.\n"
        "--gpu runs the rows that need one device, on the first GPU. The ids:\n");
    for (const bench::device_case& each : cases) fmt::print("  {}\n", each.id);
    return word == "--help" ? 0 : 2;
  }

  bench::defer_interrupts();
  std::vector<bench::row> rows;
  for (const bench::device_case& each : cases) {
    if (named.empty() ? !full && !each.target : !named.contains(each.id)) continue;
    rows.push_back({each.id, each.unit, {each.target}, {each.measure(full ? 4 : 1)}});
    if (bench::interrupted != 0) wharf::fail("interrupted");
  }
  if (csv)
    bench::print_csv(rows);
  else
    bench::print_table(rows, {"notes"});
} catch (const std::exception& cause) {
  std::fprintf(stderr, "%s\n", cause.what());
  return 1;
}
