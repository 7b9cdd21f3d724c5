#pragma once

#include <array>
#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <wharf/atomic/atomic_batch.hpp>

namespace wharf {

/// What a compare-exchange did, and the value that it found.
template <class Value>
struct exchange_result {
  bool exchanged = false;
  Value found{};
};

namespace detail {

/// An operation's last argument: a memory order to wait for it, `async`, or a batch.
template <class How>
concept Manner =
    std::same_as<std::remove_cvref_t<How>, std::memory_order> ||
    std::same_as<std::remove_cvref_t<How>, async_t> || std::same_as<How, atomic_batch&>;

/// An object that one rank has made for all, or why it could not.
using offered_object = std::pair<global_address, std::string>;

inline offered_object offer_object(const std::function<global_address()>& make) try {
  return {make(), {}};
} catch (const error& cause) {
  return {{}, cause.what()};
}

inline global_address accept_object(const offered_object& offer, rank_id from) {
  if (offer.first.offset == 0) throw remote_error(from, offer.second);
  return offer.first;
}

/// Collective. If `make` throws on `home`, all ranks throw.
inline global_address make_for_all(basic_port& port, rank_id home,
                                   const std::function<global_address()>& make) {
  offered_object offer;
  if (port.rank() == home) offer = offer_object(make);
  port.broadcast(offer, home);
  return accept_object(offer, home);
}

/// What the global atomic variables have in common. It is a handle: copies name the same word.
template <class Codec>
class atomic_word {
  static constexpr word_shape shape = Codec::shape;
  using argument = typename Codec::argument;
  using order = std::memory_order;

 public:
  using value_type = typename Codec::value;

  /// The word itself, for a member of an object in the heap. It starts as null or zero.
  struct alignas(shape == word_shape::single ? 8 : 16) cell {
    std::array<std::uint64_t, cell_size(shape) / 8> lanes{};
  };

  /// Collective. Makes a word on `home`, which lasts until its `storage()` is retired or the heap
  /// ends. Only `home`'s `initial` counts.
  atomic_word(global_heap& heap, rank_id home, argument initial = {})
      : atomic_word(heap, global_ptr<cell>(make_for_all(heap.port(), home, [&] {
                      return make_cell(heap, initial).address();
                    }))) {}

  /// Names a word that exists.
  atomic_word(global_heap& heap, global_ptr<cell> word) : atomic_word(word.address(), 0, heap) {}

  template <class Holder>
  atomic_word(global_heap& heap, global_ptr<Holder> holder, cell Holder::* member)
      : atomic_word(holder.address(), static_cast<std::uint32_t>(offset_of(member)), heap) {
    static_assert(std::in_range<std::uint32_t>(sizeof(Holder)),
                  "an object with atomic cells has at most 4 GiB");
  }

  /// Makes a word on this rank, in a cache line of its own.
  [[nodiscard]] static global_ptr<cell> make_cell(global_heap& heap, argument initial = {}) {
    heap_core& core = heap_access::core(heap);
    const word_value word = Codec::encode(core, initial);
    cell first{{word.low}};
    if constexpr (is_wide(shape)) first.lanes[1] = word.high;
    return global_ptr<cell>(make_object<cell, cache_line>(core, first));
  }

  rank_id home() const { return static_cast<rank_id>(holder_.rank); }
  /// The heap's way, or `owner_calls` if the word is too wide for that.
  atomic_way way() const { return way_of(*heap_, shape); }
  /// The object that holds the word, for `retire`.
  global_ptr<cell> storage() const { return global_ptr<cell>(holder_); }

  template <Manner How = order>
  auto load(How&& how = order::seq_cst) const {
    return run<atomic_op::load, &found>({}, {}, how);
  }

  template <Manner How = order>
  auto store(argument desired, How&& how = order::seq_cst) const {
    if constexpr (std::same_as<std::remove_cvref_t<How>, order> && shape == word_shape::single)
      if (direct_) [[likely]]
        return std::atomic_ref(*reinterpret_cast<std::uint64_t*>(direct_))
            .store(encode(desired).low, how);
    return run<atomic_op::exchange, &nothing>(encode(desired), {}, how);
  }

  template <Manner How = order>
  auto exchange(argument desired, How&& how = order::seq_cst) const {
    return run<atomic_op::exchange, &found>(encode(desired), {}, how);
  }

  /// Gives an `exchange_result`. It never fails spuriously.
  template <Manner How = order>
  auto compare_exchange(const value_type& expected, argument desired,
                        How&& how = order::seq_cst) const {
    return run<atomic_op::compare_exchange, &outcome>(encode(desired), encode(expected), how);
  }

  [[gnu::always_inline]] bool compare_exchange_strong(value_type& expected, argument desired,
                                                      order how = order::seq_cst) const {
    const word_value wanted = encode(expected);
    const word_value before = wait_for(atomic_op::compare_exchange, encode(desired), wanted, how);
    if (before == wanted) return true;
    expected = Codec::decode(before);
    return false;
  }

  bool compare_exchange_strong(value_type& expected, argument desired, order success,
                               order failure) const {
    const bool implied = failure == order::relaxed || failure == success;
    return compare_exchange_strong(expected, desired, implied ? success : order::seq_cst);
  }

  template <std::same_as<order>... Orders>
  bool compare_exchange_weak(value_type& expected, argument desired, Orders... orders) const {
    return compare_exchange_strong(expected, desired, orders...);
  }

 protected:
  template <atomic_op Op, class How>
  auto fetch(argument operand, How& how) const {
    return run<Op, &found>(encode(operand), {}, how);
  }

 private:
  atomic_word(global_address holder, std::uint32_t offset, global_heap& heap)
      : heap_(&heap_access::core(heap)), holder_(holder), offset_(offset) {
    std::byte* const mapped = find_cell(heap_->map, holder, offset, shape);
    if (way() == atomic_way::shared_memory) direct_ = mapped;
  }

  static void nothing(word_value, word_value) {}
  static value_type found(word_value, word_value before) { return Codec::decode(before); }
  static exchange_result<value_type> outcome(word_value expected, word_value before) {
    return {before == expected, Codec::decode(before)};
  }

  [[gnu::always_inline]] word_value encode(const auto& value) const {
    return Codec::encode(*heap_, value);
  }

  word_op work(atomic_op op, word_value operand, word_value expected) const {
    return {holder_, offset_, shape, op, 0, operand, expected};
  }

  [[gnu::always_inline]] word_value wait_for(atomic_op op, word_value operand, word_value expected,
                                             order how) const {
    if (!is_wide(shape) && direct_) [[likely]]
      return apply_narrow(direct_, shape, op, operand, expected, how);
    const word_value before = perform(*heap_, work(op, operand, expected));
    // Spelt out, so that the fast path need not carry the lanes that the shape lacks.
    return {before.low, is_wide(shape) ? before.high : 0,
            shape == word_shape::single ? 0 : before.count};
  }

  template <atomic_op Op, auto Finish>
  [[gnu::always_inline]] auto run(word_value operand, word_value expected, order how) const {
    return Finish(expected, wait_for(Op, operand, expected, how));
  }

  template <atomic_op Op, auto Finish>
  auto run(word_value operand, word_value expected, async_t) const {
    return start(*heap_, work(Op, operand, expected)).then([expected](word_value before) {
      return Finish(expected, before);
    });
  }

  template <atomic_op Op, auto Finish>
  auto run(word_value operand, word_value expected, atomic_batch& batch) const {
    return batch.add(*heap_, work(Op, operand, expected), Finish);
  }

  std::byte* direct_ = nullptr;  // The word, if this rank's CPU may simply operate on it.
  heap_core* heap_;
  global_address holder_;
  std::uint32_t offset_;
};

}  // namespace detail

}  // namespace wharf
