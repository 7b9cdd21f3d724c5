#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include <wharf/atomic/detail/block_store.hpp>

namespace wharf::detail {

/// What the holder of a slot may use without further locking.
struct slot_cache {
  std::array<offsets, size_class::small + 1> spare;  ///< Large blocks only pass through the last.
  std::vector<global_address> retired;
  std::size_t retired_bytes = 0;
};

/// For a counter that one thread at a time writes.
inline void bump(std::atomic<std::uint64_t>& counter) {
  counter.store(counter.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
}

/// One rank's guard slots. They belong to no thread: taking a vacant one costs the same single
/// atomic instruction that announcing an epoch would, and so threads need not register, and a guard
/// can move between them.
class guard_table {
 public:
  class lease {
   public:
    lease(guard_slot& slot, std::unique_ptr<slot_cache>& cache) : slot_(&slot), cache_(&cache) {}

    guard_slot& slot() const { return *slot_; }
    slot_cache& cache() const {
      if (!*cache_) [[unlikely]]
        *cache_ = std::make_unique<slot_cache>();
      return **cache_;
    }

   private:
    struct vacate {
      void operator()(guard_slot* slot) const {
        slot->since.store(guard_slot::vacant, std::memory_order_release);
      }
    };

    std::unique_ptr<guard_slot, vacate> slot_;
    std::unique_ptr<slot_cache>* cache_;
  };

  void attach(const heap_map& map) {
    own_ = &map.control(map.rank());
    epoch_ = &map.control(map.maps_all() ? 0 : map.rank()).epoch;
  }

  /// Epochs count from 1, since 0 marks a vacant slot.
  std::uint64_t epoch() const { return epoch_->load() + 1; }
  std::uint64_t next_epoch() { return epoch_->fetch_add(1) + 2; }
  void catch_up(std::uint64_t epoch) {
    if (epoch > this->epoch()) epoch_->store(epoch - 1);
  }

  /// Until the lease ends, nothing that is retired from now on is freed.
  lease pin() {
    lease held = take(epoch());
    order_later_loads();
    return held;
  }

  void repin(const lease& held) const {
    held.slot().since = epoch();
    order_later_loads();
  }

  lease borrow() { return take(guard_slot::unpinned); }

  /// Runs `action` on the cache of each slot that is vacant.
  template <class Action>
  void sweep(Action action) {
    for (std::uint32_t index = 0; index < own_->slots_used; ++index)
      if (try_take(index, guard_slot::unpinned)) action(lease_of(index).cache());
  }

  /// The epoch of a rank's oldest guard, or `limit` if that is less.
  static std::uint64_t oldest(const rank_control& rank, std::uint64_t limit) {
    for (const guard_slot& slot : std::span(rank.slots).first(rank.slots_used))
      if (const std::uint64_t since = slot.since; since != guard_slot::vacant)
        limit = std::min(limit, since);
    return limit;
  }

  void count(heap_counters& counters) const {
    for (const guard_slot& slot : std::span(own_->slots).first(own_->slots_used)) {
      counters.objects_made += slot.made;
      counters.objects_retired += slot.retired;
    }
  }

 private:
  static constexpr std::uint32_t slot_count = std::tuple_size_v<decltype(rank_control::slots)>;

  /// For those that are not sequentially consistent. On x86 the slot's write has done it.
  static void order_later_loads() {
#ifndef __x86_64__
    std::atomic_thread_fence(std::memory_order_seq_cst);
#endif
  }

  lease lease_of(std::uint32_t index) { return {own_->slots[index], caches_[index]}; }

  bool try_take(std::uint32_t index, std::uint64_t since) {
    std::uint64_t expected = guard_slot::vacant;
    return own_->slots[index].since.compare_exchange_strong(expected, since);
  }

  [[gnu::always_inline]] lease take(std::uint64_t since) {
    static thread_local std::uint32_t habit = 0;
    std::uint32_t index = habit;
    if (index >= own_->slots_used || !try_take(index, since)) [[unlikely]]
      habit = index = take_first(since);
    return lease_of(index);
  }

  [[gnu::noinline]] std::uint32_t take_first(std::uint64_t since) {
    for (std::uint32_t index = 0; index < slot_count; ++index) {
      std::uint32_t used = index;
      if (own_->slots_used == index) own_->slots_used.compare_exchange_strong(used, index + 1);
      if (own_->slots[index].since == guard_slot::vacant && try_take(index, since)) return index;
    }
    fail("a rank can have at most {} guards of one heap open", slot_count);
  }

  rank_control* own_ = nullptr;
  std::atomic<std::uint64_t>* epoch_ = nullptr;
  std::array<std::unique_ptr<slot_cache>, slot_count> caches_;
};

}  // namespace wharf::detail
