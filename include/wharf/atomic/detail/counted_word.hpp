#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>

#include <wharf/atomic/counted.hpp>
#include <wharf/atomic/detail/sanitizers.hpp>

namespace wharf::detail {

/// 64 bits and the count of their writes, lock-free and sequentially consistent. A 16-byte
/// std::atomic would call into libatomic, which may lock, and then fails between processes.
class alignas(16) counted_word {
 public:
  using value = counted<std::uint64_t>;

  constexpr explicit counted_word(std::uint64_t word = 0) : halves_{word, 0} {}

  value load() const {
#ifdef WHARF_THREAD_SANITIZER
    return std::bit_cast<value>(__sync_val_compare_and_swap(whole(), both{0}, both{0}));
#else
    // Every write changes the count, so the word belongs to a count that is the same on both sides.
    for (std::uint64_t count = half(1);;) {
      const value seen{half(0), half(1)};
      if (seen.count == count) [[likely]]
        return seen;
      count = seen.count;
    }
#endif
  }

  bool compare_exchange(value& expected, std::uint64_t word) {
    const value desired{word, expected.count + 1};
#if defined(__x86_64__) && !defined(WHARF_THREAD_SANITIZER)
    bool equal = false;  // The builtin would need -mcx16 of every user.
    asm volatile("lock cmpxchg16b %1"
                 : "=@ccz"(equal), "+m"(*whole()), "+a"(expected.pointer), "+d"(expected.count)
                 : "b"(desired.pointer), "c"(desired.count)
                 : "memory");
    return equal;
#else
    const auto before = std::bit_cast<both>(expected);
    const both seen = __sync_val_compare_and_swap(whole(), before, std::bit_cast<both>(desired));
    expected = std::bit_cast<value>(seen);
    return seen == before;
#endif
  }

  value exchange(std::uint64_t word) {
    value seen = load();
    while (!compare_exchange(seen, word)) {
    }
    return seen;
  }

 private:
  using both = __uint128_t;
  using aliasing_both [[gnu::may_alias]] = both;

  aliasing_both* whole() const { return reinterpret_cast<aliasing_both*>(halves_.data()); }
  std::uint64_t half(std::size_t which) const { return std::atomic_ref(halves_[which]).load(); }

  mutable std::array<std::uint64_t, 2> halves_;
};

}  // namespace wharf::detail
