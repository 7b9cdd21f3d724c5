#include "command_line.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include <CLI/CLI.hpp>

#include <wharf/core/error.hpp>
#include <wharf/repack/request_file.hpp>
#include <wharf/repack/syntax.hpp>

#include "declarations.hpp"

namespace command {
namespace {

using wharf::fail;

constexpr const char* notation = R"(Filters, applied in the order given:
  GZIP=0..9  SHUF  FLET  SZIP=pixels,NN|EC  NBIT  SOFF=factor,IN|DS  ZSTD[=level]  LZ4
  UD=number,flag,count,value,...  NONE
Layouts:
  CHUNK=AxB...  CONTI  COMPA
OBJECTS is a list of dataset paths or patterns, with commas between. Write \, for a comma in a name.
Sizes take a suffix, as in 512M or 2GiB.

Examples:
  wharf-repack -f SHUF -f GZIP=6 in.h5 out.h5
  wharf-repack -f GZIP=1 -l '/frames/*:CHUNK=1000x8x8' in.h5 out.h5
  mpirun -n 8 wharf-repack --in-place -f ZSTD=3 data.h5)";

void read_requests(wharf::repack_options& options, const std::string& path) {
  constexpr std::size_t longest = 16 * wharf::mib;
  std::ifstream file(path, std::ios::binary);
  std::string text;
  for (std::array<char, 4096> block{}; file && text.size() <= longest;) {
    file.read(block.data(), block.size());
    text.append(block.data(), static_cast<std::size_t>(file.gcount()));
  }
  if (!file.is_open() || file.bad()) wharf::fail_errno("cannot read {}", path);
  try {
    if (text.size() > longest) fail("it is over the limit of 16 MiB");
    wharf::add_requests(options, text);
  } catch (const wharf::error& cause) {
    fail("{}: {}", path, cause.what());
  }
}

wharf::message_sharing sharing(std::string text) {
  std::erase_if(text,
                [](char c) { return c == '[' || c == ']'; });  // As h5repack's tests write it.
  const std::size_t colon = text.find(':');
  const std::vector<std::string> kinds{"", ":dspace", ":dtype", ":fill", ":pline", ":attr"};
  const auto kind = std::ranges::find(kinds, text.substr(std::min(colon, text.size())));
  if (kind == kinds.end())
    fail("--ssize takes SIZE or SIZE:dspace|dtype|fill|pline|attr, not '{}'", text);
  return {byte_count<unsigned>("--ssize", text.substr(0, colon)),
          static_cast<wharf::shared_message>(kind - kinds.begin())};
}

void declare_data(declarations& add, wharf::repack_options& options) {
  add.section("Data");
  add.text(
      "-f,--filter", "[OBJECTS:]FILTER",
      [&](const std::string& text) { wharf::add_filter(options, text); },
      "Replace the filters; repeat it for a pipeline");
  add.text(
      "-l,--layout", "[OBJECTS:]LAYOUT",
      [&](const std::string& text) { wharf::add_layout(options, text); }, "Change the layout");
  add.text(
      "-e,--file", "FILE", [&](const std::string& path) { read_requests(options, path); },
      "Read -f and -l options from a file");
  add.size("-m,--minimum", options.minimum_size, "Leave smaller datasets as they are");
  add.flag("-n,--native", options.native_types, "Convert to this machine's types");
  add.flag("-X,--merge", options.merge, "Replace soft and external links by their targets");
  add.flag("-W,--prune", options.prune, "Drop external and dangling links");
  add.choice<wharf::sort_key>(
      "-q,--sort_by", options.sort_by,
      {{"creation_order", wharf::sort_key::creation_order}, {"name", wharf::sort_key::name}},
      "The order of links and attributes");
  add.choice<bool>("-z,--sort_order", options.descending,
                   {{"ascending", false}, {"descending", true}},
                   "The direction of the order of links and attributes");
}

void declare_format(declarations& add, wharf::file_format& format) {
  using strategy = wharf::space_strategy;
  add.section("File format");
  add.flag("--cloud", format.cloud, "A paged file with all its metadata in front");
  add.flag("-L,--latest", format.latest, "The newest format");
  add.number<int>("-j,--low", "BOUND", format.low,
                  "The oldest format to use: 0 earliest, 1 for 1.8, 2 for 1.10, ...");
  add.number<int>("-k,--high", "BOUND", format.high, "The newest format to use");
  add.number<unsigned>("-c,--compact", "LINKS", format.max_compact_links,
                       "The most links in a group's header; implies -L");
  add.number<unsigned>("-d,--indexed", "LINKS", format.min_indexed_links,
                       "The fewest links in an indexed group; implies -L");
  add.text(
      "-s,--ssize", "BYTES[:KIND]",
      [&](const std::string& text) { format.shared_messages.push_back(sharing(text)); },
      "Share header messages from this size; implies -L");
  add.text(
      "-u,--ublock", "FILE", [&](const std::string& path) { format.user_block = path; },
      "A new user block");
  add.size("-b,--block", format.user_block_size, "The size of the user block");
  add.size("-M,--metadata_block_size", format.metadata_block_size,
           "The least space to set aside for metadata at a time");
  add.size("-a,--alignment", format.alignment, "Align objects on multiples of this");
  add.size("-t,--threshold", format.alignment_threshold, "Align only objects of this size or more");
  add.choice<strategy>("-S,--fs_strategy", format.strategy,
                       {{"FSM_AGGR", strategy::managed},
                        {"PAGE", strategy::paged},
                        {"AGGR", strategy::aggregated},
                        {"NONE", strategy::none}},
                       "How file space is managed");
  add.choice<bool>("-P,--fs_persist", format.persist_free_space, {{"0", false}, {"1", true}},
                   "Whether free space is remembered");
  add.size("-T,--fs_threshold", format.free_space_threshold, "The smallest free space to track");
  add.size("-G,--fs_pagesize", format.page_size, "The page size");
}

void declare_plugin(declarations& add, const std::string& prefix, wharf::plugin_choice& choice,
                    const std::string& what) {
  add.text(
      prefix + "-name", "NAME", [&](const std::string& name) { choice.name = name; },
      "The " + what);
  add.number<int>(prefix + "-value", "NUMBER", choice.value, "The " + what + ", by number");
  add.text(
      prefix + "-info", "TEXT", [&](const std::string& info) { choice.info = info; },
      "The settings of the " + what);
}

std::vector<std::pair<std::string, wharf::device_use>> device_uses() {
  using use = wharf::device_use;
  return {{"auto", use::when_worthwhile}, {"scheduled", use::scheduled}, {"force", use::forced}};
}

void declare_running(declarations& add, arguments& args) {
  wharf::repack_options& options = args.options;
  using reader = wharf::catalog_reader;
  using use = wharf::device_use;
  add.section("Running");
  add.flag("--verify", options.verify,
           "Compare the output with the input before it takes its name");
  add.flag("--in-place", options.in_place, "Replace the input, after verifying");
  add.flag("--dry-run", options.dry_run, "Write nothing; show the plan and estimated sizes");
  add.flag("--json", args.json, "Print the report as JSON");
  add.number<std::uint16_t>("--threads", "COUNT", options.threads,
                            "Threads for each rank (default: its share of the cores)");
  add.early_flag("--no-mpi", "Work alone, though started by mpirun or srun");
  add.size("--memory", options.memory, "Memory for each rank (default: 512M)");
  options.devices.use = use::never;
  add.choice<use>("--devices", options.devices.use, device_uses(),
                  "Also deflate on OpenCL devices (alone: auto, where that saves time)");
  add.choice<dealer>("--partitioner", args.partitioner,
                     {{"size_balanced", dealer::size_balanced},
                      {"round_robin", dealer::round_robin},
                      {"work_stealing", dealer::work_stealing}},
                     "How work is dealt to ranks (default: work_stealing)");
  using io = wharf::io_route;
  add.choice<io>("--io", options.io,
                 {{"auto", io::automatic},
                  {"direct", io::direct},
                  {"funnel", io::funnel},
                  {"funnel-all", io::funnel_all}},
                 "Whether ranks write by themselves or through rank 0");
  add.text(
      "--trace", "FILE", [&options](const std::string& path) { options.trace = path; },
      "Write a timeline of all ranks and devices, for Perfetto");
  add.choice<reader>("--catalog", options.catalog,
                     {{"rank_0", reader::rank_0}, {"every_rank", reader::every_rank}},
                     "Who reads the input's structure");
  add.number<std::uint64_t>("--split", "ELEMENTS", options.split_elements,
                            "Share larger datasets among the ranks (default: 1000000)");

  add.section("Drivers");
  add.size("-K,--page-buffer-size", options.page_buffer_size, "A page buffer for a paged input");
  declare_plugin(add, "--src-vfd", options.source.driver, "input's file driver");
  declare_plugin(add, "--dst-vfd", options.destination.driver, "output's file driver");
  declare_plugin(add, "--src-vol", options.source.connector, "input's VOL connector");
  declare_plugin(add, "--dst-vol", options.destination.connector, "output's VOL connector");
}

/// The words in reverse, as CLI11 takes them, less the levels that h5repack 2 takes after -v and
/// -E. A bare --devices gets its value.
std::vector<std::string> words_of(int argc, const char* const* argv) {
  const auto is_level = [](std::string_view text) {
    return text.size() == 1 && text[0] >= '0' && text[0] <= '9';
  };
  std::vector<std::string> words;
  for (int i = 1; i < argc; ++i) {
    words.emplace_back(argv[i]);
    const auto is_next = [&](const auto& use) { return i + 1 < argc && use.first == argv[i + 1]; };
    if (words.back() == "--devices" && std::ranges::none_of(device_uses(), is_next))
      words.back() += "=auto";
    for (const std::string option : {"-v", "-E", "--verbose", "--enable-error-stack"}) {
      if (!words.back().starts_with(option)) continue;
      const std::string_view rest = std::string_view(argv[i]).substr(option.size());
      if (is_level(rest.substr(rest.starts_with('=') ? 1 : 0))) words.back() = option;
      if (rest.empty() && i + 1 < argc && is_level(argv[i + 1]) &&
          !std::filesystem::exists(argv[i + 1]))
        ++i;
    }
  }
  std::ranges::reverse(words);
  return words;
}

void settle_files(arguments& args, std::vector<std::string> files) {
  for (std::string* name : {&args.input, &args.output}) {
    if (!name->empty() || files.empty()) continue;
    *name = files.front();
    files.erase(files.begin());
  }
  if (!files.empty())
    fail("'{}' is one file name too many; give the input and the output", files.front());
  if (args.output.empty() && (args.options.in_place || args.options.dry_run))
    args.output = args.input;
  if (args.input.empty() || args.output.empty())
    fail("give the input and the output, as in: wharf-repack -f GZIP=6 in.h5 out.h5");
  std::error_code missing;
  if (args.options.in_place && args.input != args.output &&
      !std::filesystem::equivalent(args.input, args.output, missing))
    fail("--in-place takes one file");
}

}  // namespace

arguments parse(int argc, const char* const* argv, const std::string& version) {
  arguments args;
  std::vector<std::string> files;
  CLI::App app("Copies an HDF5 file, changing its compression and layout, on every core.",
               "wharf-repack");
  app.footer(notation);
  app.get_formatter()->column_width(34);
  app.set_version_flag("-V,--version", version);
  app.add_option("files", files, "The input and the output")->type_name("IN OUT");
  declarations add(app);
  add.text("-i,--infile", "FILE", [&](const std::string& path) { args.input = path; }, "The input");
  add.text(
      "-o,--outfile", "FILE", [&](const std::string& path) { args.output = path; }, "The output");
  add.flag("-v,--verbose", args.verbose, "Show each dataset's sizes, and where the time went");
  add.flag("-E,--enable-error-stack", args.options.print_error_stack,
           "Show libhdf5's stack with an error");
  declare_data(add, args.options);
  declare_format(add, args.options.format);
  declare_running(add, args);
  try {
    app.parse(words_of(argc, argv));
    settle_files(args, files);
  } catch (const CLI::CallForHelp&) {
    args.message = app.help();
  } catch (const CLI::CallForVersion&) {
    args.message = version + "\n";
  } catch (const CLI::ParseError& cause) {
    fail("{}; -h lists the options", cause.what());
  }
  args.options.list_datasets = args.verbose || args.json || args.options.dry_run;
  return args;
}

}  // namespace command
