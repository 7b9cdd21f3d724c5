// Repacks on hosts made from network and mount namespaces.

#include <chrono>
#include <filesystem>

#include <wharf/fabric.hpp>

#include "repack/harness.hpp"
#include "repack/mixed_input.hpp"
#include "support/processes.hpp"

using namespace test;

namespace {

struct two_folders : in_folder {
  two_folders() {
    write_mixed_input();
    shell("mkdir from to && mv in.h5 from");
  }
};

/// Runs the command on three hosts, the last two after `prepare`. Returns what rank 0 printed.
std::string repack_on_hosts(const std::string& prepare, const std::string& flags = "") {
  const auto errors = on_hosts(3, [&](const wharf::tcp_bootstrap& job) {
    shell(
        fmt::format("{} && WHARF_RANK={} WHARF_SIZE=3 WHARF_ROOT={} WHARF_TOKEN=secret '{}' -v -f "
                    "SHUF -f GZIP=4 "
                    "--split 1000 --partitioner size_balanced {} from/in.h5 to/out.h5 >>said 2>&1",
                    job.rank == 0 ? "true" : prepare, job.rank, job.root, WHARF_REPACK, flags));
  });
  const std::string said = read_file("said");
  return errors == std::vector<std::string>(3, "no error") ? said : "failed: " + said;
}

void check_output() {
  BOOST_TEST(listing("to") == "out.h5");
  BOOST_TEST(difference("from/in.h5", "to/out.h5") == "");
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(hosts, two_folders, *boost::unit_test::precondition(can_make_hosts))

BOOST_AUTO_TEST_CASE(only_rank_0_sees_the_output) {
  const std::string said = repack_on_hosts("mount -t tmpfs none to");
  BOOST_CHECK_MESSAGE((said.contains("B through rank 0") && !said.contains("read through")), said);
  check_output();
}

BOOST_AUTO_TEST_CASE(only_rank_0_sees_the_input) {
  const std::string said = repack_on_hosts("mount -t tmpfs none from");
  TEST_CONTAINS(said, "read through rank 0");
  check_output();
}

BOOST_AUTO_TEST_CASE(a_namesake_of_the_input_is_not_taken_for_it) {
  shell("mkdir other && cp -p from/in.h5 other");
  std::string image = read_file("other/in.h5");
  image[image.size() / 2] ^= 1;
  write_file("other/in.h5", image);
  const std::string said =
      repack_on_hosts("touch -r from/in.h5 other/in.h5 && mount --bind other from");
  TEST_CONTAINS(said, "rank 1 has another file named from/in.h5");
  check_output();
}

BOOST_AUTO_TEST_CASE(hosts_write_by_themselves_only_when_the_file_system_is_vouched_for) {
  TEST_CONTAINS(repack_on_hosts("true"), "B through rank 0");
  shell("rm said to/out.h5");
  const std::string said = repack_on_hosts("true", "--io direct");
  BOOST_CHECK_MESSAGE((said.contains("Rank 2") && !said.contains("through rank 0")), said);
  check_output();
  TEST_CONTAINS(repack_on_hosts("mount -t tmpfs none to", "--io direct"),
                "is not rank 0's file here");
  check_output();
}

BOOST_AUTO_TEST_CASE(a_link_cut_midway_fails_the_run_and_damages_nothing) {
  write_file("to/out.h5", "an older output");
  const std::string input = read_file("from/in.h5");
  const auto errors = on_hosts(3, [](const wharf::tcp_bootstrap& job) {
    wharf::parcelport<wharf::fabric_msg> port(
        job, wharf::fabric_options{.silence_limit = std::chrono::seconds(2)});
    bool cut = false;
    wharf::repack_options options{.filters = {wharf::gzip{4}}, .split_elements = 1000};
    options.progress = [&](const wharf::repack_progress& so_far) {
      if (so_far.done > 0 && !std::exchange(cut, true))
        shell(fmt::format("nsenter -t {} -n ip link set dev host3 down", getppid()));
      return true;
    };
    repack_on(port, 0, 0, "from/in.h5", "to/out.h5", options);
  });
  BOOST_TEST(errors[0] == "rank 2 has left the job");
  BOOST_TEST(errors[1] == "rank 2 has left the job");
  TEST_CONTAINS(errors[2], "has left the job");
  BOOST_TEST(listing("to") == "out.h5");
  BOOST_TEST(read_file("to/out.h5") == "an older output");
  BOOST_TEST((read_file("from/in.h5") == input));
}

BOOST_AUTO_TEST_SUITE_END()
