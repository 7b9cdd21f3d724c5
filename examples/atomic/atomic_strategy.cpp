// A strategy of one's own, which spends on the generation what a small job does not need.

#include <cstdint>
#include <cstdio>

#include <wharf/atomic.hpp>

namespace {

struct small_job {
  struct word {
    std::uint32_t offset;
    std::uint32_t rank_and_generation;
  };
  static constexpr unsigned generation_bits = 24;

  static word encode(wharf::global_address address) {
    if (address.rank > 255 || address.offset > UINT32_MAX)
      wharf::fail("small_job is for 256 ranks with 4 GiB each");
    return {static_cast<std::uint32_t>(address.offset),
            address.rank << 24 | address.generation(generation_bits)};
  }

  static wharf::global_address decode(word bits) {
    return wharf::global_address::at(bits.rank_and_generation >> 24, bits.offset,
                                     bits.rank_and_generation, generation_bits);
  }
};

static_assert(wharf::AtomicStrategy<small_job>);

}  // namespace

int main() try {
  wharf::parcelport<wharf::inproc_endpoint> port;
  wharf::global_heap heap{port};
  const wharf::global_atomic_object<int, small_job> latest{heap, 0, heap.make<int>(42)};
  fmt::print("it holds {}\n", heap.read(latest.load()));

  const wharf::global_ptr<int> old = latest.exchange(nullptr);
  heap.retire(old);
  heap.reclaim();
  fmt::print("the old pointer is {}\n", heap.is_live(old) ? "live" : "stale");
} catch (const std::exception& cause) {
  std::fprintf(stderr, "%s\n", cause.what());
  return 1;
}
