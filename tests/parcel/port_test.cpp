// What needs no more than threads.

#include <atomic>
#include <chrono>
#include <deque>
#include <thread>
#include <vector>

#include <boost/test/unit_test.hpp>

#include <wharf/parcel/detail/sequencer.hpp>
#include <wharf/parcel/shared_segment.hpp>

#include "conformance.hpp"
#include "support/expect.hpp"
#include "support/ranks.hpp"

namespace {

using namespace std::chrono_literals;
using test::all_succeed;
using test::error_of;
using wharf::basic_port;
using wharf::future;
using wharf::rank_id;
using wharf::to_bytes;
using wharf::detail::bulk_head;
using wharf::detail::message_kind;
using wharf::detail::parcel_kind;
using wharf::detail::parcel_word;

int twice(int number) { return 2 * number; }
std::size_t size_of(std::span<const char> data) { return data.size(); }

template <int Number>
int constant() {
  return Number;
}
int overloaded(int) { return 1; }
int overloaded(char) { return 2; }

void announced() { throw std::runtime_error("it ran"); }
void too_late() { throw std::runtime_error("too late"); }
void unannounced() {}
void namesake() {}
[[maybe_unused]] void never_called() { wharf::register_handler<&announced>(); }

/// On a slow rank, reading one takes until `arrive` has run.
struct patient_value {
  static void arrive() { arrived = true; }
  friend void serialize(auto& archive, patient_value& self) {
    archive(self.content);
    if constexpr (std::is_same_v<decltype(archive), wharf::input_archive&>)
      while (is_slow_rank && !arrived) std::this_thread::yield();
  }

  int content = 0;
  static inline std::atomic<bool> arrived = false;
  static inline thread_local bool is_slow_rank = false;
};

wharf::detail::message_header header(message_kind kind, bool next_epoch = false) {
  return {0, next_epoch ? 1U : 0U, 0, static_cast<std::uint32_t>(kind) & 7U};
}

/// An endpoint with only the required members.
struct plain_endpoint {
  plain_endpoint(const wharf::inproc_job& job, rank_id rank) : inner(job, rank) {}
  rank_id rank() const { return inner.rank(); }
  rank_id size() const { return inner.size(); }
  void send(rank_id peer, std::vector<std::byte> data) { inner.send(peer, std::move(data)); }
  std::optional<wharf::message> poll() { return inner.poll(); }
  static bool sending() { return false; }

  wharf::inproc_endpoint inner;
};

struct narrow_endpoint : plain_endpoint {
  using plain_endpoint::plain_endpoint;
  static std::size_t max_message() { return 1023; }
};

/// One that only its own thread may call, like MPI under MPI_THREAD_FUNNELED.
struct funnelled_endpoint : plain_endpoint {
  using plain_endpoint::plain_endpoint;
  static bool needs_own_thread() { return true; }
  void send(rank_id peer, std::vector<std::byte> data) {
    EXPECT(std::this_thread::get_id() == owner);
    inner.send(peer, std::move(data));
  }
  std::optional<wharf::message> poll() {
    EXPECT(std::this_thread::get_id() == owner);
    return inner.poll();
  }

  std::thread::id owner = std::this_thread::get_id();
};

template <class Endpoint>
void check_all(bool reads) {
  using port = wharf::parcelport<Endpoint>;
  all_succeed(test::on_ranks<port>(3, [&](port& own) {
    test::check_manual_port(own, reads);
    own.quiesce();
  }));
  all_succeed(test::on_ranks<port>(
      3,
      [&](port& own) {
        test::check_flow_control(own);
        own.quiesce();
      },
      test::small_limits));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(port)

BOOST_AUTO_TEST_CASE(the_suite_passes_on_threads) {
  check_all<wharf::inproc_endpoint>(true);
  all_succeed(test::on_ranks(3,
                             [](basic_port& port) {
                               test::check_threaded_port(port, true);
                               port.quiesce();
                             },
                             {.progress_thread = true}));
}

BOOST_AUTO_TEST_CASE(the_suite_passes_on_users_endpoints) {
  check_all<plain_endpoint>(false);
  check_all<funnelled_endpoint>(false);
  TEST_CONTAINS(error_of([] {
                  wharf::parcelport<funnelled_endpoint>({.progress_thread = true},
                                                        wharf::inproc_job(1), 0);
                }),
                "MPI_THREAD_MULTIPLE");
}

BOOST_AUTO_TEST_CASE(collectives_hold_for_every_size_of_tree) {
  for (const int size : {2, 3, 4, 6, 7, 8, 9, 33})
    all_succeed(test::on_ranks(size, [&](basic_port& port) {
      rank_id value = port.rank();
      port.broadcast(value, size - 2);
      EXPECT(value == size - 2);
      EXPECT(port.all_reduce(port.rank(), std::plus()) == size * (size - 1) / 2);
      std::vector<std::string> names;
      while (std::ssize(names) < size) names.emplace_back(names.size(), 'x');
      const std::string& own = names[static_cast<std::size_t>(port.rank())];
      EXPECT(port.all_gather(own) == names);
      EXPECT(wharf::first_nonempty(port, own) == "x" && wharf::first_nonempty(port, "").empty());
      const std::string lengthy(200'000, static_cast<char>(port.rank()));
      EXPECT(wharf::first_nonempty(port, port.rank() == size - 1 ? lengthy : "") ==
             std::string(lengthy.size(), static_cast<char>(size - 1)));
    }));
}

BOOST_AUTO_TEST_CASE(long_values_are_gathered_from_both_halves_of_the_tree) {
  const auto value_of = [](rank_id rank) {
    return std::pair(std::string(5 * wharf::mib, "abc"[rank]), '.');  // So that it is serialized.
  };
  all_succeed(test::on_ranks(3, [&](basic_port& port) {
    const std::vector expected{value_of(0), value_of(1), value_of(2)};
    EXPECT(port.all_gather(value_of(port.rank())) == expected);
  }));
}

BOOST_AUTO_TEST_CASE(a_failed_collective_leaves_no_value_for_the_next) {
  all_succeed(test::on_ranks(3, [](basic_port& port) {
    if (port.rank() == 1) return;
    EXPECT_ERROR(port.all_reduce(1, std::plus()), "rank 1 has left");
    int value = 2;
    EXPECT_ERROR(port.broadcast(value, 2), "rank 1 has left");
  }));
}

BOOST_AUTO_TEST_CASE(the_error_of_a_later_parcel_stays_out_of_an_earlier_collective) {
  all_succeed(test::on_ranks(2,
                             [](basic_port& port) {
                               patient_value::is_slow_rank = port.rank() == 0;
                               port.all_gather(patient_value{});
                               if (port.rank() == 0) {
                                 EXPECT_ERROR(port.barrier(), "too late");
                                 return;
                               }
                               port.post<&too_late>(0);
                               port.post<&patient_value::arrive>(0);
                               port.barrier();
                             },
                             {.progress_thread = true}));
}

BOOST_AUTO_TEST_CASE(a_long_value_does_not_wait_for_a_rank_that_has_left) {
  for (const rank_id absent : {0, 1})
    all_succeed(test::on_ranks(4, [&](basic_port& port) {
      if (port.rank() != absent)
        EXPECT_ERROR(wharf::first_nonempty(port, std::string(200'000, 'x')), "has left");
    }));
}

BOOST_AUTO_TEST_CASE(a_rank_that_gives_up_a_collective_and_leaves_is_not_waited_for) {
  const wharf::inproc_job job(2);
  test::inproc_port port(job, 0);
  wharf::inproc_endpoint(job, 1).send(0, to_bytes(header(message_kind::parcels, true)));
  TEST_CONTAINS(error_of([&] { port.barrier(); }), "rank 1 has left");
}

BOOST_AUTO_TEST_CASE(register_handler_lets_a_program_run_what_it_never_sends) {
  const wharf::inproc_job job(2);
  test::inproc_port port(job, 0);
  wharf::inproc_endpoint other_program(job, 1);
  const auto outcome = [&](std::string_view name) {
    const auto word = parcel_word(parcel_kind::post, wharf::detail::handler_id(name), 0);
    other_program.send(0, to_bytes(header(message_kind::parcels), word));
    return error_of([&] { port.progress(); });
  };
  BOOST_TEST(outcome(wharf::detail::handler<&announced>::name()) == "it ran");
  TEST_CONTAINS(outcome(wharf::detail::handler<&unannounced>::name()), "unknown handler");
}

BOOST_AUTO_TEST_CASE(two_handlers_of_one_name_are_an_error) {
  // As a function of this name in another file's unnamed namespace would.
  using wharf::detail::handler;
  wharf::detail::add_handler({&handler<&twice>::invoke, nullptr, handler<&namesake>::name()});
  test::inproc_port port;
  TEST_CONTAINS(error_of([&] { port.call<&namesake>(0).get(); }), "two handlers share the name");
  TEST_CONTAINS(error_of([&] { port.call<&namesake>(0).get(); }), "::namesake");
  BOOST_TEST(port.call<&constant<1>>(0).get() + port.call<&constant<10>>(0).get() == 11);
  BOOST_TEST(port.call<static_cast<int (*)(int)>(&overloaded)>(0, 0).get() == 1);
  BOOST_TEST(port.call<static_cast<int (*)(char)>(&overloaded)>(0, 'a').get() == 2);
}

BOOST_AUTO_TEST_CASE(parcels_are_read_from_the_rendezvous_size_on) {
  for (const std::size_t threshold : {100 * wharf::kib, 3 * wharf::mib})
    all_succeed(test::on_ranks(2,
                               [&](basic_port& port) {
                                 const auto reads_after = [&](std::size_t parcel) {
                                   const std::vector<char> data(parcel - 8);
                                   auto size = port.call<&size_of>(1 - port.rank(), data);
                                   EXPECT(size.get() == data.size());
                                   port.barrier();
                                   return port.counters().remote_reads;
                                 };
                                 EXPECT(reads_after(threshold - 1) == 0);
                                 EXPECT(reads_after(threshold) == 1);
                               },
                               {.rendezvous_size = threshold}));
}

BOOST_AUTO_TEST_CASE(limits_are_named_when_they_are_passed) {
  const std::size_t most = 512 * wharf::mib;
  const wharf::shared_segment untouched(most);
  const std::span data(reinterpret_cast<const char*>(untouched.data()), most);
  TEST_CONTAINS(error_of([&] { test::inproc_port().post<&size_of>(0, data); }),
                "over the limit of 536870912 (port_options::parcel_limit)");
  TEST_CONTAINS(error_of([] { test::inproc_port(wharf::port_options{.parcel_limit = 65535}); }),
                "at least 65536 bytes");
  TEST_CONTAINS(error_of([] { wharf::parcelport<narrow_endpoint>(wharf::inproc_job(1), 0); }),
                "at least 1024 bytes");
}

BOOST_AUTO_TEST_CASE(credit_and_the_send_limit_shrink_in_large_jobs) {
  using namespace wharf::detail;
  for (const auto& [size, credit_kib, limit_kib] :
       {std::tuple(32, 1024U, 8192U), {64, 1024U, 4096U}, {128, 512U, 2048U}, {2048, 256U, 256U}}) {
    endpoint_link<wharf::inproc_endpoint> endpoint(std::in_place, wharf::inproc_job(size), 0);
    wharf::port_counters counters;
    outbox out(endpoint, {}, counters);
    BOOST_TEST(out.window() == charge(credit_kib * wharf::kib));
    out[1].queued = limit_kib * wharf::kib - 1;
    BOOST_TEST(out.has_room(out[1]));
    ++out[1].queued;
    BOOST_TEST(!out.has_room(out[1]));
  }
}

BOOST_AUTO_TEST_CASE(a_bootstrap_that_leaves_out_ranks_is_refused) {
  using blob = wharf::rendezvous::blob;
  const auto only_own = [](const blob& own) { return std::vector<blob>{own}; };
  TEST_CONTAINS(error_of([&] { wharf::rendezvous(1, 2, only_own); }), "of 1 ranks, not of 2");
}

BOOST_AUTO_TEST_CASE(malformed_messages_are_rejected_and_the_port_goes_on) {
  const wharf::inproc_job job(2);
  test::inproc_port port(job, 0);
  wharf::inproc_endpoint stranger(job, 1);
  const std::uint64_t known = wharf::detail::handler<&size_of>::id;
  const auto parcels = header(message_kind::parcels);
  const auto stream = header(message_kind::stream);
  const auto offer = header(message_kind::offer);
  const std::uint64_t huge = std::uint64_t{1} << 60;
  const std::vector<std::pair<std::vector<std::byte>, std::string>> cases{
      {to_bytes('x'), "truncated"},
      {to_bytes(parcels, parcel_word(parcel_kind::post, 12345, 0)), "unknown handler 0x3039"},
      {to_bytes(parcels, parcel_word(parcel_kind::post, known, 16), huge), "truncated"},
      {to_bytes(parcels, parcel_word(parcel_kind::post, known, 8), huge), "truncated"},
      {to_bytes(parcels, parcel_word(parcel_kind::post, known, 16), 0L, 0L), "longer than its"},
      {to_bytes(parcels, parcel_word(parcel_kind::reply, 7, 0)), "answers no call"},
      {to_bytes(parcels, parcel_word(parcel_kind::taken, 0, 0)), "answers no offer"},
      {to_bytes(parcels, ~std::uint64_t{0} << 60), "unknown kind"},
      {to_bytes(header(message_kind::slice), huge), "longer than it declares"},
      {to_bytes(offer, bulk_head{0, known, 0, huge}), "over the limit"},
      {to_bytes(offer, bulk_head{0, known, 0, 100}), "truncated"},
      {to_bytes(offer, bulk_head{0, known, 0, 100}, true, wharf::remote_region{0, 0, huge}),
       "longer"},
      {to_bytes(stream, bulk_head{0, known, 0, huge}), "over the limit"},
      {to_bytes(parcels, huge), "truncated"}};
  for (const auto& [data, complaint] : cases) {
    stranger.send(0, data);
    TEST_CONTAINS(error_of([&] { port.progress(); }), complaint);
  }
  BOOST_TEST(port.counters().rejected == cases.size());
  BOOST_TEST(port.call<&twice>(0, 4).get() == 8);
}

BOOST_AUTO_TEST_CASE(a_receiver_with_a_lower_limit_fails_the_call) {
  const wharf::inproc_job job(2);
  const test::inproc_port server({.progress_thread = true, .parcel_limit = wharf::mib}, job, 1);
  test::inproc_port client(job, 0);
  const std::vector<char> data(2 * wharf::mib);
  TEST_CONTAINS(error_of([&] { client.call<&size_of>(1, data).get(); }), "over the limit");
  BOOST_TEST(client.call<&twice>(1, 4).get() == 8);
}

BOOST_AUTO_TEST_CASE(a_rank_that_leaves_ends_the_waits_for_it) {
  const auto errors = test::on_ranks(3, [](basic_port& port) {
    if (port.rank() != 2) port.barrier();
  });
  BOOST_TEST(errors[0] == "rank 2 has left the job");
  BOOST_TEST(errors[1] == "rank 2 has left the job");
}

BOOST_AUTO_TEST_CASE(closing_sends_what_is_queued_and_fails_what_is_unanswered) {
  struct tally {
    void add() { ++count; }
    int count = 0;
  } mine;
  const wharf::inproc_job job(2);
  test::inproc_port server(job, 1);
  const auto bound = server.bind(mine);
  future<int> unanswered;
  {
    test::inproc_port client(job, 0);
    for (int i = 0; i < 1000; ++i) client.post<&tally::add>(1);
    unanswered = client.call<&twice>(1, 4);
  }
  TEST_CONTAINS(error_of([&] { unanswered.get(); }), "closed before the reply");
  server.progress();
  BOOST_TEST(mine.count == 1000);
}

BOOST_AUTO_TEST_CASE(futures_report_misuse_and_chain_without_limit) {
  test::inproc_port port;
  TEST_CONTAINS(error_of([] { future<int>().get(); }), "has no result");
  future<int> orphan = port.make_promise<int>().get_future();
  TEST_CONTAINS(error_of([&] { orphan.get(); }), "dropped without a result");

  auto first = port.make_promise<int>();
  future<int> last = first.get_future();
  for (int i = 0; i < 200'000; ++i) last = last.then([](int sum) { return sum + 1; });
  const std::jthread other([&] { first.set_value(0); });
  BOOST_TEST(last.get() == 200'000);
}

BOOST_AUTO_TEST_CASE(a_wait_ends_the_first_time_that_its_condition_holds) {
  test::inproc_port port;
  for (const int last : {1, 2, 3, 4}) {  // Counted from when the wait has begun to sleep.
    int asked = 0;
    const auto start = std::chrono::steady_clock::now();
    BOOST_TEST(port.wait_until(
        [&] { return std::chrono::steady_clock::now() - start > 3ms && ++asked == last; }, 5s));
  }
}

BOOST_AUTO_TEST_CASE(the_biased_mutex_excludes_while_the_bias_comes_and_goes) {
  wharf::detail::biased_mutex mutex;
  long total = 0;
  const auto add = [&] {
    wharf::detail::biased_mutex::guard lock(mutex);
    lock.vote();
    ++total;
  };
  std::atomic<bool> done = false;
  long mine = 0;
  std::jthread intruder([&] {
    for (int i = 0; i < 200; ++i, std::this_thread::sleep_for(500us)) add();
    done = true;
  });
  for (; !done; ++mine) add();
  intruder.join();
  BOOST_TEST(total == mine + 200);
}

BOOST_AUTO_TEST_CASE(the_sequencer_restores_order_across_a_wrap) {
  wharf::detail::sequencer order(2, 3);
  std::string heard;
  for (const char next : std::string("badcfeg")) {
    const auto data = to_bytes(next);
    if (order.accept({1, data}, static_cast<unsigned>(next - 'a') % 4)) heard += next;
    while (const auto early = order.release()) heard += wharf::from_bytes<char>(early->data);
  }
  BOOST_TEST(heard == "abcdefg");
}

BOOST_AUTO_TEST_SUITE_END()
