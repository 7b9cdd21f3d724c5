// wharf-repack as users run it.

#include <algorithm>
#include <filesystem>

#include <boost/test/unit_test.hpp>
#include <nlohmann/json.hpp>

#include "repack/process.hpp"
#include "support/folder.hpp"
#include "support/h5_facts.hpp"

using namespace test;
using ids = std::vector<int>;

namespace {

struct with_input : in_folder {
  with_input() {
    const handle file = create_file();
    make_dataset(file, "x", {.extent = {1100, 1000}, .chunk = {100, 1000}});
    make_dataset(file, "y\033[2J\"\xff", {.extent = {100}});
  }
};

/// Returns its stdout.
std::string succeed(const std::string& command) {
  std::filesystem::remove("out.h5");
  const outcome done = run(command);
  BOOST_REQUIRE_MESSAGE(done.status == 0, command << ": " << done.err);
  return done.out;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(command, with_input)

BOOST_AUTO_TEST_CASE(options_and_file_names_come_in_any_order) {
  write_file("requests", "# shuffle first\r\n\r\n-f  SHUF \r\n");
  for (const char* words :
       {"-f SHUF -f GZIP=1 in.h5 out.h5", "in.h5 out.h5 -fSHUF --filter=GZIP=1",
        "-o out.h5 -f SHUF --infile in.h5 --filter GZIP=1", "-e requests -f GZIP=1 -- in.h5 out.h5",
        "-v 2 -E -m 1K --memory=64MiB --threads 3 -f SHUF in.h5 -f GZIP=1 out.h5"}) {
    succeed("$R " + std::string(words));
    BOOST_TEST(storage_of("x").filters == (ids{2, 1}));
    BOOST_TEST(difference() == "");
  }
}

BOOST_AUTO_TEST_CASE(every_option_of_h5repack_is_taken_short_and_long) {
  write_file("block", "mine");
  for (const char* words : {"-n -X -W -q name -z descending -j 0 -k 2 -L -c 8 -d 6 -s 8:dtype -u "
                            "block -b 512 -M 8192 -a 8 -t 1 -S PAGE -P 1 -T 5 -G 512 -K 65536",
                            "--native --merge --prune --sort_by=name --sort_order=descending "
                            "--low=0 --high=2 --latest --compact=8 --indexed=6 --ssize=8 "
                            "--ublock=block --block=512 --metadata_block_size=8192 --alignment=8 "
                            "--threshold=1 --fs_strategy=PAGE --fs_persist=1 --fs_threshold=5 "
                            "--fs_pagesize=512 --page-buffer-size=65536 --src-vfd-name=sec2 "
                            "--dst-vfd-value=0 --src-vol-name=native --enable-error-stack=2"}) {
    succeed("$R in.h5 out.h5 " + std::string(words));
    const std::string content = read_file("out.h5");
    BOOST_TEST((content.starts_with("mine") && content[512 + 8] == 3 && content.size() % 512 == 0));
    BOOST_TEST(numbers_of("x") == numbers_of("x", "in.h5"));
  }
  TEST_CONTAINS(succeed("$R -h"), "--fs_pagesize");
  TEST_CONTAINS(succeed("$R -V"), "wharf-repack 0.");
}

BOOST_AUTO_TEST_CASE(a_mistake_gets_one_line_and_status_1) {
  write_file("requests", "-f SHUF\n-f GZIP\n");
  for (const auto& [words, cause] : std::vector<std::pair<std::string, std::string>>{
           {"", "give the input"},
           {"in.h5 out.h5 more.h5", "more.h5"},
           {"--fast in.h5 out.h5", "--fast"},
           {"in.h5 out.h5 -f", "--filter"},
           {"-f GZIP in.h5 out.h5", "GZIP=level"},
           {"-e requests in.h5 out.h5", "requests: line 2"},
           {"-e absent in.h5 out.h5", "cannot read absent"},
           {"--threads -1 in.h5 out.h5", "--threads"},
           {"--memory lots in.h5 out.h5", "--memory"},
           {"-S FAST in.h5 out.h5", "FSM_AGGR|PAGE"},
           {"-s 8:all in.h5 out.h5", "dspace"},
           {"--in-place in.h5 out.h5", "one file"},
           {"in.h5 in.h5", "--in-place"},
           {"absent.h5 out.h5", "absent.h5"}}) {
    const outcome done = run("$R " + words);
    BOOST_TEST(done.status == 1);
    TEST_CONTAINS(done.err, cause);
    BOOST_TEST(std::ranges::count(done.err, '\n') == 1);
    BOOST_TEST(listing() == "in.h5 requests");
  }
  TEST_CONTAINS(run("$R -E requests out.h5").err, "requests is not an HDF5 file");
}

BOOST_AUTO_TEST_CASE(it_is_silent_unless_asked_and_names_stay_text) {
  const outcome quiet = run("$R -f GZIP=1 in.h5 out.h5");
  BOOST_TEST(quiet.out + quiet.err == "");
  const std::string table = succeed("$R -v -f GZIP=1 in.h5 out.h5");
  for (const char* part :
       {"4.4 MB", "CHUNK=100x1000", "GZIP=1", "/y\\x1b[2J", "the whole file", "Time: "})
    TEST_CONTAINS(table, part);
  BOOST_TEST(run("$R --json in.h5 out.h5 >/dev/full").status == 1);
  TEST_CONTAINS(succeed("$R --dry-run -f GZIP=1 in.h5"), "Estimate");
  BOOST_TEST(listing() == "in.h5");
}

BOOST_AUTO_TEST_CASE(under_mpirun_every_rank_writes_and_one_reports) {
  for (const int ranks : {2, 3, 5}) {
    const auto report = nlohmann::json::parse(
        succeed(fmt::format("$MPI {} $R --json -f SHUF -f GZIP=6 in.h5 out.h5 {}", ranks,
                            ranks == 3 ? "--partitioner round_robin --catalog every_rank"
                                       : "--partitioner size_balanced")));
    BOOST_TEST(difference() == "");
    BOOST_TEST(report["output_bytes"] == std::filesystem::file_size("out.h5"));
    BOOST_TEST(report["datasets"][0]["output_bytes"] == storage_of("x").bytes);
    BOOST_TEST(report["datasets"][1]["path"] == "/y\033[2J\"\uFFFD");
    BOOST_TEST(std::ssize(report["ranks"]) == ranks);
    for (const auto& rank : report["ranks"]) BOOST_TEST(rank["bytes_written"] > 0);
  }
}

BOOST_AUTO_TEST_CASE(by_default_ranks_steal_work_and_a_trace_is_json) {
  succeed("$MPI 3 $R -f SHUF -f GZIP=6 --trace trace.json in.h5 out.h5");
  BOOST_TEST(difference() == "");
  BOOST_TEST(nlohmann::json::parse(read_file("trace.json"))["traceEvents"].size() > 6U);
}

BOOST_AUTO_TEST_CASE(without_a_launcher_mpi_is_not_started) {
  const std::string broken = "OMPI_MCA_pml=unheard-of MPIR_CVAR_CH4_NETMOD=unheard-of ";
  succeed(broken + "$R in.h5 out.h5");
  BOOST_TEST(run(broken + "$MPI 2 $R in.h5 out.h5").status != 0);
}

BOOST_AUTO_TEST_CASE(ranks_with_outputs_of_their_own_need_no_mpi) {
  const std::string each =
      R"($MPI 2 sh -c 'exec "$0" "$@" in.h5 out${OMPI_COMM_WORLD_RANK:-$PMI_RANK}.h5' $R)";
  TEST_CONTAINS(run(each).err, "--no-mpi");
  succeed(each + " --no-mpi");
  BOOST_TEST(listing() == "in.h5 out0.h5 out1.h5");
}

BOOST_AUTO_TEST_CASE(a_terminal_gets_a_progress_bar_that_is_erased) {
  make_dataset(create_file(), "x", {.extent = {100, 40'000}, .chunk = {1, 40'000}});
  const outcome done =
      process("$R --threads 1 -f UD=307,0,1,9 -f UD=307,0,1,9 in.h5 out.h5", true).wait();
  for (const char* part : {"% [", "B/s", " left"}) TEST_CONTAINS(done.err, part);
  BOOST_TEST(done.err.ends_with("\r\033[K"));
}

#ifdef WHARF_HAS_OPENCL

BOOST_AUTO_TEST_CASE(forced_devices_encode_the_chunks) {
  for (const char* launch : {"$R --devices force", "$MPI 2 $R --devices=force"}) {
    const auto report =
        nlohmann::json::parse(succeed(launch + std::string(" --json -f GZIP=4 in.h5 out.h5")));
    std::size_t bytes = 0;
    for (const auto& rank : report["ranks"]) bytes += rank["device_bytes"].get<std::size_t>();
    BOOST_TEST(bytes >= 4'400'000U);
    BOOST_TEST(difference() == "");
  }
}

BOOST_AUTO_TEST_CASE(opencl_is_loaded_only_when_asked_and_a_driver_only_when_used) {
  const auto loads = [](const std::string& words, const char* library) {
    return run("LD_DEBUG=files $R -f GZIP=1 " + words + " in.h5 out.h5").err.contains(library);
  };
  BOOST_TEST(!loads("", "libOpenCL"));
  BOOST_TEST(loads("--devices", "libOpenCL"));
  BOOST_TEST(!loads("--devices", "libpocl"));
  BOOST_TEST(loads("--devices", "too short"));
}

BOOST_AUTO_TEST_CASE(devices_without_a_driver_is_an_error) {
  for (const char* words : {"--devices", "--devices=scheduled", "--devices=force"}) {
    const outcome done =
        run("OCL_ICD_VENDORS=$PWD $R -f GZIP=1 " + std::string(words) + " in.h5 out.h5");
    BOOST_TEST(done.status == 1);
    BOOST_CHECK_MESSAGE(done.err.contains("no OpenCL device"), done.err);
    BOOST_TEST(listing() == "in.h5");
  }
}

#endif

BOOST_AUTO_TEST_SUITE_END()
