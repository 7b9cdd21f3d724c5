#pragma once

#include <atomic>
#include <concepts>
#include <type_traits>
#include <vector>

#include <wharf/atomic/detail/atomic_word.hpp>
#include <wharf/atomic/detail/codecs.hpp>
#include <wharf/atomic/strategies/descriptor_table.hpp>

// Atomic variables that every rank can use. Their members are those of detail::atomic_word.
namespace wharf {

/// An atomic `global_ptr<T>`.
template <class T, AtomicStrategy Strategy = descriptor_table>
class global_atomic_object : public detail::atomic_word<detail::pointer_codec<T, Strategy>> {
 public:
  using global_atomic_object::atomic_word::atomic_word;
};

/// The same with a count of its writes: it gives and expects a `counted<global_ptr<T>>`.
template <class T, AtomicStrategy Strategy = descriptor_table>
class global_aba_object : public detail::atomic_word<detail::counted_codec<T, Strategy>> {
 public:
  using global_aba_object::atomic_word::atomic_word;
};

/// An atomic integer. Its arithmetic wraps around.
template <std::integral Integer>
class global_atomic : public detail::atomic_word<detail::integer_codec<Integer>> {
  using order = std::memory_order;

 public:
  using global_atomic::atomic_word::atomic_word;

  template <detail::Manner How = order>
  auto fetch_add(Integer operand, How&& how = order::seq_cst) const {
    return this->template fetch<atomic_op::add>(operand, how);
  }

  template <detail::Manner How = order>
  auto fetch_sub(Integer operand, How&& how = order::seq_cst) const {
    return fetch_add(static_cast<Integer>(0U - static_cast<std::make_unsigned_t<Integer>>(operand)),
                     how);
  }

  template <detail::Manner How = order>
  auto fetch_and(Integer operand, How&& how = order::seq_cst) const {
    return this->template fetch<atomic_op::bit_and>(operand, how);
  }

  template <detail::Manner How = order>
  auto fetch_or(Integer operand, How&& how = order::seq_cst) const {
    return this->template fetch<atomic_op::bit_or>(operand, how);
  }

  template <detail::Manner How = order>
  auto fetch_xor(Integer operand, How&& how = order::seq_cst) const {
    return this->template fetch<atomic_op::bit_xor>(operand, how);
  }
};

/// Collective. Makes one variable on every rank, from that rank's `initial` value if any, and gives
/// them in rank order.
template <class Atomic, class... Initial>
std::vector<Atomic> on_every_rank(global_heap& heap, const Initial&... initial) {
  const auto make = [&] { return Atomic::make_cell(heap, initial...).address(); };
  std::vector<Atomic> all;
  for (const auto& offer : heap.port().all_gather(detail::offer_object(make)))
    all.emplace_back(heap, global_ptr<typename Atomic::cell>(
                               detail::accept_object(offer, static_cast<rank_id>(all.size()))));
  return all;
}

}  // namespace wharf
