#pragma once

#include <algorithm>
#include <concepts>
#include <optional>
#include <span>
#include <vector>

#include <gmpxx.h>

#include <wharf/atomic/detail/contention.hpp>
#include <wharf/atomic/global_atomic.hpp>

namespace wharf {

namespace detail {

/// Its limbs, lowest first, and then one that is 1 if it is negative.
using stored_integer = global_heap::array_ptr<mp_limb_t>;

inline stored_integer store_integer(global_heap& heap, const mpz_class& number) {
  if (number == 0) return nullptr;
  const mp_limb_t* const first = mpz_limbs_read(number.get_mpz_t());
  std::vector<mp_limb_t> limbs(mpz_size(number.get_mpz_t()) + 1, number < 0 ? 1 : 0);
  std::copy_n(first, limbs.size() - 1, limbs.begin());
  return heap.make_array<mp_limb_t>(limbs);
}

inline mpz_class read_integer(const global_heap& heap, stored_integer stored) {
  if (!stored) return 0;
  const std::vector<mp_limb_t> limbs = heap.read(stored);
  const auto size = static_cast<mp_size_t>(limbs.size() - 1);
  mpz_t view;
  return mpz_class(mpz_roinit_n(view, limbs.data(), limbs.back() != 0 ? -size : size));
}

}  // namespace detail

/// A lock-free atomic integer of any size, for any thread of any rank. Each update makes a new copy
/// on the rank that performs it, and swaps that in. Copies name the same integer.
template <AtomicStrategy Strategy = descriptor_table>
class global_big_integer {
 public:
  /// Collective. It starts as 0, and `home` holds the pointer to its value.
  explicit global_big_integer(global_heap& heap, rank_id home = 0)
      : heap_(&heap), current_(heap, home) {}

  mpz_class load() const {
    const heap_guard guard = heap_->pin();
    return detail::read_integer(*heap_, current_.load());
  }

  void store(const mpz_class& desired) const {
    heap_->retire(current_.exchange(detail::store_integer(*heap_, desired)));
  }

  mpz_class exchange(const mpz_class& desired) const {
    const detail::stored_integer old = current_.exchange(detail::store_integer(*heap_, desired));
    mpz_class before = detail::read_integer(*heap_, old);
    heap_->retire(old);
    return before;
  }

  /// Compares values, not copies.
  bool compare_exchange_strong(mpz_class& expected, const mpz_class& desired) const {
    bool equal = false;
    expected = fetch_update([&](const mpz_class& now) {
      equal = now == expected;
      return equal ? std::optional(desired) : std::nullopt;
    });
    return equal;
  }

  mpz_class fetch_add(const mpz_class& operand) const {
    return fetch_update([&](const mpz_class& now) { return mpz_class(now + operand); });
  }

  mpz_class fetch_sub(const mpz_class& operand) const { return fetch_add(-operand); }

  /// Replaces the value with `change(value)`, unless that is `nullopt`, and gives the value before.
  /// `change` may run several times.
  template <std::invocable<const mpz_class&> Change>
  mpz_class fetch_update(Change change) const {
    for (detail::contention pace(current_.way());; pace.lost()) {
      heap_guard guard = heap_->pin();
      detail::stored_integer seen = current_.load();
      mpz_class before = detail::read_integer(*heap_, seen);
      const std::optional<mpz_class> after = change(std::as_const(before));
      if (!after) return before;
      const detail::stored_integer made = detail::store_integer(*heap_, *after);
      const bool exchanged = current_.compare_exchange_strong(seen, made);
      guard.retire(exchanged ? seen : made);
      if (exchanged) return before;
    }
  }

  /// Retires all that it holds. For one rank to call, once all have finished with it.
  void destroy() const {
    store(0);
    heap_->retire(current_.storage());
  }

 private:
  global_heap* heap_;
  global_atomic_object<detail::stored_integer::element_type, Strategy> current_;
};

}  // namespace wharf
