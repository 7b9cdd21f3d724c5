#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <iterator>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <CLI/CLI.hpp>

#include "repack/measure.hpp"
#include "repack/plan.hpp"
#include "support/chart.hpp"
#include "support/disk.hpp"
#include "support/process.hpp"
#include "support/report.hpp"

namespace bench {
namespace {

struct options {
  fs::path programs = fs::read_symlink("/proc/self/exe").parent_path();
  bool csv = false;
  bool full = false;
  bool features = false;
  bool devices = false;
  std::uint64_t seed = 1;
  double scale = 1;
  std::vector<std::string> only;
  std::string dir;
  std::string work = programs.parent_path();
  std::string command = programs / "wharf-repack";
  std::string chart;
};

void declare(CLI::App& app, options& chosen) {
  app.add_flag("--csv", chosen.csv, "Print id,ours,baseline,unit in place of the table");
  app.add_flag("--full", chosen.full, "Repeat more; add other tools and large inputs");
  app.add_flag("--features", chosen.features, "Time the features that have no target instead");
  app.add_flag("--devices", chosen.devices, "Time the deflate kernels against the host instead");
  app.add_option("--seed", chosen.seed, "Of the inputs' shapes and values")->capture_default_str();
  app.add_option("--scale", chosen.scale, "Of the inputs' sizes and the time spent repeating")
      ->check(CLI::Range(0.001, 1000.0))
      ->capture_default_str();
  app.add_option("--only", chosen.only, "Run only these rows: ID,...")->delimiter(',');
  app.add_option("--dir", chosen.dir, "Time this folder's HDF5 files in place of generated ones")
      ->check(CLI::ExistingDirectory);
  app.add_option("--work", chosen.work, "A folder on a disk for the work files")
      ->capture_default_str();
  app.add_option("--command", chosen.command, "The program to time")->capture_default_str();
  app.add_option("--chart", chosen.chart, "Also draw the ratios in this SVG file");
}

plan choose_rows(const options& chosen) {
  plan rows = chosen.dir.empty() ? default_plan(chosen.scale) : folder_plan(chosen.dir);
  if (chosen.features)
    rows = feature_plan(chosen.scale);
  else if (chosen.devices)
    rows = devices_plan(chosen.scale);
  else if (chosen.full && chosen.dir.empty())
    std::ranges::move(further_plan(chosen.scale), std::back_inserter(rows));
  for (planned_row& one : rows)
    one.seconds *= (chosen.features || chosen.devices ? 1 : chosen.scale) * (chosen.full ? 6 : 1);
  if (chosen.only.empty()) return rows;

  std::vector<std::string> ids;
  std::ranges::transform(rows, std::back_inserter(ids), &planned_row::id);
  for (const auto& id : chosen.only)
    if (!std::ranges::contains(ids, id))
      wharf::fail("no row is called {}; these options give {}", id, fmt::join(ids, ","));
  std::erase_if(rows, [&](const auto& one) { return !std::ranges::contains(chosen.only, one.id); });
  return rows;
}

std::string cell(std::optional<double> value, int decimals) {
  return value ? fmt::format("{:.{}f}", *value, decimals) : "";
}

cells detail_headings() { return {"ours s", "baseline s", "rounds", "size", "peak MiB"}; }

sample to_sample(const std::string& name, const measurement& result, bool too_large) {
  const auto& [ours, baseline, rounds] = result.seconds;
  sample out{name, result.input_megabytes / ours, {}, {}};
  out.details = {cell(ours, 4), "", "", (too_large ? "over: " : "") + cell(result.size_ratio, 3),
                 cell(result.peak_mib, 0)};
  if (rounds > 0) {
    out.baseline = result.input_megabytes / baseline;
    out.details[1] = cell(baseline, 4);
    out.details[2] = std::to_string(rounds);
  }
  return out;
}

/// Adds to `problems` what fails the run without having to stop it.
row measure_row(const workbench& bench, const planned_row& planned, cells& problems) {
  row done{planned.id, "MB/s", planned.target, {}};
  for (const trial& work : planned.trials) {
    const std::string label = planned.id + (work.name == planned.id ? "" : ", " + work.name);
    fmt::print(stderr, "{}\n", label);
    try {
      const measurement result = measure(bench, work, planned.against, planned.seconds);
      const bool too_large = planned.size_limit && result.size_ratio > planned.size_limit;
      if (too_large)
        problems.push_back(fmt::format("{}: the output is {:.3f} times h5repack's size, over {}",
                                       label, *result.size_ratio, *planned.size_limit));
      done.samples.push_back(to_sample(work.name, result, too_large));
    } catch (const std::exception& error) {
      // Among a user's files, one that h5repack or libhdf5 cannot read should not hide the rest.
      if (!work.file || interrupted != 0) wharf::fail("{}: {}", label, error.what());
      problems.push_back(fmt::format("{} is left out: {}", label, error.what()));
    }
  }
  return done;
}

bool run_benchmark(const options& chosen) {
  const plan planned = choose_rows(chosen);
  defer_interrupts();
  const work_folder work{chosen.work};
  const workbench bench{chosen.command, chosen.programs / "bench-repack-collective", work.path(),
                        chosen.seed};
  std::vector<row> rows;
  cells problems;
  for (const planned_row& one : planned)
    if (row done = measure_row(bench, one, problems); !done.samples.empty())
      rows.push_back(std::move(done));

  if (chosen.csv)
    print_csv(rows);
  else
    print_table(rows, detail_headings());
  std::fflush(stdout);
  for (const auto& problem : problems) fmt::print(stderr, "bench-repack: {}\n", problem);
  if (!chosen.chart.empty()) write_chart(chosen.chart, "wharf-repack: speed over baseline", rows);
  return problems.empty();
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  CLI::App app{"Times wharf-repack against h5repack and checks its output",
               "benchmarks/run repack"};
  bench::options chosen;
  bench::declare(app, chosen);
  CLI11_PARSE(app, argc, argv);
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  return bench::run_benchmark(chosen) ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "bench-repack: %s\n", error.what());
  return 1;
}
