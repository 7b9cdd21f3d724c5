#pragma once

#include <atomic>
#include <bit>
#include <concepts>
#include <cstdint>

#include <wharf/atomic/counted.hpp>
#include <wharf/atomic/detail/counted_word.hpp>
#include <wharf/atomic/global_ptr.hpp>

namespace wharf {

namespace detail {

/// `global_heap`, which this header does without.
template <class Heap, class T>
concept HeapOf = requires(const Heap& heap, global_ptr<T> pointer, T* object) {
  { heap.local(pointer) } -> std::same_as<T*>;
  { heap.pointer_to(object) } -> std::same_as<global_ptr<T>>;
};

}  // namespace detail

/// An atomic pointer to an object of this process, in one lock-free word. It has the members of
/// `std::atomic` but for arithmetic. The forms that start with a heap take its `global_ptr`s, and
/// throw, changing nothing, for one that is stale or another rank's.
template <class T>
class local_atomic_object : std::atomic<T*> {
  using base = std::atomic<T*>;
  using enum std::memory_order;

 public:
  using value_type = T*;

  constexpr local_atomic_object(T* object = nullptr) noexcept : base(object) {}
  local_atomic_object(const detail::HeapOf<T> auto& heap, global_ptr<T> object)
      : base(heap.local(object)) {}

  using base::compare_exchange_strong;
  using base::compare_exchange_weak;
  using base::exchange;
  using base::is_always_lock_free;
  using base::is_lock_free;
  using base::load;
  using base::notify_all;
  using base::notify_one;
  using base::store;
  using base::wait;
  using base::operator=;
  using base::operator T*;

  global_ptr<T> load(const detail::HeapOf<T> auto& heap, std::memory_order order = seq_cst) const {
    return heap.pointer_to(load(order));
  }

  void store(const detail::HeapOf<T> auto& heap, global_ptr<T> desired,
             std::memory_order order = seq_cst) {
    store(heap.local(desired), order);
  }

  global_ptr<T> exchange(const detail::HeapOf<T> auto& heap, global_ptr<T> desired,
                         std::memory_order order = seq_cst) {
    return heap.pointer_to(exchange(heap.local(desired), order));
  }

  bool compare_exchange_strong(const detail::HeapOf<T> auto& heap, global_ptr<T>& expected,
                               global_ptr<T> desired, std::memory_order order = seq_cst) {
    T* seen = heap.local(expected);
    if (compare_exchange_strong(seen, heap.local(desired), order)) return true;
    expected = heap.pointer_to(seen);
    return false;
  }

  bool compare_exchange_weak(const detail::HeapOf<T> auto& heap, global_ptr<T>& expected,
                             global_ptr<T> desired, std::memory_order order = seq_cst) {
    return compare_exchange_strong(heap, expected, desired, order);
  }
};

/// A pointer and the count of its writes, in 128 lock-free bits. Every operation is sequentially
/// consistent, whatever order it is given.
template <class T>
class local_aba_object {
  using order = std::memory_order;

 public:
  using value_type = counted<T*>;
  static constexpr bool is_always_lock_free = true;

  local_aba_object(T* object = nullptr) noexcept : word_(bits(object)) {}
  local_aba_object(const local_aba_object&) = delete;
  local_aba_object& operator=(const local_aba_object&) = delete;

  static bool is_lock_free() noexcept { return is_always_lock_free; }

  value_type load(order = {}) const noexcept { return typed(word_.load()); }
  void store(T* desired, order = {}) noexcept { exchange(desired); }
  value_type exchange(T* desired, order = {}) noexcept {
    return typed(word_.exchange(bits(desired)));
  }

  bool compare_exchange_strong(value_type& expected, T* desired, order = {}, order = {}) noexcept {
    detail::counted_word::value seen{bits(expected.pointer), expected.count};
    const bool exchanged = word_.compare_exchange(seen, bits(desired));
    if (!exchanged) expected = typed(seen);
    return exchanged;
  }

  bool compare_exchange_weak(value_type& expected, T* desired, order = {}, order = {}) noexcept {
    return compare_exchange_strong(expected, desired);
  }

 private:
  static std::uint64_t bits(T* object) { return reinterpret_cast<std::uintptr_t>(object); }
  static value_type typed(detail::counted_word::value word) {
    return std::bit_cast<value_type>(word);
  }

  detail::counted_word word_;
};

}  // namespace wharf
