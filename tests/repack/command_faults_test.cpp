// Faults that only a whole process can meet.

#include <chrono>
#include <csignal>
#include <filesystem>
#include <thread>

#include <boost/test/unit_test.hpp>

#include "repack/process.hpp"
#include "support/folder.hpp"
#include "support/h5_facts.hpp"

using namespace test;
namespace fs = std::filesystem;

namespace {

constexpr const char* temporary = ".out.h5.wharf-part";
/// bzip2, several times over, takes long enough to be interrupted.
const std::string slowly =
    " --threads 1 -f UD=307,0,1,9 -f UD=307,0,1,9 -f UD=307,0,1,9 -f UD=307,0,1,9 in.h5 out.h5";

struct with_older_output : in_folder {
  with_older_output() {
    make_dataset(create_file(), "x", {.extent = {400, 50'000}, .chunk = {1, 50'000}});
    write_file("out.h5", "older");
    input = read_file("in.h5");
  }

  void check_untouched(const std::string& extra = "") const {
    BOOST_TEST(listing() == extra + "in.h5 out.h5");
    BOOST_TEST((read_file("in.h5") == input));
    BOOST_TEST(read_file("out.h5") == "older");
  }

  std::string input;
};

void await_data() {
  std::error_code absent;
  for (int waits = 0; fs::file_size(temporary, absent) < 20'000 || absent; ++waits) {
    BOOST_TEST_REQUIRE(waits < 6000);
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

bool has_mount_namespaces(boost::unit_test::test_unit_id) {
  return run("unshare -rm mount -t tmpfs none /tmp").status == 0;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(command_faults, with_older_output)

BOOST_AUTO_TEST_CASE(a_signal_ends_it_and_leaves_nothing) {
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGSEGV}) {
    process running("exec $R" + slowly);
    await_data();
    kill(running.id, number);
    BOOST_TEST(running.wait().status == (number == SIGSEGV ? 1 : -number));
    check_untouched();
  }
}

BOOST_AUTO_TEST_CASE(a_second_run_is_refused_and_a_killed_one_is_cleared_by_the_next) {
  process running("exec $R" + slowly);
  await_data();
  TEST_CONTAINS(run("$R in.h5 out.h5").err, "another run is writing out.h5");
  kill(running.id, SIGKILL);
  running.wait();
  check_untouched(".out.h5.wharf-part ");
  BOOST_TEST(run("$R in.h5 out.h5").status == 0);
  BOOST_TEST(listing() == "in.h5 out.h5");
  BOOST_TEST(difference() == "");
}

BOOST_AUTO_TEST_CASE(a_killed_rank_ends_the_job_and_leaves_nothing) {
  // MPICH's launcher gives the other ranks no signal that they could catch.
  const bool kills_all = run("$MPI 1 sh -c 'test -z $OMPI_COMM_WORLD_RANK'").status == 0;
  for (const char* victim : {"0", "2"}) {
    fs::create_directory("ids");
    process job(
        R"(exec $MPI 3 sh -c 'echo $$ >ids/${OMPI_COMM_WORLD_RANK:-$PMI_RANK}; exec "$0" "$@"' $R)" +
        slowly);
    await_data();
    kill(std::stoi(read_file(fs::path("ids") / victim)), SIGKILL);
    BOOST_TEST(job.wait().status != 0);
    fs::remove_all("ids");
    if (kills_all) fs::remove(temporary);
    check_untouched();
  }
}

BOOST_AUTO_TEST_CASE(an_error_on_one_rank_is_reported_once) {
  for (const auto& [command, cause] :
       {std::pair{
            "$MPI 1 $R in.h5 out.h5 : -n 2 sh -c 'ulimit -f 40000; exec \"$0\" in.h5 out.h5' $R",
            "cannot write out.h5"},
        {"$MPI 3 $R -f GZIP in.h5 out.h5", "GZIP=level"}}) {
    const outcome done = run(command);
    BOOST_TEST(done.status == 1);
    TEST_CONTAINS(done.err, cause);
    BOOST_TEST(done.err.find("wharf-repack: ") == done.err.rfind("wharf-repack: "));
    check_untouched();
  }
}

BOOST_AUTO_TEST_CASE(a_file_size_limit_is_an_error_for_data_and_metadata_alike) {
  {
    const handle file = create_file("in.h5");
    make_dataset(file, "strings", {.extent = {100'000}, .type = string_type()});
    for (int i = 0; i < 3000; ++i) make_group(file, std::to_string(i));
  }
  input = read_file("in.h5");
  for (const int blocks : {1, 1000, 10'000}) {
    const outcome done = run(fmt::format("ulimit -f {}; $R in.h5 out.h5", blocks));
    BOOST_TEST(done.status == 1);
    BOOST_TEST(done.err == "wharf-repack: cannot write out.h5: File too large\n");
    check_untouched();
  }
}

BOOST_AUTO_TEST_CASE(a_full_disk_is_an_error,
                     *boost::unit_test::precondition(has_mount_namespaces)) {
  fs::create_directory("disk");
  const outcome done =
      run(R"(unshare -rm sh -c 'mount -t tmpfs -o size=2m none disk; echo older >disk/out.h5
                              "$0" in.h5 disk/out.h5; echo $?; ls -A disk; cat disk/out.h5' $R)");
  BOOST_TEST(done.out == "1\nout.h5\nolder\n");
  TEST_CONTAINS(done.err, "cannot write disk/out.h5: No space left on device");
}

BOOST_AUTO_TEST_SUITE_END()
