#pragma once

#include <optional>
#include <utility>

#include <wharf/atomic/detail/contention.hpp>
#include <wharf/atomic/global_atomic.hpp>

namespace wharf {

/// Treiber's lock-free stack, for any thread of any rank. A value stays on the rank that pushed it
/// until it is popped, and must be able to travel in a parcel. Copies name the same stack.
template <class T, AtomicStrategy Strategy = descriptor_table>
class global_stack {
 public:
  /// Collective. `home` holds the top.
  explicit global_stack(global_heap& heap, rank_id home = 0) : heap_(&heap), top_(heap, home) {}

  void push(T value) const {
    const global_ptr<node> added = heap_->make<node>(std::move(value), nullptr);
    global_ptr<node>& next = heap_->local(added)->next;
    global_ptr<node> seen = top_.load();
    for (detail::contention pace(top_.way());; seen = top_.load()) {
      next = seen;
      if (top_.compare_exchange_strong(seen, added)) return;
      pace.lost();
    }
  }

  /// Gives nothing if the stack is empty.
  std::optional<T> pop() const {
    heap_guard guard = heap_->pin();
    for (detail::contention pace(top_.way());; pace.lost(guard)) {
      global_ptr<node> seen = top_.load();
      if (!seen) return std::nullopt;
      if (!top_.compare_exchange_strong(seen, heap_->read(seen, &node::next))) continue;
      guard.retire(seen);
      return heap_->read(seen, &node::value);
    }
  }

  bool empty() const { return !top_.load(); }

  /// Retires all that the stack holds. For one rank to call, once all have finished with it.
  void destroy() const {
    while (pop()) {
    }
    heap_->retire(top_.storage());
  }

 private:
  struct node {
    T value;
    global_ptr<node> next;
  };

  global_heap* heap_;
  global_atomic_object<node, Strategy> top_;
};

}  // namespace wharf
