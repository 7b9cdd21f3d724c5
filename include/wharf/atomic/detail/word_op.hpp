#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include <wharf/atomic/detail/counted_word.hpp>
#include <wharf/atomic/global_ptr.hpp>
#include <wharf/parcel/atomic_window.hpp>

// Operations on atomic words, as the CPU performs them.
namespace wharf::detail {

enum class word_shape : std::uint8_t { single, counted, wide, wide_counted };

constexpr bool is_wide(word_shape shape) { return shape >= word_shape::wide; }
constexpr std::size_t cell_size(word_shape shape) {
  if (shape == word_shape::single) return 8;
  return shape == word_shape::wide_counted ? 32 : 16;
}

/// A value of any shape. What the shape lacks is zero.
struct word_value {
  std::uint64_t low = 0;
  std::uint64_t high = 0;
  std::uint64_t count = 0;

  friend bool operator==(const word_value&, const word_value&) = default;
};

/// Every operation gives the value before it.
struct word_op {
  global_address holder;     ///< The object that the word is part of,
  std::uint32_t offset = 0;  ///< and where.
  word_shape shape = word_shape::single;
  atomic_op op = atomic_op::load;
  std::uint16_t unused = 0;
  word_value operand{};
  word_value expected{};
};

[[gnu::always_inline]] inline std::uint64_t apply_single(std::byte* cell, atomic_op op,
                                                         std::uint64_t operand,
                                                         std::uint64_t expected,
                                                         std::memory_order order) {
  const std::atomic_ref word(*reinterpret_cast<std::uint64_t*>(cell));
  switch (op) {
    case atomic_op::exchange:
      return word.exchange(operand, order);
    case atomic_op::compare_exchange:
      word.compare_exchange_strong(expected, operand, order);
      return expected;
    case atomic_op::add:
      return word.fetch_add(operand, order);
    case atomic_op::bit_and:
      return word.fetch_and(operand, order);
    case atomic_op::bit_or:
      return word.fetch_or(operand, order);
    case atomic_op::bit_xor:
      return word.fetch_xor(operand, order);
    default:
      return word.load(order);
  }
}

/// For the shapes that need no lock.
[[gnu::always_inline]] inline word_value apply_narrow(std::byte* cell, word_shape shape,
                                                      atomic_op op, word_value operand,
                                                      word_value expected,
                                                      std::memory_order order) {
  if (shape == word_shape::single)
    return {apply_single(cell, op, operand.low, expected.low, order)};
  counted_word& word = *reinterpret_cast<counted_word*>(cell);
  counted_word::value seen{expected.low, expected.count};
  if (op == atomic_op::compare_exchange)
    word.compare_exchange(seen, operand.low);
  else
    seen = op == atomic_op::exchange ? word.exchange(operand.low) : word.load();
  return {seen.pointer, 0, seen.count};
}

/// With the lock of the heap's wide words.
inline word_value apply_wide(std::byte* cell, const word_op& work) {
  auto* const lanes = reinterpret_cast<std::uint64_t*>(cell);
  const bool counts = work.shape == word_shape::wide_counted;
  const word_value before{lanes[0], lanes[1], counts ? lanes[2] : 0};
  if (work.op == atomic_op::exchange ||
      (work.op == atomic_op::compare_exchange && before == work.expected)) {
    lanes[0] = work.operand.low;
    lanes[1] = work.operand.high;
    if (counts) ++lanes[2];
  }
  return before;
}

}  // namespace wharf::detail
