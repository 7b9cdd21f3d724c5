#pragma once

#include <array>
#include <bit>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

#include <wharf/atomic/detail/remote_objects.hpp>
#include <wharf/atomic/detail/word_op.hpp>
#include <wharf/atomic/strategy.hpp>

// Between users' values and words. An `argument` is written, and a `value` is read and expected.
namespace wharf::detail {

/// A narrow integer lies in the high bits, where sums wrap around as its own would.
template <std::integral Integer>
struct integer_codec {
  static_assert(sizeof(Integer) <= 8 && !std::is_same_v<Integer, bool>,
                "global_atomic takes an integer of up to 64 bits");

  using argument = Integer;
  using value = Integer;
  static constexpr word_shape shape = word_shape::single;
  static constexpr unsigned shift = 64 - 8 * sizeof(Integer);

  static word_value encode(const heap_core&, Integer number) {
    return {std::uint64_t{static_cast<std::make_unsigned_t<Integer>>(number)} << shift};
  }
  static Integer decode(word_value word) { return static_cast<Integer>(word.low >> shift); }
};

template <class T, AtomicStrategy Strategy>
struct pointer_codec {
  using argument = global_ptr<T>;
  using value = global_ptr<T>;
  static constexpr bool wide = sizeof(typename Strategy::word) == 16;
  static constexpr word_shape shape = wide ? word_shape::wide : word_shape::single;

  static word_value encode(const heap_core& heap, global_ptr<T> pointer) {
    global_address address = pointer.address();
    if (Strategy::generation_bits > 0 && !address.knows(Strategy::generation_bits)) [[unlikely]]
      address.stamp = whole_stamp(heap, address.offset, address.rank, address.stamp);
    const auto word = std::bit_cast<lanes>(Strategy::encode(address));
    return {word.front(), wide ? word.back() : 0};
  }

  static global_ptr<T> decode(word_value word) {
    lanes all{word.low};
    if constexpr (wide) all.back() = word.high;
    return global_ptr<T>(Strategy::decode(std::bit_cast<typename Strategy::word>(all)));
  }

 private:
  using lanes = std::array<std::uint64_t, wide ? 2 : 1>;
};

template <class T, AtomicStrategy Strategy>
struct counted_codec : pointer_codec<T, Strategy> {
  using base = pointer_codec<T, Strategy>;
  using value = counted<global_ptr<T>>;
  static constexpr word_shape shape = base::wide ? word_shape::wide_counted : word_shape::counted;

  using base::encode;
  static word_value encode(const heap_core& heap, const value& expected) {
    word_value word = encode(heap, expected.pointer);
    word.count = expected.count;
    return word;
  }
  static value decode(word_value word) { return {base::decode(word), word.count}; }
};

}  // namespace wharf::detail
