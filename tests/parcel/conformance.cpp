#include "conformance.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <functional>
#include <map>
#include <numeric>
#include <random>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include <wharf/parcel/core_share.hpp>

#include "support/expect.hpp"

namespace test {

namespace {

using namespace std::chrono_literals;
using wharf::basic_port;
using wharf::future;
using wharf::rank_id;
using numbers = std::vector<std::uint32_t>;

rank_id next_of(const basic_port& port) { return (port.rank() + 1) % port.size(); }

numbers run_from(std::uint32_t first, std::size_t count) {
  numbers all(count);
  std::ranges::iota(all, first);
  return all;
}

/// Checks that each thread of each rank is heard in order.
struct listener {
  explicit listener(basic_port& own) : port(own), bound(own.bind(*this)) { own.barrier(); }

  std::uint32_t hear(int thread, std::uint32_t number, std::span<const std::uint32_t> run) {
    if (number != next[{port.source(), thread}]++ ||
        !std::ranges::equal(run, run_from(number, run.size())))
      ++faults;
    ++count;
    return number;
  }
  void hear_copy(std::uint32_t number, const numbers& run) { hear(0, number, run); }
  void hear_word(std::uint32_t number) { hear(0, number, {}); }

  void branch(int depth) {
    ++count;
    for (const rank_id step : {1, 2})
      if (depth > 0) port.post<&listener::branch>((port.rank() + step) % port.size(), depth - 1);
  }

  future<int> later() { return promised.emplace_back(port.make_promise<int>()).get_future(); }
  void keep_promise(int value) { promised.back().set_value(value); }

  basic_port& port;
  std::map<std::pair<rank_id, int>, std::uint32_t> next;
  std::vector<wharf::promise<int>> promised;
  std::atomic<int> count = 0;
  std::atomic<int> faults = 0;
  basic_port::binding bound;
};

int add(int a, int b) { return a + b; }
void nothing() {}
std::string greet(basic_port& port, std::string_view text, long times) {
  return fmt::format("{} {} from {} to {}", text, times, port.source(), port.rank());
}
int refuse(const std::string& text) { throw std::runtime_error(text); }
void wait_inside(basic_port& port) { port.call<&add>(port.rank(), 1, 2).get(); }
numbers make_run(std::size_t count) { return run_from(5, count); }
wharf::lent_span<std::uint32_t> lend_run(std::size_t count) {
  return wharf::lend(std::make_shared<numbers>(run_from(5, count)));
}
std::uint64_t sum_two(char, std::span<const std::uint32_t> a, const std::string& between,
                      std::span<const std::uint32_t> b) {
  return std::ranges::fold_left(a, between.size(), std::plus()) +
         2 * std::ranges::fold_left(b, std::uint64_t{0}, std::plus());
}
future<int> add_beyond(basic_port& port, int a, int b) {
  co_return 100 + co_await port.call<&add>(next_of(port), a, b);
}

void parcels_of_every_kind_and_size_run_once_and_in_order(basic_port& port) {
  listener mine(port);
  std::mt19937 random(static_cast<unsigned>(port.rank()));
  std::vector<future<std::uint32_t>> replies;
  constexpr std::uint32_t rounds = 150;
  for (std::uint32_t number = 0; number < rounds; ++number) {
    const std::size_t length =
        number % 25 == 12 ? 16'360 + number / 5 : random() >> (random() % 18 + 14);
    const auto run =
        std::make_shared<numbers>(run_from(number, length / (number % 5 == 2 ? 1 : 64)));
    for (rank_id peer = 0; peer < port.size(); ++peer) {
      const auto way = random() % 5;
      if (way == 0) port.post<&listener::hear_word>(peer, number);
      if (way == 1) port.post<&listener::hear_copy>(peer, number, *run);
      if (way == 2) port.post<&listener::hear>(peer, 0, number, *run);
      if (way == 3) port.post<&listener::hear>(peer, 0, number, wharf::lend(run));
      if (way == 4) replies.push_back(port.call<&listener::hear>(peer, 0, number, *run));
    }
    if (number % 7 == 0) port.progress();
  }
  port.barrier();
  EXPECT(mine.faults == 0 && mine.count == int{rounds} * port.size());
  for (auto& reply : replies) EXPECT(reply.get() < rounds);
}

void calls_bring_back_results_and_exceptions(basic_port& port) {
  const rank_id peer = next_of(port);
  EXPECT(port.call<&add>(peer, 1, 2).get() == 3);
  port.call<&nothing>(peer).get();
  EXPECT(port.call<&greet>(peer, "hello", 2).get() ==
         fmt::format("hello 2 from {} to {}", port.rank(), peer));
  EXPECT(port.call<&make_run>(peer, 300'000U).get() == run_from(5, 300'000));
  EXPECT(port.call<&lend_run>(peer, 300'000U).get() == run_from(5, 300'000));
  EXPECT(port.call<&lend_run>(peer, 3U).get() == run_from(5, 3));
  EXPECT_ERROR(port.call<&refuse>(peer, "no").get(), fmt::format("no (on rank {})", peer));
  EXPECT_ERROR(port.call<&wait_inside>(peer).get(), "a handler cannot wait");
  EXPECT_ERROR(port.call<&listener::hear_word>(port.rank(), 0U).get(), "no object is bound");
  EXPECT_ERROR(port.post<&nothing>(port.size()), "there is no rank");
  EXPECT_ERROR(port.call<&nothing>(-1).get(), "there is no rank -1");
}

void futures_chain_and_time_out(basic_port& port) {
  listener mine(port);
  const rank_id peer = next_of(port);
  EXPECT(port.call<&add>(peer, 1, 2)
             .then([&](int sum) { return port.call<&add>(peer, sum, 10); })
             .then([](int sum) { return std::to_string(sum); })
             .get() == "13");
  EXPECT_ERROR(port.call<&refuse>(peer, "early").then([](int) { throw 0; }).get(), "early");
  EXPECT(add_beyond(port, 1, 2).get() == 103);
  EXPECT(port.call<&add_beyond>(peer, 3, 4).get() == 107);

  future<int> slow = port.call<&listener::later>(peer);
  EXPECT_ERROR(slow.get(5ms), "not answered within 0.005 s");
  port.post<&listener::keep_promise>(peer, 42);
  EXPECT(slow.get() == 42 && !slow.valid());
  port.barrier();
}

void any_thread_may_send(basic_port& port) {
  listener mine(port);
  constexpr std::uint32_t rounds = 6000;
  std::atomic<int> running = 3;
  const auto send = [&](int thread) {
    for (std::uint32_t number = 0; number < rounds; ++number) {
      if (number % 2000 != 1000)
        port.post<&listener::hear>(next_of(port), thread, number, numbers{});
      else if (port.call<&listener::hear>(next_of(port), thread, number, numbers{}).get() != number)
        ++mine.faults;
    }
    --running;
  };
  const std::jthread first(send, 1);
  const std::jthread second(send, 2);
  send(0);
  port.wait_until([&] { return running == 0; });
  port.barrier();
  EXPECT(mine.faults == 0 && mine.count == 3 * int{rounds});
}

void quiesce_covers_what_handlers_send(basic_port& port) {
  listener mine(port);
  port.post<&listener::branch>(next_of(port), 9);
  future<int> reply = port.call<&add_beyond>(next_of(port), 1, 1);
  port.quiesce();
  const int count = mine.count;
  EXPECT(reply.ready() && port.all_reduce(count, std::plus()) == 1023 * port.size());
}

void collectives_carry_large_values_from_any_root(basic_port& port) {
  std::string in_order;
  for (rank_id root = 0; root < port.size(); ++root) {
    const numbers expected = run_from(static_cast<unsigned>(root), root == 1 ? 700'000 : 3);
    numbers value = port.rank() == root ? expected : numbers{9};
    port.broadcast(value, root);
    EXPECT(value == expected);
    in_order = root == 0 ? "0" : fmt::format("({}+{})", in_order, root);
  }
  const std::string own = std::to_string(port.rank());
  EXPECT(port.all_reduce(own, [](const std::string& a, const std::string& b) {
    return fmt::format("({}+{})", a, b);
  }) == in_order);
  EXPECT(port.all_gather(static_cast<unsigned>(port.rank())) ==
         run_from(0, static_cast<std::size_t>(port.size())));
  if (port.size() > 1)
    EXPECT_ERROR(port.all_reduce(0, [](int, int) { return refuse("no sum"); }), "no sum");
}

void long_and_short_values_meet_in_one_collective(basic_port& port) {
  const auto join = [](numbers left, const numbers& right) {
    left.insert(left.end(), right.begin(), right.end());
    return left;
  };
  for (const unsigned parity : {0U, 1U}) {
    std::vector<numbers> values(static_cast<std::size_t>(port.size()));
    for (unsigned rank = 0; rank < values.size(); ++rank)
      values[rank] = run_from(rank, rank % 2 == parity ? 70'000 : 3);
    const numbers& own = values[static_cast<std::size_t>(port.rank())];
    EXPECT(port.all_gather(own) == values);
    EXPECT(port.all_reduce(own, join) == std::ranges::fold_left(values, numbers(), join));
    EXPECT(port.all_reduce(own, [](const numbers&, numbers last) { return last; }) ==
           values.back());
    const auto fails = [](const numbers&, const numbers&) -> numbers { wharf::fail("no sum"); };
    if (port.size() > 1) EXPECT_ERROR(port.all_reduce(own, fails), "no sum");
  }
}

void long_spans_are_not_copied(basic_port& port, bool reads) {
  const wharf::port_counters before = port.counters();
  port.barrier();
  auto run = std::make_shared<numbers>(500'000, 1);
  numbers other(100'000, 3);
  auto sum = port.call<&sum_two>(next_of(port), 'x', wharf::lend(run), "abc", other);
  std::ranges::fill(other, 0);
  EXPECT(sum.get() == 500'000 + 3 + 600'000);
  port.quiesce();
  EXPECT(port.wait_until([&] { return run.use_count() == 1; }, 30s));
  const std::uint64_t remote_reads = port.counters().remote_reads - before.remote_reads;
  EXPECT(!reads || remote_reads == (port.size() > 1 ? 2U : 0U));
}

void a_lone_parcel_leaves_at_once_and_a_burst_is_coalesced(basic_port& port) {
  listener mine(port);
  port.call<&nothing>(next_of(port)).get();
  port.quiesce();
  std::this_thread::sleep_for(1ms);
  const wharf::port_counters before = port.counters();
  port.post<&listener::hear_word>(next_of(port), 0U);
  EXPECT(port.counters().messages_sent == before.messages_sent + 1);
  for (std::uint32_t number = 1; number < 10'000; ++number)
    port.post<&listener::hear_word>(next_of(port), number);
  port.barrier();
  const wharf::port_counters after = port.counters();
  EXPECT(after.messages_sent - before.messages_sent < 100);
  EXPECT(after.parcels_sent - before.parcels_sent == 10'000);
  EXPECT(after.parcels_received - before.parcels_received == 10'000);
  EXPECT(after.bytes_sent - before.bytes_sent > 40'000 && mine.faults == 0);
}

void a_parcel_sent_after_a_collective_does_not_run_inside_it(basic_port& port) {
  listener mine(port);
  for (std::uint32_t round = 0; round < 10; ++round) {
    EXPECT(mine.count == static_cast<int>(round) * port.size());
    for (rank_id peer = 0; peer < port.size(); ++peer) port.post<&listener::hear_word>(peer, round);
    port.barrier();
  }
  EXPECT(mine.count == 10 * port.size());
}

void a_handler_that_throws_loses_no_later_parcel(basic_port& port) {
  listener mine(port);
  port.post<&refuse>(next_of(port), "bad parcel");
  port.post<&listener::branch>(next_of(port), 0);
  EXPECT_ERROR(port.barrier(), "bad parcel");
  EXPECT(mine.count == 1);
}

void ranks_on_the_same_cores_share_them(basic_port& port) {
  const wharf::core_share share = wharf::share_cores(port);
  const unsigned total = port.all_reduce(share.threads, std::plus());
  EXPECT(share.threads >= 1 && total < share.job_cores + static_cast<unsigned>(port.size()));
  EXPECT(port.size() > 1 || share.threads == wharf::usable_cores());
}

void check_any_port(basic_port& port, bool reads) {
  parcels_of_every_kind_and_size_run_once_and_in_order(port);
  calls_bring_back_results_and_exceptions(port);
  futures_chain_and_time_out(port);
  any_thread_may_send(port);
  quiesce_covers_what_handlers_send(port);
  collectives_carry_large_values_from_any_root(port);
  long_and_short_values_meet_in_one_collective(port);
  long_spans_are_not_copied(port, reads);
  a_handler_that_throws_loses_no_later_parcel(port);
}

}  // namespace

void check_manual_port(basic_port& port, bool reads) {
  check_any_port(port, reads);
  a_lone_parcel_leaves_at_once_and_a_burst_is_coalesced(port);
  a_parcel_sent_after_a_collective_does_not_run_inside_it(port);
  ranks_on_the_same_cores_share_them(port);
}

void check_a_million_parcels(basic_port& port) {
  listener mine(port);
  for (std::uint32_t number = 0; number < 1'000'000; ++number)
    port.post<&listener::hear_word>(next_of(port), number);
  port.quiesce();
  EXPECT(mine.faults == 0 && mine.count == 1'000'000);
}

void check_threaded_port(basic_port& port, bool reads) {
  check_any_port(port, reads);
  listener mine(port);
  for (std::uint32_t number = 0; number < 100; ++number)
    port.post<&listener::hear_word>(next_of(port), number);
  while (mine.count < 100) std::this_thread::sleep_for(1ms);
  EXPECT(mine.faults == 0);
}

}  // namespace test
