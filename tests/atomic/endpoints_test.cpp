// The suite on every endpoint and in every way, with as many ranks as mpiexec starts.

#include "support/endpoints.hpp"

#include <boost/test/data/test_case.hpp>
#include <boost/test/unit_test.hpp>

#include "suite.hpp"

using test::mpi_world;
using wharf::atomic_way;
using wharf::basic_port;

BOOST_TEST_GLOBAL_FIXTURE(mpi_world);

namespace {

std::string check_on(const test::endpoint_case& endpoint, atomic_way way,
                     const wharf::port_options& options = {}) {
  // The sockets provider takes milliseconds for a message.
  const test::effort work{.rounds = endpoint.name.ends_with("sockets") ? 4 : 24};
  return test::on_world(
      endpoint, [&](basic_port& port) { test::check_everything(port, way, work); }, options);
}

bool has_atomics(const test::endpoint_case& endpoint) {
  return endpoint.name.starts_with("rdm") || endpoint.name.ends_with("mpi");
}

}  // namespace

BOOST_DATA_TEST_CASE(in_shared_memory, test::endpoints(), endpoint) {
  BOOST_TEST(check_on(endpoint, atomic_way::shared_memory) == "");
}

BOOST_DATA_TEST_CASE(by_calls_on_the_owner, test::endpoints(), endpoint) {
  BOOST_TEST(check_on(endpoint, atomic_way::owner_calls) == "");
}

BOOST_DATA_TEST_CASE(by_network_atomics, test::endpoints(), endpoint) {
  if (has_atomics(endpoint)) {
    BOOST_TEST(check_on(endpoint, atomic_way::network) == "");
    BOOST_TEST(check_on(endpoint, atomic_way::network, {.progress_thread = true}) == "");
  } else {
    BOOST_TEST(test::on_world(endpoint, [](basic_port& port) {
                 EXPECT_ERROR(wharf::global_heap(port, {.way = atomic_way::network}),
                              "the endpoint has no atomic operations");
                 EXPECT(wharf::global_heap(port).way() == atomic_way::shared_memory);
               }) == "");
  }
}
