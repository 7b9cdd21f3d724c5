#pragma once

#include <cstdint>

#include <wharf/atomic/strategy.hpp>

namespace wharf {

/// A 64-bit descriptor: the rank, the generation, and in the bits that are left a slot of that
/// rank's table. The table is the heap itself, in slots of 16 bytes, so a descriptor is made and
/// followed by arithmetic. A slot's generation changes when it is recycled, which shows a stale
/// descriptor for what it is until the count wraps around.
template <unsigned RankBits, unsigned GenerationBits>
struct basic_descriptor_table {
  static_assert(RankBits >= 1 && RankBits <= 32, "a descriptor has 1 to 32 bits of rank");
  static_assert(GenerationBits <= global_address::generation_bits,
                "a descriptor has at most 27 bits of generation");
  static_assert(RankBits + GenerationBits >= 5, "an offset has no use for over 59 bits of slot");

  using word = std::uint64_t;
  static constexpr unsigned rank_bits = RankBits;
  static constexpr unsigned generation_bits = GenerationBits;
  static constexpr unsigned slot_bits = 64 - RankBits - GenerationBits;
  /// How much of each rank's heap a descriptor can reach.
  static constexpr std::uint64_t reach = global_address::granule << slot_bits;

  static constexpr word encode(global_address address) {
    const word rank = address.rank;
    if (rank >= word{1} << rank_bits || (address.offset & ~(reach - granule)) != 0) [[unlikely]]
      refuse(address.rank, address.offset);
    return rank << (64 - rank_bits) | address.offset / granule |
           word{address.generation(generation_bits)} << slot_bits;
  }

  static constexpr global_address decode(word bits) {
    return global_address::at(static_cast<std::uint32_t>(bits >> (64 - rank_bits)),
                              bits * granule % reach, bits >> slot_bits, generation_bits);
  }

 private:
  static constexpr std::uint64_t granule = global_address::granule;

  [[noreturn, gnu::cold]] static void refuse(word rank, std::uint64_t offset) {
    if (rank >> rank_bits != 0)
      fail("this descriptor layout has {} bits for the rank, too few for {}", rank_bits, rank);
    fail(
        "this descriptor layout has {} bits for the slot, and none of its slots is at offset {:#x}",
        slot_bits, offset);
  }
};

/// For up to 2^20 ranks with 16 GiB of objects each.
using descriptor_table = basic_descriptor_table<20, 14>;

static_assert(AtomicStrategy<descriptor_table>);

}  // namespace wharf
