#include "run.hpp"

#include <cstdio>
#include <cstdlib>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <wharf/parcel/core_share.hpp>
#include <wharf/repack.hpp>

#include "command_line.hpp"
#include "devices.hpp"
#include "display.hpp"

namespace {

std::string version() {
  unsigned major = 0;
  unsigned minor = 0;
  unsigned release = 0;
  H5get_libversion(&major, &minor, &release);
  return fmt::format("wharf-repack {} (libhdf5 {}.{}.{})", WHARF_VERSION, major, minor, release);
}

wharf::repack_report repack(wharf::basic_port& port, const command::arguments& args) {
  wharf::repack_options options = args.options;
  const wharf::core_share cores = wharf::share_cores(port);
  if (port.rank() == 0 && 2 * cores.job_cores < cores.host_cores &&
      (port.size() > 1 || std::getenv("OMPI_COMM_WORLD_SIZE")))
    command::say(
        fmt::format("the ranks are bound to {} of {} cores; give mpirun --bind-to none, or srun "
                    "--cpu-bind=none, to use them all",
                    cores.job_cores, cores.host_cores));
  command::progress_bar bar;
  if (command::progress_bar::has_terminal()) {
    options.progress = [&](const wharf::repack_progress& progress) {
      bar.update(progress);
      return true;
    };
  }
  const std::shared_ptr<wharf::basic_pool> owner = command::make_pool(
      options.threads > 0 ? options.threads : cores.threads, port.size(), options.devices);
  wharf::basic_pool& pool = *owner;
  const auto run_with = [&](auto partitioner) {
    return wharf::repack_pipeline(std::move(partitioner), port, pool)
        .run(args.input, args.output, options);
  };
  if (args.partitioner == command::dealer::round_robin) return run_with(wharf::round_robin());
  if (args.partitioner == command::dealer::size_balanced) return run_with(wharf::size_balanced());
  return run_with(wharf::work_stealing());
}

}  // namespace

bool command::has_peers() {
  for (const char* size : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"})
    if (const char* value = std::getenv(size)) return std::string_view(value) != "1";
  return std::getenv("PMIX_RANK") != nullptr;
}

int command::run(wharf::basic_port& port, int argc, const char* const* argv) {
  const bool speaks = port.rank() == 0;
  try {
    std::optional<command::arguments> args;
    std::string problem;
    try {
      args = command::parse(argc, argv, version());
      if (args->message.empty()) command::check_devices(args->options.devices.use);
    } catch (const std::exception& cause) {
      problem = cause.what();
    }
    problem = wharf::first_nonempty(port, problem);
    if (!problem.empty()) throw wharf::error(problem);

    std::string text = args->message;
    if (text.empty()) {
      const wharf::repack_report report = repack(port, *args);
      if (!speaks) return 0;
      for (const std::string& warning : report.warnings) command::say("warning: " + warning);
      if (args->options.list_datasets)
        text = (args->json ? command::as_json : command::as_table)(report, args->options.dry_run);
    }
    if (speaks && (std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0))
      wharf::fail_errno("the work is done, but its report cannot be printed");
    return 0;
  } catch (const wharf::peer_lost& cause) {
    if (speaks || cause.rank() == 0) say(cause.what());
    return 1;
  } catch (const wharf::error& cause) {
    if (speaks) command::say(cause.what());
    return 1;
  }
}

int command::run_launched(wharf::basic_port& port, int argc, const char* const* argv) {
  int status = 1;
  if (port.size() == 1 && has_peers() && !std::getenv("PMIX_RANK"))
    say("the launcher started several tasks, but MPI sees one; with srun, add --mpi=pmix");
  else
    status = run(port, argc, argv);
  try {
    port.barrier();
  } catch (const wharf::peer_lost&) {  // NOLINT(bugprone-empty-catch): the outcome is settled.
  }
  return status;
}
