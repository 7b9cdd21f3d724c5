#pragma once

#include <optional>
#include <utility>

#include <wharf/atomic/detail/contention.hpp>
#include <wharf/atomic/global_atomic.hpp>

namespace wharf {

/// Michael and Scott's lock-free queue, for any thread of any rank. A value stays on the rank that
/// pushed it, and must be able to travel in a parcel. Copies name the same queue.
template <class T, AtomicStrategy Strategy = descriptor_table>
class global_queue {
 public:
  /// Collective. `home` holds the two ends.
  explicit global_queue(global_heap& heap, rank_id home = 0)
      : global_queue(heap, home, global_ptr<node>(detail::make_for_all(heap.port(), home, [&] {
                       return heap.make<node>().address();
                     }))) {}

  void push(T value) const {
    heap_guard guard = heap_->pin();
    const global_ptr<node> added =
        guard.renew_and_make<node>(typename link::cell{}, std::move(value));
    for (detail::contention pace(tail_.way());; pace.lost(guard)) {
      global_ptr<node> last = tail_.load();
      global_ptr<node> next;
      const bool linked = after(last).compare_exchange_strong(next, added);
      tail_.compare_exchange_strong(last, linked ? added : next);
      if (linked) return;
    }
  }

  /// Gives nothing if the queue is empty.
  std::optional<T> pop() const {
    heap_guard guard = heap_->pin();
    const global_ptr<node> first = advance(guard);
    if (!first) return std::nullopt;
    return heap_->read(first, &node::value);
  }

  bool empty() const {
    const heap_guard guard = heap_->pin();
    return !after(head_.load()).load();
  }

  /// Retires all that the queue holds. For one rank to call, once all have finished with it.
  void destroy() const {
    while (pop()) {
    }
    heap_->retire(head_.load());
    heap_->retire(head_.storage());
    heap_->retire(tail_.storage());
  }

 private:
  struct node;
  using link = global_atomic_object<node, Strategy>;

  struct node {
    typename link::cell next;
    T value{};
  };

  global_queue(global_heap& heap, rank_id home, global_ptr<node> first)
      : heap_(&heap), head_(heap, home, first), tail_(heap, home, first) {}

  /// Gives the node whose value is this caller's, or null.
  global_ptr<node> advance(heap_guard& guard) const {
    for (detail::contention pace(head_.way());; pace.lost(guard)) {
      global_ptr<node> spent = head_.load();
      const global_ptr<node> first = after(spent).load();
      if (!first) return nullptr;
      if (!head_.compare_exchange_strong(spent, first)) continue;
      // The tail must leave a node before that is retired.
      if (global_ptr<node> last = tail_.load(); last == spent)
        tail_.compare_exchange_strong(last, first);
      guard.retire(spent);
      return first;
    }
  }

  link after(global_ptr<node> each) const { return {*heap_, each, &node::next}; }

  global_heap* heap_;
  link head_;  // A node whose value has been taken.
  link tail_;  // The last node, or the one before it.
};

}  // namespace wharf
