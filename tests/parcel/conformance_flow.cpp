#include <array>
#include <chrono>
#include <thread>
#include <vector>

#include "conformance.hpp"
#include "support/expect.hpp"

namespace test {

namespace {

using namespace std::chrono_literals;
using wharf::basic_port;
using wharf::kib;
using wharf::rank_id;
using load = std::array<char, 500>;

constexpr int flood = 9000;  // Many times the send limit.

struct sink {
  explicit sink(basic_port& own) : port(own), bound(own.bind(*this)) { own.barrier(); }

  void take(const load&) { ++count; }
  void take_slowly(const load&) {
    if (++count % 400 == 1) std::this_thread::sleep_for(2ms);
  }
  void relay(const load& data) { port.post<&sink::take_slowly>(2, data); }
  void echo(const load& data) {
    for (int copy = 0; copy < 2; ++copy) port.post<&sink::take>(port.source(), data);
  }

  basic_port& port;
  int count = 0;
  basic_port::binding bound;
};

std::size_t size_of(std::span<const char> data) { return data.size(); }
std::vector<char> of_size(std::size_t size) { return std::vector<char>(size); }

void a_flood_against_a_slow_receiver_is_held_back(basic_port& port) {
  sink mine(port);
  const rank_id last = port.size() - 1;
  for (int i = 0; port.rank() == 0 && i < flood; ++i) port.post<&sink::take_slowly>(last, load{});
  port.barrier();
  EXPECT(mine.count == (port.rank() == last ? flood : 0));
  EXPECT(port.counters().peak_queued <= small_limits.send_limit + 128 * kib);
  EXPECT(port.rank() != 0 || port.counters().credit_waits > 0);
}

void all_may_flood_at_once(basic_port& port) {
  sink mine(port);
  for (int i = 0; i < flood; ++i) port.post<&sink::take>(i % port.size(), load{});
  port.barrier();
  EXPECT(mine.count == flood);
  EXPECT(port.counters().peak_queued <= small_limits.send_limit + 128 * kib);
}

void a_relay_holds_back_its_source(basic_port& port) {
  if (port.size() < 3) return;
  sink mine(port);
  for (int i = 0; port.rank() == 0 && i < 2 * flood; ++i) port.post<&sink::relay>(1, load{});
  port.quiesce();
  EXPECT(mine.count == (port.rank() == 2 ? 2 * flood : 0));
  // Twice the limit, and then what the source had already queued or had credit for.
  EXPECT(port.counters().peak_queued <= 3 * small_limits.send_limit + 1400 * kib);
}

void handlers_that_flood_each_other_do_not_deadlock(basic_port& port) {
  sink mine(port);
  for (int i = 0; i < flood / 2; ++i)
    port.post<&sink::echo>((port.rank() + 1) % port.size(), load{});
  port.quiesce();
  EXPECT(mine.count == flood);
}

void threads_that_flood_unserved_ranks_neither_deadlock_nor_run_handlers(basic_port& port) {
  sink mine(port);
  std::jthread([&] {
    for (int i = 0; i < flood / 2; ++i) port.post<&sink::take>(port.rank(), load{});
  }).join();
  EXPECT(mine.count == 0);
  port.barrier();
  EXPECT(mine.count == flood / 2);
}

void a_parcel_over_the_limit_is_refused(basic_port& port) {
  const rank_id peer = (port.rank() + 1) % port.size();
  const std::size_t most = small_limits.parcel_limit - 8;
  EXPECT(port.call<&size_of>(peer, of_size(most)).get() == most);
  EXPECT_ERROR(port.post<&size_of>(peer, of_size(most + 1)), "over the limit of 1048576");
  EXPECT_ERROR(port.call<&of_size>(peer, most + 1).get(), "over the limit of 1048576");
}

void collectives_have_no_such_limit(basic_port& port) {
  std::string text(5 * small_limits.parcel_limit / 2, 'a');
  for (std::size_t i = 0; i < text.size(); i += 4099) text[i] = static_cast<char>(i);
  std::string copy = port.rank() == 0 ? text : "";
  port.broadcast(copy);
  EXPECT(copy == text);
  const auto all = port.all_gather(port.rank() == 1 ? text : "");
  EXPECT(all[0].empty() && (port.size() == 1 || all[1] == text));
}

}  // namespace

void check_flow_control(basic_port& port) {
  a_flood_against_a_slow_receiver_is_held_back(port);
  all_may_flood_at_once(port);
  a_relay_holds_back_its_source(port);
  handlers_that_flood_each_other_do_not_deadlock(port);
  threads_that_flood_unserved_ranks_neither_deadlock_nor_run_handlers(port);
  a_parcel_over_the_limit_is_refused(port);
  collectives_have_no_such_limit(port);
}

}  // namespace test
