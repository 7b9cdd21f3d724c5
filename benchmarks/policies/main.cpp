// Swaps each policy in turn in one pipeline, on two ranks of one thread each. It starts itself
// under mpiexec.

#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include <CLI/CLI.hpp>

#include <wharf/fabric.hpp>
#include <wharf/mpi.hpp>

#include "repack/inputs.hpp"
#include "setup.hpp"
#include "support/disk.hpp"
#include "support/pair.hpp"

namespace {

namespace fs = std::filesystem;
using bench::dealing;
using bench::setup;
using port_pointer = std::shared_ptr<wharf::basic_port>;

struct settings {
  bool csv = false;
  bool full = false;
  bool scale = false;
  bool is_rank = false;
  std::uint64_t seed = 7;
  std::string kind = "field";
  fs::path work;
};

template <class Endpoint, class... Args>
port_pointer open(const Args&... args) {
  return std::make_shared<wharf::parcelport<Endpoint>>(wharf::mpi_bootstrap{}, args...);
}

struct entry {
  std::string name;
  port_pointer port;
  setup how;
  std::vector<double> seconds{};
};

/// Collective. The output is synced within the time, and removed outside it.
double time_once(const entry& each, const fs::path& out, bool verify = false) {
  setup how = each.how;
  how.options.verify = verify;
  each.port->barrier();
  const bench::stopwatch clock;
  bench::repack(*each.port, how, out);
  const double taken = clock.seconds();
  if (each.port->rank() == 0) bench::remove_from_disk(out);
  each.port->barrier();
  return taken;
}

/// Collective. Verifies each entry once, times them in rotation, and gives their MB/s.
std::map<std::string, double> rotate(std::vector<entry> entries, const fs::path& out,
                                     std::size_t rounds) {
  for (const entry& each : entries) time_once(each, out, true);
  for (std::size_t round = 0; round < rounds; ++round)
    for (entry& each : entries) each.seconds.push_back(time_once(each, out));
  std::map<std::string, double> rates;
  for (const entry& each : entries)
    rates[each.name] =
        static_cast<double>(fs::file_size(each.how.in)) * 1e-6 / bench::median(each.seconds);
  return rates;
}

/// Collective. Has enough of the first half's datasets take zstd for that half to cost ten times
/// the second, and returns the ratio that it reached.
double make_lopsided(wharf::basic_port& port, setup& how, const fs::path& out) {
  constexpr int half = 64;
  const auto ratio_with = [&](int level, int count) {
    how.options.objects = {{.filters = {wharf::zstd{level}}}};
    for (int i = 0; i < count; ++i)
      how.options.objects[0].names.push_back(fmt::format("d{:03}", i * half / count));
    const auto ranks = bench::repack(port, how, out).ranks;
    return ranks[0].work_seconds / ranks[1].work_seconds;
  };
  int level = 5;
  double most = 0;
  while (most < 10 && level < 19) most = ratio_with(level += 2, half);
  int count = half;
  for (int round = 0; round < 2; ++round) {  // The first ratio includes the encoders' warm-up.
    count = std::clamp(static_cast<int>(std::lround(count * 9 / (most - 1))), 1, half);
    most = ratio_with(level, count);
  }
  return most;
}

bench::row ratio(const std::string& id, double ours, double baseline, double target,
                 const std::string& note = "") {
  return {id, "MB/s", {target}, {{id, ours, baseline, {note}}}};
}

std::vector<bench::row> measure(const settings& chosen) {
  const fs::path out = chosen.work / "out.h5";
  const std::size_t rounds = chosen.full ? 41 : 11;
  const setup plain{chosen.work / "in.h5", {.filters = {wharf::shuffle{}, wharf::gzip{6}}}};
  const auto with = [&](auto change) {
    setup how = plain;
    change(how);
    return how;
  };
  const std::map<std::string, port_pointer> ports{
      {"mpi_endpoint", open<wharf::mpi_endpoint>()},
      {"shm_endpoint", open<wharf::shm_endpoint>()},
      {"fabric_msg", open<wharf::fabric_msg>(wharf::fabric_options{"tcp"})},
      {"fabric_rdm", open<wharf::fabric_rdm>(wharf::fabric_options{"tcp;ofi_rxm"})},
      {"fabric_dgram", open<wharf::fabric_dgram>(wharf::fabric_options{"udp"})},
      {"routed", open<wharf::routed<wharf::shm_endpoint, wharf::fabric_rdm>>()}};
  const port_pointer mpi = ports.at("mpi_endpoint");
  const port_pointer tcp = ports.at("fabric_msg");

  std::vector<entry> entries;
  entries.reserve(ports.size());
  for (const auto& [name, port] : ports) entries.push_back({name, port, plain});
  for (const auto& [name, partitioner] :
       {std::pair("round_robin", dealing::round_robin),
        {"work_stealing<compressed_pointer>", dealing::stealing_compressed},
        {"work_stealing<descriptor_table>", dealing::stealing_descriptors},
        {"work_stealing<remote_execution>", dealing::stealing_remote},
        {"work_stealing by owner calls", dealing::stealing_by_calls}})
    entries.push_back({name, mpi, {plain.in, plain.options, partitioner}});
  entries.push_back({"largest_first", mpi,
                     with([](setup& how) { how.scheduler = bench::scheduling::largest_first; })});
  entries.push_back({"earliest_finish", mpi,
                     with([](setup& how) { how.scheduler = bench::scheduling::earliest_finish; })});
  entries.push_back({"output funnelled", tcp,
                     with([](setup& how) { how.options.io = wharf::io_route::funnel; })});
  entries.push_back({"both funnelled", tcp,
                     with([](setup& how) { how.options.io = wharf::io_route::funnel_all; })});
  const auto rates = rotate(entries, out, rounds);

  setup halves{
      chosen.work / "series.h5", {.filters = {wharf::shuffle{}, wharf::gzip{1}}}, dealing::halves};
  const double skew = make_lopsided(*mpi, halves, out);
  const auto lopsided = rotate(
      {{"off", mpi, halves}, {"on", mpi, {halves.in, halves.options, dealing::halves_stealing}}},
      out, rounds / 2);

  const auto rate_of = [&](const auto& port) { return rates.at(port.first); };
  const auto [slowest, fastest] = std::ranges::minmax_element(ports, {}, rate_of);
  std::vector<bench::row> rows{
      ratio("stealing", lopsided.at("on"), lopsided.at("off"), 1.6,
            fmt::format("the halves cost {:.1f} to 1", skew)),
      ratio("slowest-endpoint", rate_of(*slowest), rate_of(*fastest), 0.9,
            slowest->first + " against " + fastest->first),
      ratio("funnel", rates.at("output funnelled"), rates.at("fabric_msg"), 0.85)};
  for (const entry& each : entries) {
    const char* const baseline =
        each.port == tcp && each.name != "fabric_msg" ? "fabric_msg" : "mpi_endpoint";
    if (!chosen.csv && each.name != baseline)
      rows.push_back(ratio(each.name, rates.at(each.name), rates.at(baseline), 0,
                           fmt::format("against {}", baseline)));
  }
  return rows;
}

void launch(const settings& chosen, const bench::command& words) {
  const bench::work_folder folder(chosen.work);
  if (chosen.scale) return bench::measure_scale(folder.path());
  bench::defer_interrupts();
  bench::write_input(folder.path() / "in.h5", chosen.kind, chosen.seed, 1);
  bench::write_input(folder.path() / "series.h5", "series", chosen.seed, 1);
  for (const char* name : {"in.h5", "series.h5"}) bench::sync_to_disk(folder.path() / name);
  using bench::operator+;
  fmt::print("{}", bench::run(bench::as_pair({}) + words +
                              bench::command{"--rank", "--work", folder.path()}));
}

}  // namespace

int main(int argc, char** argv) try {
  settings chosen{.work = fs::read_symlink("/proc/self/exe").parent_path().parent_path()};
  CLI::App app("Times one repack with each policy in turn");
  app.add_flag("--csv", chosen.csv, "Print id,ours,baseline,unit");
  app.add_flag("--full", chosen.full, "Repeat more");
  app.add_flag("--scale", chosen.scale, "Measure rank 0's costs instead, with up to 512 ranks");
  app.add_option("--seed", chosen.seed, "For the inputs");
  app.add_option("--input", chosen.kind, "One of the repack benchmark's inputs (default: field)");
  app.add_option("--work", chosen.work, "A folder on a disk for the work files")->take_last();
  app.add_flag("--rank", chosen.is_rank)->group("");
  CLI11_PARSE(app, argc, argv);
  if (!chosen.is_rank) return launch(chosen, {argv + 1, argv + argc}), 0;

  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  const std::vector<bench::row> rows = measure(chosen);
  if (bench::pair_rank() == 0) chosen.csv ? bench::print_csv(rows) : bench::print_table(rows, {""});
  MPI_Finalize();
} catch (const std::exception& cause) {
  std::fprintf(stderr, "%s\n", cause.what());
  return 1;
}
