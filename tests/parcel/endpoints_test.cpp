// The conformance suite on every endpoint, with as many ranks as mpiexec starts.

#include "support/endpoints.hpp"

#include <cstring>
#include <memory>
#include <numeric>
#include <set>

#include <boost/test/data/test_case.hpp>
#include <boost/test/unit_test.hpp>

#include "conformance.hpp"
#include "support/expect.hpp"

using test::mpi_world;
using wharf::basic_port;

BOOST_TEST_GLOBAL_FIXTURE(mpi_world);

static_assert(!wharf::EndpointPolicy<int>);

namespace {

std::vector<test::endpoint_case> named(const std::set<std::string>& names) {
  std::vector<test::endpoint_case> some = test::endpoints();
  std::erase_if(some, [&](const auto& each) { return !names.contains(each.name); });
  return some;
}

/// Calls `action(offset, block)` with blocks that all differ, and together make `size` bytes.
void for_each_block(std::size_t size,
                    const std::function<void(std::size_t, wharf::const_bytes)>& action) {
  std::vector<std::size_t> words(100'003);
  std::ranges::iota(words, 1);
  const wharf::const_bytes block = std::as_bytes(std::span(words));
  for (std::size_t& offset = words[0] = 0; offset < size; offset += block.size())
    action(offset, block.first(std::min(block.size(), size - offset)));
}

std::size_t checked_size(wharf::const_bytes data) {
  for_each_block(data.size(), [&](std::size_t offset, wharf::const_bytes block) {
    EXPECT(std::memcmp(&data[offset], block.data(), block.size()) == 0);
  });
  return data.size();
}

void send_from_first_to_last(basic_port& port, std::size_t size) {
  if (port.rank() != 0) return;
  wharf::buffer_pool pool(0);
  wharf::buffer memory(pool);
  const wharf::bytes data = memory.resize(size);
  for_each_block(size, [&](std::size_t offset, wharf::const_bytes block) {
    wharf::copy_bytes(block, &data[offset]);
  });
  EXPECT(port.call<&checked_size>(port.size() - 1, data).get() == size);
}

}  // namespace

BOOST_DATA_TEST_CASE(with_manual_progress, test::endpoints(), endpoint) {
  BOOST_TEST(test::on_world(endpoint, [&](basic_port& port) {
               test::check_manual_port(port, endpoint.reads);
               const wharf::port_counters counters = port.counters();
               EXPECT(counters.rejected == 0);
               if (port.size() == 1) return;
               EXPECT(!endpoint.name.starts_with("msg") || counters.shared_receives > 0);
               EXPECT(!endpoint.name.ends_with("lossy") || counters.retransmissions > 0);
               // Its near peers stream long parcels, and its far ones read them.
               EXPECT(!endpoint.name.starts_with("routed") ||
                      (counters.remote_reads > 0) == (port.size() > 2));
             }) == "");
}

BOOST_DATA_TEST_CASE(with_a_progress_thread, test::endpoints(), endpoint) {
  BOOST_TEST(
      test::on_world(endpoint,
                     [&](basic_port& port) { test::check_threaded_port(port, endpoint.reads); },
                     {.progress_thread = true}) == "");
}

BOOST_DATA_TEST_CASE(with_small_limits, test::endpoints(), endpoint) {
  BOOST_TEST(test::on_world(endpoint, test::check_flow_control, test::small_limits) == "");
}

BOOST_DATA_TEST_CASE(a_receiver_with_a_lower_limit_lets_the_sender_go,
                     named({"mpi", "shm", "msg-tcp", "routed-mpi"}), endpoint) {
  const auto body = [](basic_port& port) {
    if (port.rank() == 0 && port.size() > 1)
      EXPECT_ERROR(send_from_first_to_last(port, 65 * wharf::mib), "over the limit of 1048576");
    send_from_first_to_last(port, 900 * wharf::kib);
  };
  const bool sends = wharf::mpi_bootstrap().rank() == 0;
  BOOST_TEST(test::on_world(endpoint, body, sends ? wharf::port_options{} : test::small_limits) ==
             "");
}

BOOST_AUTO_TEST_CASE(only_an_intracommunicator_makes_a_job) {
  TEST_CONTAINS(test::error_of([] { wharf::mpi_bootstrap{MPI_COMM_NULL}.meet(); }),
                "MPI_COMM_NULL");
  const wharf::mpi_bootstrap world;
  if (world.size() == 1 || world.rank() > 1) return;
  MPI_Comm between = MPI_COMM_NULL;
  MPI_Intercomm_create(MPI_COMM_SELF, 0, MPI_COMM_WORLD, 1 - world.rank(), 0, &between);
  TEST_CONTAINS(test::error_of([&] { wharf::mpi_bootstrap{between}.meet(); }), "intercommunicator");
  MPI_Comm_free(&between);
}

// It takes 9 GiB. Run it on two ranks with --run_test=huge.
BOOST_AUTO_TEST_SUITE(huge, *boost::unit_test::disabled())

BOOST_DATA_TEST_CASE(a_parcel_past_4_gib_arrives_whole,
                     named({"inproc", "shm", "mpi", "msg-tcp", "rdm-rxm", "rdm-shm"}), endpoint) {
  const auto body = [](basic_port& port) { send_from_first_to_last(port, 4100 * wharf::mib + 3); };
  BOOST_TEST(test::on_world(endpoint, body, {.parcel_limit = SIZE_MAX}) == "");
}

BOOST_AUTO_TEST_SUITE_END()
