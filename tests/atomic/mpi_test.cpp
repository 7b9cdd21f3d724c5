// MPI's one-sided operations under MPI_THREAD_FUNNELED, and the settings that CMakeLists.txt gives.

#include <atomic>
#include <set>
#include <thread>

#include <boost/test/unit_test.hpp>

#include <wharf/mpi.hpp>

#include "suite.hpp"

using wharf::atomic_way;

struct funnelled_mpi {
  funnelled_mpi() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  }
  ~funnelled_mpi() { MPI_Finalize(); }
};

BOOST_TEST_GLOBAL_FIXTURE(funnelled_mpi);

namespace {

/// Uses windows as it would with an MPI library that forbids mixing kinds of update.
struct cautious_endpoint : wharf::mpi_endpoint {
  static std::unique_ptr<wharf::atomic_window> open_window(std::size_t size) {
    return std::make_unique<wharf::detail::mpi_window>(MPI_COMM_WORLD, size, false);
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

BOOST_AUTO_TEST_CASE(other_threads_leave_mpi_to_the_main_one) {
  wharf::parcelport<wharf::mpi_endpoint> port;
  wharf::global_heap heap(port, {wharf::mib, atomic_way::network});
  const wharf::global_atomic<int> sum(heap, 0);
  std::atomic<bool> done = false;
  const std::jthread worker([&] {
    for (int i = 0; i < 100; ++i) sum.fetch_add(1);
    done = true;
  });
  port.wait_until([&] { return done.load(); });
  port.barrier();
  BOOST_TEST(sum.load() == 100 * port.size());
  port.quiesce();
}

BOOST_AUTO_TEST_CASE(the_suite_holds) {
  wharf::parcelport<wharf::mpi_endpoint> port;
  BOOST_CHECK_NO_THROW(test::check_everything(port, atomic_way::network));
  port.quiesce();
}

// For Open MPI 4 when it may use only osc rdma.
BOOST_AUTO_TEST_CASE(a_window_that_would_crash_is_refused, *boost::unit_test::disabled()) {
  wharf::parcelport<wharf::mpi_endpoint> port;
  TEST_CONTAINS(
      test::error_of([&] { wharf::global_heap(port, {wharf::mib, atomic_way::network}); }),
      "osc rdma crashes");
  BOOST_CHECK_NO_THROW(test::check_everything(port, atomic_way::owner_calls));
  port.quiesce();
}
