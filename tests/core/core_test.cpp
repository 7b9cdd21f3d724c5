#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>
#include <optional>
#include <thread>

#include <boost/test/unit_test.hpp>

#include <wharf/core/buffer_pool.hpp>
#include <wharf/core/cores.hpp>
#include <wharf/core/pending_file.hpp>

#include "support/folder.hpp"

namespace fs = std::filesystem;
using namespace test;

namespace {

void write_text(const wharf::pending_file& target, std::string_view text) {
  target.content().write(0, std::as_bytes(std::span(text)));
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(core, in_folder)

BOOST_AUTO_TEST_CASE(a_returned_block_is_reused_and_a_held_one_is_not) {
  wharf::buffer_pool pool(64 * wharf::mib);
  wharf::buffer first(pool);
  wharf::buffer second(pool);
  const std::byte* const block = first.resize(wharf::mib).data();
  BOOST_TEST(second.resize(wharf::mib).data() != block);
  BOOST_TEST(first.resize(1000).data() == block);
  first.reset();
  BOOST_TEST(wharf::buffer(pool).resize(wharf::mib).data() == block);
}

BOOST_AUTO_TEST_CASE(an_impossible_size_is_refused) {
  wharf::buffer_pool pool(wharf::mib);
  for (const std::size_t size : {SIZE_MAX, SIZE_MAX - wharf::mib, SIZE_MAX / 2})
    BOOST_CHECK_THROW(wharf::buffer(pool).resize(size), std::bad_alloc);
}

BOOST_AUTO_TEST_CASE(the_quota_is_the_tightest_of_a_group_and_its_ancestors) {
  fs::create_directories("root/job/step");
  fs::create_directories("root/cpu/old");
  write_file("root/job/cpu.max", "250000 100000\n");
  write_file("root/job/step/cpu.max", "max 100000\n");
  write_file("root/cpu/old/cpu.cfs_quota_us", "200000\n");
  write_file("root/cpu/old/cpu.cfs_period_us", "100000\n");
  write_file("v2", "0::/job/step\n");
  write_file("v1", "5:cpuset:/job\n4:cpu,cpuacct:/old\n");
  write_file("free", "0::/\n");
  BOOST_TEST(wharf::core_quota("v2", "root") == 3U);
  BOOST_TEST(wharf::core_quota("v1", "root") == 2U);
  BOOST_TEST(wharf::core_quota("free", "root") > 100000U);
}

BOOST_AUTO_TEST_CASE(reading_past_the_end_of_a_file_names_it) {
  write_file("short", "12345");
  std::array<std::byte, 4> out{};
  TEST_CONTAINS(error_of([&] { wharf::file("short", O_RDONLY).read(3, out); }),
                "short is truncated");
}

BOOST_AUTO_TEST_CASE(offsets_pass_4_gib) {
  const wharf::file sparse("sparse", O_RDWR | O_CREAT);
  const std::array<std::uint64_t, 1> offset{5000 * wharf::mib};
  std::array<std::uint64_t, 1> read{};
  sparse.write(offset[0], std::as_bytes(std::span(offset)));
  sparse.read(offset[0], std::as_writable_bytes(std::span(read)));
  BOOST_TEST(read[0] == offset[0]);
  BOOST_TEST(sparse.size() == offset[0] + sizeof offset);
}

BOOST_AUTO_TEST_CASE(a_signal_does_not_fail_an_open_that_waits) {
  struct sigaction interrupting{};
  struct sigaction before{};
  interrupting.sa_handler = [](int) {};
  BOOST_TEST_REQUIRE(sigaction(SIGUSR1, &interrupting, &before) == 0);
  BOOST_TEST_REQUIRE(mkfifo("pipe", 0600) == 0);
  wharf::file writer;
  std::thread other([&, reader = pthread_self()] {
    for (int i = 0; i < 20; ++i) {
      pthread_kill(reader, SIGUSR1);
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    writer = wharf::file("pipe", O_RDWR);
  });
  const std::string problem = error_of([] { wharf::file("pipe", O_RDONLY).status(); });
  other.join();
  sigaction(SIGUSR1, &before, nullptr);
  BOOST_TEST(problem == "no error");
}

BOOST_AUTO_TEST_CASE(a_pending_file_replaces_the_old_one_only_when_committed) {
  write_file("out", "old");
  fs::permissions("out", fs::perms(0640));
  write_text(wharf::pending_file("out"), "abandoned");
  BOOST_TEST(listing() == "out");
  BOOST_TEST(read_file("out") == "old");

  wharf::pending_file next("out");
  write_text(next, "new");
  BOOST_TEST((fs::status(next.path()).permissions() == fs::perms(0600)));
  next.commit();
  BOOST_TEST(listing() == "out");
  BOOST_TEST(read_file("out") == "new");
  BOOST_TEST((fs::status("out").permissions() == fs::perms(0640)));
}

BOOST_AUTO_TEST_CASE(a_second_writer_is_refused_and_a_leftover_is_cleared) {
  write_file(".out.wharf-part", "left by a killed run");
  wharf::pending_file first("out");
  BOOST_TEST(first.content().size() == 0U);
  TEST_CONTAINS(error_of([] { const wharf::pending_file second("./out"); }),
                "another run is writing");
  write_text(first, "first");
  first.commit();
  BOOST_TEST(read_file("out") == "first");
}

BOOST_AUTO_TEST_CASE(links_long_names_and_special_files_as_the_output) {
  fs::create_directory("store");
  fs::create_symlink("store/real", "link");
  for (const std::string& name : {std::string("link"), std::string(255, 'n')}) {
    wharf::pending_file target(name);
    write_text(target, "new");
    target.commit();
    BOOST_TEST(read_file(name) == "new");
  }
  BOOST_TEST(fs::is_symlink("link"));
  TEST_CONTAINS(error_of([] { const wharf::pending_file target("store"); }), "not a regular file");
  TEST_CONTAINS(error_of([] { const wharf::pending_file target("absent/out"); }), "No such file");
}

BOOST_AUTO_TEST_CASE(a_link_in_place_of_the_temporary_file_is_not_followed) {
  write_file("precious", "keep");
  fs::create_symlink("precious", ".out.wharf-part");
  TEST_CONTAINS(error_of([] { const wharf::pending_file target("out"); }), ".out.wharf-part");
  BOOST_TEST(read_file("precious") == "keep");
}

BOOST_AUTO_TEST_CASE(unfinished_files_can_be_removed_from_a_signal_handler) {
  wharf::pending_file done("done");
  done.commit();
  wharf::pending_file unfinished("out");
  wharf::remove_unfinished_files();
  BOOST_TEST(listing() == "done");
  TEST_CONTAINS(error_of([&] { unfinished.commit(); }), "was removed");
}

BOOST_AUTO_TEST_CASE(a_file_that_libhdf5_is_writing_is_not_replaced) {
  write_file("out", "old");
  const wharf::file holder("out", O_RDWR);
  flock(holder.descriptor(), LOCK_SH);
  wharf::pending_file next("out");
  flock(holder.descriptor(), LOCK_EX);
  TEST_CONTAINS(error_of([&] { next.commit(); }), "open for writing in another program");
  BOOST_TEST(read_file("out") == "old");
}

BOOST_AUTO_TEST_SUITE_END()
