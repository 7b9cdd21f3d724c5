// The conformance suite on every endpoint, with as many ranks as mpiexec starts.

#include "support/endpoints.hpp"

#include <boost/test/data/test_case.hpp>
#include <boost/test/unit_test.hpp>

#include "conformance.hpp"
#include "support/expect.hpp"

using test::mpi_world;
using wharf::basic_port;

BOOST_TEST_GLOBAL_FIXTURE(mpi_world);

static_assert(!wharf::EndpointPolicy<int>);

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
