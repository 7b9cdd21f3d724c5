#pragma once

#include <wharf/codec/detail/memory.hpp>

namespace wharf::codec::detail {

/// The instruction sets that hot loops are compiled for. Each gives the same results.
enum class isa : u8 { portable, avx2 };

inline isa best_isa() {
#ifdef __x86_64__
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) return isa::avx2;
#endif
  return isa::portable;
}

#ifdef __x86_64__
template <class Body>
[[gnu::target("avx2,bmi2"), gnu::flatten]] void run_with_avx2(const Body& body) {
  body();
}
#endif

/// Runs `body`, and what it calls, as compiled for `set`.
template <class Body>
void run_with([[maybe_unused]] isa set, const Body& body) {
#ifdef __x86_64__
  if (set == isa::avx2) {
    run_with_avx2(body);
    return;
  }
#endif
  body();
}

}  // namespace wharf::codec::detail
