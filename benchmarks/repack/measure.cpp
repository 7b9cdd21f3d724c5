#include "repack/measure.hpp"

#include <nlohmann/json.hpp>

#include "repack/inputs.hpp"
#include "repack/verify.hpp"
#include "support/disk.hpp"
#include "support/process.hpp"

namespace bench {
namespace {

/// One side of a comparison.
struct tool {
  command words;  ///< All but the two file names.
  fs::path output;
  bool times_itself = false;  ///< Prints `{"seconds": ...}`, which leaves start-up out.
  bool then_h5diff = false;

  /// Clears the way for the command that it returns.
  command prepare(const fs::path& input) const {
    remove_from_disk(output);
    return words + command{input, output};
  }

  double time(const fs::path& input) const {
    const command line = prepare(input);
    const stopwatch watch;
    const std::string printed = run(line);
    if (then_h5diff) run({"h5diff", input, output});
    sync_to_disk(output);
    const double seconds = watch.seconds();
    return times_itself ? nlohmann::json::parse(printed).at("seconds").get<double>() : seconds;
  }
};

command on_ranks(const char* ranks, const std::string& program) {
  return {"mpirun", "-n", ranks, program};
}

command our_ranks(const workbench& bench, const char* ranks, const request& asked) {
  return on_ranks(ranks, bench.our_command) + command{"--threads", "1", "--json"} + asked.flags();
}

tool our_tool(const workbench& bench, const trial& work, rival against) {
  const fs::path output = bench.folder / "ours.h5";
  if (against == rival::one_rank || against == rival::parallel_hdf5)
    return {our_ranks(bench, "2", work.asked), output, true};
  command words{bench.our_command};
  if (against == rival::h5repack_and_h5diff) words.emplace_back("--verify");
  if (!work.devices.empty()) words.push_back("--devices=" + work.devices);
  return {words + work.asked.flags(), output};
}

tool rival_tool(const workbench& bench, const request& asked, rival against) {
  const fs::path output = bench.folder / "baseline.h5";
  switch (against) {
    case rival::one_rank:
      return {our_ranks(bench, "1", asked), output, true};
    case rival::host_alone:
      return {command{bench.our_command} + asked.flags(), output};
    case rival::nccopy:
      return {{"nccopy", "-k", "nc4", "-s", "-d", "6"}, output};
    case rival::parallel_hdf5:
      return {on_ranks("2", bench.collective_command), output, true};
    default:
      return {command{"h5repack"} + asked.flags(), output, false,
              against == rival::h5repack_and_h5diff};
  }
}

fs::path input_file(const workbench& bench, const trial& work) {
  if (work.file) return *work.file;
  fs::path file = bench.folder / fmt::format("{}-{}.h5", work.kind, work.scale);
  if (!fs::exists(file)) {
    write_input(file, work.kind, bench.seed, work.scale);
    sync_to_disk(file);
  }
  if (!work.stored_as) return file;
  const tool maker{command{"h5repack"} + work.stored_as->flags(), bench.folder / "stored.h5"};
  maker.time(file);
  return maker.output;
}

double megabytes(const fs::path& file) { return static_cast<double>(fs::file_size(file)) / 1e6; }

}  // namespace

measurement measure(const workbench& bench, const trial& work, rival against, double seconds) {
  const fs::path input = input_file(bench, work);
  const tool ours = our_tool(bench, work, against);
  measurement result;
  result.input_megabytes = megabytes(input);
  if (!ours.times_itself) result.peak_mib = peak_mib(ours.prepare(input));

  if (against == rival::nobody) {
    result.seconds.ours = ours.time(input);
  } else {
    const tool theirs = rival_tool(bench, work.asked, against);
    result.seconds =
        alternate([&] { return ours.time(input); }, [&] { return theirs.time(input); }, seconds);
    result.size_ratio = megabytes(ours.output) / megabytes(theirs.output);
    if (work.like_the_rivals) {
      verify_file(theirs.output, ours.output, {});
      return result;
    }
    if (against != rival::h5repack) verify_dataset(input, theirs.output, "x", work.asked);
  }
  verify_file(input, ours.output, work.asked);
  if (against == rival::nobody) remove_from_disk(input);  // Kept, these would add up to 6 GB.
  return result;
}

}  // namespace bench
