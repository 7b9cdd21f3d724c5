#pragma once

#include <algorithm>
#include <cstdint>
#include <exception>
#include <utility>
#include <vector>

#include <wharf/atomic/detail/heap_core.hpp>

// A survey begins a new epoch and finds the oldest guard on any rank. What was retired before it
// began can be freed once a survey, that one or a later, finds no guard from before its epoch. No
// step waits for a guard, and a guard sends no message.
namespace wharf::detail {

inline survey survey_memory(heap_core& heap) {
  const std::uint64_t epoch = heap.guards.next_epoch();
  std::uint64_t oldest = epoch;
  for (std::uint32_t rank = 0; rank < heap.map.size(); ++rank)
    oldest = guard_table::oldest(heap.map.control(rank), oldest);
  return {epoch, oldest};
}

/// Surveys this rank and those below it in a tree.
inline future<std::uint64_t> survey_branch(std::uint64_t token, std::uint64_t epoch) {
  constexpr std::uint64_t fan_out = 8;
  std::vector<future<std::uint64_t>> branches;
  std::uint64_t oldest = 0;
  {
    const heap_core::visit heap(token);
    heap->guards.catch_up(epoch);
    oldest = guard_table::oldest(heap->map.control(heap->map.rank()), epoch);
    const std::uint64_t first = heap->map.rank() * fan_out + 1;
    for (std::uint64_t child = first; child < first + fan_out && child < heap->map.size(); ++child)
      branches.push_back(
          heap->call<on_demand<&survey_branch>{}>(static_cast<std::uint32_t>(child), epoch));
  }
  for (future<std::uint64_t>& branch : branches) oldest = std::min(oldest, co_await branch);
  co_return oldest;
}

/// One survey at a time, each for all who asked during the last.
inline future<void> lead_surveys(std::uint64_t token) {
  for (;;) {
    std::vector<promise<survey>> askers;
    survey found;
    {
      const heap_core::visit heap(token);
      askers.swap(heap->survey_askers);
      heap->leads_survey = !askers.empty();
      if (askers.empty()) co_return;
      found.epoch = heap->guards.next_epoch();
    }
    std::exception_ptr failure;
    try {
      found.oldest = co_await survey_branch(token, found.epoch);
    } catch (const error&) {
      failure = std::current_exception();
    }
    for (promise<survey>& asker : askers)
      failure ? asker.set_exception(failure) : asker.set_value(found);
  }
}

/// A handler, for rank 0.
inline future<survey> ask_for_survey(std::uint64_t token) {
  const heap_core::visit heap(token);
  future<survey> answer =
      heap->survey_askers.emplace_back(heap->port.make_promise<survey>()).get_future();
  if (!heap->leads_survey) lead_surveys(token);
  return answer;
}

}  // namespace wharf::detail
