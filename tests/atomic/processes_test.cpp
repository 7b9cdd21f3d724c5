// Ranks as processes and as hosts: the choice of a way, lost peers, and a strict provider.

#include "support/processes.hpp"

#include <csignal>
#include <optional>

#include <boost/test/data/test_case.hpp>
#include <boost/test/unit_test.hpp>

#include <wharf/fabric.hpp>

#include "suite.hpp"
#include "support/endpoints.hpp"
#include "support/strict_fabric.hpp"

namespace {

using namespace std::chrono_literals;
using test::all_succeed;
using wharf::atomic_way;
using wharf::global_heap;
using wharf::parcelport;
using wharf::tcp_bootstrap;
using counter = wharf::global_atomic<long>;

struct boastful_endpoint : wharf::fabric_rdm {
  using fabric_rdm::fabric_rdm;
  static wharf::atomic_support atomics() { return wharf::atomic_support::hardware; }
};

template <class Endpoint>
void expect_way(const tcp_bootstrap& job, atomic_way way, const char* why_not_shared) {
  parcelport<Endpoint> port(job, wharf::fabric_options{"tcp;ofi_rxm"});
  EXPECT_ERROR(global_heap(port, {.way = atomic_way::shared_memory}), why_not_shared);
  EXPECT(global_heap(port).way() == way);
  test::check_everything(port, way, {.rounds = 8});
  port.quiesce();
}

void survive(wharf::basic_port& port, atomic_way way) {
  global_heap heap(port, {64 * wharf::kib, way, 50ms});
  const counter theirs(heap, 1);
  const wharf::global_atomic_object<int, wharf::remote_execution> wide(heap, 1);
  const wharf::heap_guard guard = heap.pin();
  EXPECT(theirs.load() == 0);
  port.barrier();
  if (port.rank() == 1) std::raise(SIGKILL);

  EXPECT_ERROR(for (;;) wide.load(), "rank 1 has left");
  if (way == atomic_way::shared_memory) {
    EXPECT(theirs.fetch_add(1) == 0);
  } else {
    EXPECT_ERROR(theirs.fetch_add(1), "rank 1");
    EXPECT_ERROR(heap.reclaim(), "rank 1 has left");
  }
  EXPECT_ERROR(for (;;) heap.retire(heap.make<int>()), "is full");
  EXPECT_ERROR(global_heap{port}, "rank 1 has left");
}

/// MPI's launcher ends the job, and the shm provider would leave its files behind.
std::vector<test::endpoint_case> killable() {
  std::vector<test::endpoint_case> all = test::endpoints();
  std::erase_if(all, [](const test::endpoint_case& each) {
    return each.needs != test::endpoint_case::ranks::processes || each.name == "rdm-shm";
  });
  return all;
}

}  // namespace

BOOST_DATA_TEST_CASE(a_killed_peer_gives_errors, killable(), endpoint) {
  for (const auto way : {atomic_way::shared_memory, atomic_way::network, atomic_way::owner_calls}) {
    if (way == atomic_way::network && !endpoint.name.starts_with("rdm")) continue;
    const auto ends = test::on_processes(
        2, [&](const tcp_bootstrap& job) { survive(*endpoint.open(job, {}), way); });
    BOOST_TEST(ends == (std::vector<std::string>{"no error", "signal 9"}),
               boost::test_tools::per_element());
  }
}

BOOST_AUTO_TEST_CASE(network_atomics_obey_a_strict_provider) {
  all_succeed(test::on_processes(2, [](const tcp_bootstrap& job) {
    test::strict_fabric::enable();
    {
      parcelport<wharf::fabric_rdm> port(job, wharf::fabric_options{"tcp;ofi_rxm"});
      test::check_everything(port, atomic_way::network, {.rounds = 8});
      port.quiesce();
    }
    const test::strict_fabric::findings& found = test::strict_fabric::so_far();
    test::expect(found.violations.empty(), __FILE__, __LINE__, found.violations);
    EXPECT(found.atomics > 100);
  }));
}

BOOST_AUTO_TEST_CASE(without_shared_memory_only_hardware_is_preferred_to_calls) {
  all_succeed(test::on_processes(2, [](const tcp_bootstrap& job) {
    const rlimit limit{wharf::mib, wharf::mib};
    EXPECT(setrlimit(RLIMIT_FSIZE, &limit) == 0);
    expect_way<wharf::fabric_rdm>(job, atomic_way::owner_calls, "limit on file sizes");
    expect_way<boastful_endpoint>(job, atomic_way::network, "limit on file sizes");
  }));
}

BOOST_AUTO_TEST_CASE(ranks_on_several_hosts_use_calls,
                     *boost::unit_test::precondition(test::can_make_hosts)) {
  all_succeed(test::on_hosts(3, [](const tcp_bootstrap& job) {
    expect_way<wharf::fabric_rdm>(job, atomic_way::owner_calls, "not all on one host");
  }));
}
