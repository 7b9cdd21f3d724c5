// One translation unit, since each costs much to compile and it is built three ways.

#include "suite.hpp"

#include "object_checks.hpp"
#include "strategy_checks.hpp"
#include "word_checks.hpp"

namespace test {

/// It forgets the lowest bit of the rank.
struct careless_strategy : wharf::compressed_pointer {
  static word encode(wharf::global_address address) {
    address.rank &= ~1U;
    return compressed_pointer::encode(address);
  }
};

void check_objects(wharf::global_heap& heap) {
  objects_can_be_read_and_written(heap);
  objects_need_not_be_plain(heap);
  existing_objects_can_be_registered(heap);
  bad_pointers_are_refused(heap);
  local_objects_take_only_own_pointers(heap);
}

void check_reclamation(wharf::global_heap& heap, effort work) {
  a_guard_on_any_rank_keeps_an_object(heap);
  objects_go_home_in_bulk(heap);
  readers_never_meet_a_freed_object(heap, work);
}

void check_integers(wharf::global_heap& heap, effort work) {
  integers_wrap_around(heap);
  operations_take_the_chosen_way(heap);
  no_update_is_lost(heap, work);
  integer_histories_are_linearizable(heap, work);
}

void check_strategies(wharf::global_heap& heap, effort work) {
  // A new model adds one line here.
  check_strategy<wharf::compressed_pointer>(heap, work);
  check_strategy<wharf::descriptor_table>(heap, work);
  check_strategy<wharf::remote_execution>(heap, work);
  pointers_pass_between_strategies(heap);
}

void check_broken_strategy(wharf::global_heap& heap) {
  pointer_histories_are_linearizable<wharf::global_atomic_object<int, careless_strategy>>(heap, {});
}

}  // namespace test
