// Ranks that die, stall or never come. They are processes, started without MPI.

#include <chrono>
#include <csignal>
#include <filesystem>
#include <functional>
#include <thread>
#include <vector>

#include <boost/test/data/test_case.hpp>
#include <boost/test/unit_test.hpp>
#include <sys/resource.h>

#include <wharf/fabric.hpp>

#include "conformance.hpp"
#include "support/endpoints.hpp"
#include "support/expect.hpp"
#include "support/processes.hpp"

namespace {

using namespace std::chrono_literals;
using test::all_succeed;
using test::endpoint_case;
using wharf::basic_port;
using wharf::tcp_bootstrap;
using shm_port = wharf::parcelport<wharf::shm_endpoint>;

std::vector<endpoint_case> without_mpi() {
  std::vector<endpoint_case> some = test::endpoints();
  std::erase_if(some, [](auto& each) { return each.needs != endpoint_case::ranks::processes; });
  return some;
}

int twice(int number) { return 2 * number; }
void swallow(std::span<const char>) {}

void die() {
  // libfabric's shm provider leaves its file to whoever knows the process id.
  for (const auto& each : std::filesystem::directory_iterator("/dev/shm"))
    if (each.path().filename().string().starts_with(std::to_string(getpid()) + ":")) remove(each);
  raise(SIGKILL);
}

/// Rank 2 is about to be lost, and runs nothing more.
void expect_loss_of_rank_2(basic_port& port) {
  auto pending = port.call<&twice>(2, 1);
  const std::vector<char> much(20 * wharf::mib);
  auto stuck = port.call<&swallow>(2, much);
  EXPECT_ERROR(pending.get(20s), "rank 2 has left the job");
  EXPECT_ERROR(stuck.get(20s), "rank 2 has left the job");
  EXPECT_ERROR(port.call<&twice>(2, 1).get(0s), "rank 2 has left the job");
  EXPECT_ERROR(port.post<&twice>(2, 1), "rank 2 has left the job");
  EXPECT_ERROR(port.require_all_alive(), "rank 2 has left the job");
}

/// Lets ranks 0 and 1 show that they can still work together.
struct survivors {
  void finish() { done = true; }
  void go_on(basic_port& port) const {
    const wharf::rank_id other = 1 - port.rank();
    const std::vector<char> some(wharf::mib);
    port.call<&swallow>(other, some).get(20s);
    EXPECT_ERROR(port.barrier(), "rank 2 has left the job");
    port.post<&survivors::finish>(other);
    EXPECT(port.wait_until([&] { return done; }, 20s));
  }
  bool done = false;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(faults)

BOOST_DATA_TEST_CASE(a_killed_peer_fails_its_calls_and_the_rest_go_on, without_mpi(), endpoint) {
  const auto results = test::on_processes(3, [&](const tcp_bootstrap& job) {
    const auto port = endpoint.open(job, {});
    survivors rest;
    const auto bound = port->bind(rest);
    port->barrier();
    if (port->rank() == 2) {
      std::this_thread::sleep_for(50ms);
      die();
    }
    expect_loss_of_rank_2(*port);
    rest.go_on(*port);
  });
  BOOST_TEST(results == (std::vector<std::string>{"no error", "no error", "signal 9"}),
             boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(every_rank_of_a_collective_learns_who_was_killed) {
  const auto results = test::on_processes(6, [](const tcp_bootstrap& job) {
    wharf::parcelport<wharf::fabric_dgram> port(job, wharf::fabric_options{"udp"});
    if (port.rank() == 3) die();
    port.barrier();
  });
  for (std::size_t rank = 0; rank < results.size(); ++rank)
    BOOST_TEST(results[rank] == (rank == 3 ? "signal 9" : "rank 3 has left the job"));
}

BOOST_AUTO_TEST_CASE(a_peer_that_computes_past_the_silence_limit_is_not_lost) {
  all_succeed(test::on_processes(2, [](const tcp_bootstrap& job) {
    std::vector<std::shared_ptr<basic_port>> ports;
    for (const endpoint_case& each : without_mpi())
      ports.push_back(each.open(job, {.progress_thread = job.rank == 0}));
    std::vector<wharf::future<int>> replies;
    replies.reserve(ports.size());
    for (const auto& port : ports) replies.push_back(port->call<&twice>(1, 21));
    if (job.rank == 1) std::this_thread::sleep_for(3500ms);
    for (const auto& port : ports) port->quiesce();
    for (auto& reply : replies) EXPECT(reply.get() == 42);
  }));
}

BOOST_AUTO_TEST_CASE(shared_memory_has_no_name_to_leave_behind) {
  all_succeed(test::on_processes(2, [](const tcp_bootstrap& job) {
    const shm_port port(job);
    std::istringstream maps(test::read_file("/proc/self/maps"));
    int shared = 0;
    for (std::string line; std::getline(maps, line);) {
      if (!line.contains(" rw-s ")) continue;
      EXPECT(line.ends_with("/memfd:wharf (deleted)"));
      ++shared;
    }
    EXPECT(shared == 2);
  }));
}

BOOST_AUTO_TEST_CASE(a_limit_on_file_sizes_is_an_error_and_not_a_signal) {
  all_succeed(test::on_processes(2, [](const tcp_bootstrap& job) {
    const rlimit low{4096, 4096};
    EXPECT(job.rank == 0 || setrlimit(RLIMIT_FSIZE, &low) == 0);
    EXPECT_ERROR(shm_port{job}, "limit on file sizes (on rank 1)");
  }));
}

BOOST_AUTO_TEST_CASE(time_limits_may_be_extreme) {
  all_succeed(test::on_processes(2, [](tcp_bootstrap job) {
    job.limit = std::chrono::milliseconds::max();
    for (const std::chrono::seconds silence : {0s, std::chrono::seconds::max()}) {
      wharf::parcelport<wharf::fabric_msg> port(job,
                                                wharf::fabric_options{.silence_limit = silence});
      EXPECT(port.all_reduce(1, std::plus()) == 2);
    }
  }));
}

BOOST_AUTO_TEST_CASE(a_start_without_the_token_is_refused) {
  const auto results = test::on_processes(3, [](tcp_bootstrap job) {
    const bool intruder = job.rank == 2;
    job = {std::min(job.rank, 1), 2, " " + job.root + "\r\n", intruder ? "guess" : "secret\r\n"};
    if (job.rank == 0) job.token = " secret";
    if (job.rank == 1 && !intruder) std::this_thread::sleep_for(300ms);
    shm_port port(job);
    EXPECT(port.all_reduce(1, std::plus()) == 2);
  });
  BOOST_TEST(results[0] == "no error");
  BOOST_TEST(results[1] == "no error");
  TEST_CONTAINS(results[2], "has another token");
}

BOOST_AUTO_TEST_CASE(a_start_that_cannot_succeed_says_why) {
  const auto start = [](int size, const std::function<void(tcp_bootstrap&)>& change) {
    return test::on_processes(size, [&](tcp_bootstrap job) {
      job.limit = 300ms;
      change(job);
      job.meet();
    })[0];
  };
  TEST_CONTAINS(start(1, [](auto& job) { job.size = 2; }), "rank 1 did not come");
  TEST_CONTAINS(start(1, [](auto& job) { job.size = (job.rank = 1) + 1; }),
                "rank 0 did not answer");
  TEST_CONTAINS(start(1, [](auto& job) { job.rank = 1; }), "there is no rank 1 among 1");
  TEST_CONTAINS(start(1, [](auto& job) { job.root = "host:65536"; }), "is not HOST or HOST:PORT");
  TEST_CONTAINS(start(2, [](auto& job) { job.size += job.rank, job.limit = 3s; }),
                "rank 1 expects 3 ranks");
  TEST_CONTAINS(start(3, [](auto& job) { job.rank = std::min(job.rank, 1), job.limit = 3s; }),
                "two processes claim to be rank 1");
  TEST_CONTAINS(start(2, [](auto& job) { job.token.assign(129, 'x'); }), "at most 128 characters");
  TEST_CONTAINS(
      test::on_processes(2,
                         [](const tcp_bootstrap& job) {
                           job.meet().share([] { return std::string(2 * wharf::mib, 'x'); });
                         })[0],
      "is over 1056768 bytes");
  BOOST_TEST(wharf::detail::parse_root("127.0.0.2").text() == "127.0.0.2 port 7910");
  BOOST_TEST(wharf::detail::parse_root("[::1]:80").text() == "::1 port 80");
  BOOST_TEST(wharf::detail::parse_root("::1").text() == "::1 port 7910");
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(hosts, *boost::unit_test::precondition(test::can_make_hosts))

BOOST_AUTO_TEST_CASE(the_suite_passes_between_hosts_with_default_settings) {
  all_succeed(test::on_hosts(3, [](const tcp_bootstrap& job) {
    EXPECT_ERROR((tcp_bootstrap{job.rank, job.size, job.root}.meet()), "needs a token");
    EXPECT_ERROR(shm_port{job}, "needs all ranks on one host");
    wharf::parcelport<wharf::routed<wharf::shm_endpoint, wharf::fabric_rdm>> routed(job);
    test::check_manual_port(routed, true);
    routed.quiesce();
    wharf::parcelport<wharf::fabric_msg> connected(job);
    test::check_manual_port(connected, true);
    connected.quiesce();
  }));
}

BOOST_AUTO_TEST_CASE(a_rank_does_not_take_itself_for_rank_0) {
  all_succeed(test::on_hosts(1, [](const tcp_bootstrap&) {
    test::write_file("/proc/sys/net/ipv4/ip_local_port_range", "7910 7911");
    EXPECT_ERROR((tcp_bootstrap{1, 2, "127.0.0.1", "secret", 100ms}.meet()),
                 "rank 0 did not answer at 127.0.0.1 port 7910");
  }));
}

BOOST_AUTO_TEST_CASE(a_million_parcels_survive_real_packet_loss) {
  all_succeed(test::on_hosts(2, [](const tcp_bootstrap& job) {
    test::shell(
        "nft 'add table inet faults; add chain inet faults in { type filter hook input priority 0; "
        "};"
        "add rule inet faults in meta l4proto udp numgen random mod 10 0 drop'");
    wharf::parcelport<wharf::fabric_dgram> port(job);
    test::check_a_million_parcels(port);
    EXPECT(port.counters().retransmissions > 500);
  }));
}

BOOST_AUTO_TEST_CASE(a_cut_link_fails_calls_within_the_silence_limit) {
  all_succeed(test::on_hosts(3, [](const tcp_bootstrap& job) {
    wharf::parcelport<wharf::fabric_msg> port(job, wharf::fabric_options{.silence_limit = 2s});
    survivors rest;
    const auto bound = port.bind(rest);
    port.barrier();
    if (port.rank() == 2) {
      std::this_thread::sleep_for(100ms);
      test::shell("ip link set dev eth0 down");
      return;
    }
    expect_loss_of_rank_2(port);
    rest.go_on(port);
  }));
}

BOOST_AUTO_TEST_SUITE_END()
