// One suite for every endpoint. It runs under mpiexec, and each endpoint gets that many ranks.

#include <algorithm>
#include <numeric>
#include <stdexcept>
#include <string>
#include <thread>
#include <tuple>
#include <vector>

#include <boost/test/unit_test.hpp>

#include <wharf/mpi.hpp>

#include "support/ranks.hpp"

// Boost.Test's own checks are not for several threads.
#define EXPECT(condition) expect(condition, __LINE__, #condition)

namespace {

using wharf::basic_port;
using wharf::rank_id;
using body = std::function<void(basic_port&)>;

void expect(bool holds, int line, const char* condition) {
  if (!holds) throw std::logic_error("line " + std::to_string(line) + ": " + condition);
}

struct mpi_world {
  mpi_world() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  }
  ~mpi_world() { MPI_Finalize(); }
};

struct on_mpi {
  static void run(const body& each) {
    wharf::parcelport<wharf::mpi_endpoint> port{wharf::mpi_bootstrap{MPI_COMM_WORLD}};
    each(port);
    port.barrier();
  }
};

struct on_threads {
  static void run(const body& each) {
    int size = 0;
    int rank = 0;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank != 0) return;
    for (const std::string& error : test::on_ranks(size, [&](basic_port& port) {
           each(port);
           port.barrier();
         }))
      BOOST_TEST(error == "no error");
  }
};

using endpoints = std::tuple<on_threads, on_mpi>;  // A new model adds one name here.
static_assert(!wharf::EndpointPolicy<int>);

struct inbox {
  explicit inbox(basic_port& own)
      : port(own), next(static_cast<std::size_t>(own.size())), bound(own.bind(*this)) {
    own.barrier();
  }

  void numbered(rank_id source, int number, const std::vector<char>& padding) {
    in_order = in_order && number == next[static_cast<std::size_t>(source)]++ &&
               std::ranges::count(padding, 'x') == std::ssize(padding);
    ++count;
  }
  void relay(int hops) {
    ++count;
    if (hops > 1) port.post<&inbox::relay>((port.rank() + 1) % port.size(), hops - 1);
  }
  void broken(const std::string& text) {
    ++count;
    throw std::runtime_error(text);
  }
  void await(int expected) {
    while (count < expected)
      if (!port.progress()) port.wait();
  }

  basic_port& port;
  std::vector<int> next;
  int count = 0;
  bool in_order = true;
  basic_port::binding bound;
};

thread_local std::string greeting;
void greet(const std::string& text, long times) { greeting = text + std::to_string(times); }

}  // namespace

BOOST_TEST_GLOBAL_FIXTURE(mpi_world);

BOOST_AUTO_TEST_CASE_TEMPLATE(parcels_of_every_size_arrive_once_and_in_order, Job, endpoints) {
  BOOST_CHECK_NO_THROW(Job::run([](basic_port& port) {
    inbox mine(port);
    for (int number = 0; number < 300; ++number) {
      const std::vector<char> padding(
          number % 100 == 50 ? 3'000'000U : static_cast<unsigned>(number * number % 9000), 'x');
      for (rank_id peer = 0; peer < port.size(); ++peer)
        port.post<&inbox::numbered>(peer, port.rank(), number, padding);
      if (number % 7 == 0) port.progress();
    }
    mine.await(300 * port.size());
    port.barrier();
    EXPECT(mine.in_order && mine.count == 300 * port.size());
  }));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(handlers_and_other_threads_may_post, Job, endpoints) {
  BOOST_CHECK_NO_THROW(Job::run([](basic_port& port) {
    inbox mine(port);
    const std::jthread other([&] { port.post<&inbox::relay>(port.rank(), 20); });
    mine.await(20);
    port.barrier();
    EXPECT(mine.count == 20);
  }));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(arguments_become_the_parameters_of_a_free_function, Job, endpoints) {
  BOOST_CHECK_NO_THROW(Job::run([](basic_port& port) {
    for (rank_id peer = 0; port.rank() == 0 && peer < port.size(); ++peer)
      port.post<&greet>(peer, "hello ", peer);
    port.barrier();
    EXPECT(greeting == "hello " + std::to_string(port.rank()));
  }));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(collectives_carry_large_values_from_any_root, Job, endpoints) {
  BOOST_CHECK_NO_THROW(Job::run([](basic_port& port) {
    std::string expected;
    for (rank_id root = 0; root < port.size(); ++root) {
      std::vector<int> numbers(port.rank() == root ? 700'000 : 1);
      std::iota(numbers.begin(), numbers.end(), port.rank());
      port.broadcast(numbers, root);
      EXPECT(numbers.size() == 700'000 && numbers.front() == root &&
             numbers.back() == root + 699'999);
      expected += std::to_string(root);
    }
    EXPECT(port.all_reduce(std::to_string(port.rank()), std::plus()) == expected);
  }));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_handler_that_throws_loses_no_later_parcel, Job, endpoints) {
  BOOST_CHECK_NO_THROW(Job::run([](basic_port& port) {
    inbox mine(port);
    port.post<&inbox::broken>(port.rank(), "bad parcel");
    port.post<&inbox::relay>(port.rank(), 1);
    EXPECT(test::error_of([&] { mine.await(2); }) == "bad parcel");
    mine.await(2);
    EXPECT(test::error_of([&] {
             port.post<&inbox::relay>(port.size(), 1);
           }).starts_with("there is no rank"));
  }));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(ranks_on_the_same_cores_share_them, Job, endpoints) {
  BOOST_CHECK_NO_THROW(Job::run([](basic_port& port) {
    const wharf::core_share share = wharf::share_cores(port);
    const unsigned total = port.all_reduce(share.threads, std::plus());
    EXPECT(share.threads >= 1 && total < share.job_cores + static_cast<unsigned>(port.size()));
    EXPECT(port.size() > 1 || share.threads == wharf::usable_cores());
  }));
}

BOOST_AUTO_TEST_CASE(a_parcel_for_an_unbound_object_is_an_error) {
  test::inproc_port port;
  port.post<&inbox::relay>(0, 1);
  TEST_CONTAINS(test::error_of([&] { port.progress(); }), "no object is bound");
}

BOOST_AUTO_TEST_CASE(malformed_messages_are_errors) {
  const wharf::inproc_job job(2);
  test::inproc_port port(job, 0);
  wharf::inproc_endpoint stranger(job, 1);
  const wharf::detail::message_header header{0, 0, 0, 1};
  stranger.send(0, wharf::to_bytes(header, std::uint64_t{12345}));
  TEST_CONTAINS(test::error_of([&] { port.progress(); }), "unknown handler");
  stranger.send(0, wharf::to_bytes(header, std::uint64_t{1} << 50));
  TEST_CONTAINS(test::error_of([&] { port.progress(); }), "truncated");
}

BOOST_AUTO_TEST_CASE(a_rank_that_leaves_ends_the_waits_for_it) {
  const auto errors = test::on_ranks(3, [](basic_port& port) {
    if (port.rank() != 2) port.barrier();
  });
  BOOST_TEST(errors[0] == "rank 2 has left the job");
  BOOST_TEST(errors[1] == "rank 2 has left the job");
}
