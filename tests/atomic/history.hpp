#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <set>
#include <utility>
#include <vector>

#include <wharf/parcel/basic_port.hpp>

// Records what ranks did to one object, and checks that it is linearizable.
namespace test {

struct event {
  enum class kind : std::int64_t {  // NOLINT(performance-enum-size): it leaves no padding.
    load,
    store,
    exchange,
    compare_exchange,
    add,
    push,
    pop_oldest,
    pop_newest
  };
  static constexpr std::int64_t nothing = -1;

  kind what = kind::load;
  std::int64_t operand = 0;
  std::int64_t expected = 0;
  std::int64_t result = 0;  ///< The value before, or the one popped.
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

using history = std::vector<event>;
/// A register's one value, or a container's from the oldest.
using model = std::vector<std::int64_t>;

/// The same clock in every process of a host.
inline std::int64_t moment() { return std::chrono::steady_clock::now().time_since_epoch().count(); }

/// Applies the event, and returns whether it would have given that result.
inline bool replay(model& state, const event& next) {
  using enum event::kind;
  if (next.what == push) return state.push_back(next.operand), true;
  if (next.what == pop_oldest || next.what == pop_newest) {
    if (state.empty()) return next.result == event::nothing;
    const auto place = next.what == pop_oldest ? state.begin() : state.end() - 1;
    const bool same = *place == next.result;
    state.erase(place);
    return same;
  }
  const std::int64_t before = state[0];
  if (next.what == add) state[0] += next.operand;
  if (next.what == store || next.what == exchange ||
      (next.what == compare_exchange && before == next.expected))
    state[0] = next.operand;
  return next.what == store || next.result == before;
}

/// Wing and Gong's search for an order that respects real time, which skips states already seen.
inline bool is_linearizable(const history& events, const model& start) {
  using position = std::pair<std::vector<bool>, model>;
  std::vector<position> open{{std::vector<bool>(events.size()), start}};
  std::set<position> seen;
  while (!open.empty()) {
    const position here = std::move(open.back());
    open.pop_back();
    std::int64_t first_end = INT64_MAX;
    for (std::size_t i = 0; i < events.size(); ++i)
      if (!here.first[i]) first_end = std::min(first_end, events[i].end);
    if (first_end == INT64_MAX) return true;
    for (std::size_t i = 0; i < events.size(); ++i) {
      if (here.first[i] || events[i].begin > first_end) continue;
      position next = here;
      next.first[i] = true;
      if (replay(next.second, events[i]) && seen.insert(next).second) open.push_back(next);
    }
  }
  return false;
}

/// Collective.
inline void expect_linearizable(wharf::basic_port& port, const history& mine, const model& start) {
  history all;
  for (const history& each : port.all_gather(mine)) all.insert(all.end(), each.begin(), each.end());
  bool good = port.rank() == 0 && is_linearizable(all, start);
  port.broadcast(good);
  if (!good) throw std::logic_error("a history is not linearizable");
}

}  // namespace test
