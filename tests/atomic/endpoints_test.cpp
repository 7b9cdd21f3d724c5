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

namespace {

/// Uses windows as it would with an MPI library that forbids mixing kinds of update.
struct cautious_endpoint : wharf::mpi_endpoint {
  std::unique_ptr<wharf::atomic_window> open_window(std::size_t size) {
    return std::make_unique<wharf::detail::mpi_window>(bootstrap().communicator, size, false);
  }
};

}  // namespace

BOOST_AUTO_TEST_CASE(mpi_can_do_with_compare_and_swap_alone) {
  wharf::parcelport<cautious_endpoint> port;
  BOOST_CHECK_NO_THROW(test::check_everything(port, atomic_way::network));
  port.quiesce();
}

BOOST_AUTO_TEST_CASE(closed_mpi_windows_are_freed) {
  wharf::parcelport<wharf::mpi_endpoint> port;
  std::set<const int*> places;
  for (int round = 0; round < 20; ++round) {
    wharf::global_heap heap(port, {wharf::mib, atomic_way::network});
    places.insert(heap.local(heap.make<int>()));
    port.barrier();
  }
  BOOST_TEST(places.size() < 10U);
}
