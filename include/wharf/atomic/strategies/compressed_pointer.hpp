#pragma once

#include <cstdint>

#include <wharf/atomic/strategy.hpp>

namespace wharf {

/// 16 bits of rank above 48 of offset. It keeps no generation, so a pointer that has been through
/// it cannot be told from one to a later object in the same place.
struct compressed_pointer {
  using word = std::uint64_t;
  static constexpr unsigned generation_bits = 0;

  static constexpr word encode(global_address address) {
    if (address.rank > UINT16_MAX || address.offset >= word{1} << offset_bits) [[unlikely]]
      refuse(address.rank, address.offset);
    return word{address.rank} << offset_bits | address.offset;
  }

  static constexpr global_address decode(word bits) {
    return global_address::at(static_cast<std::uint32_t>(bits >> offset_bits),
                              bits & ((word{1} << offset_bits) - 1));
  }

 private:
  static constexpr unsigned offset_bits = 48;

  [[noreturn, gnu::cold]] static void refuse(std::uint32_t rank, std::uint64_t offset) {
    if (offset >> offset_bits != 0)
      fail("compressed_pointer has 48 bits for the offset, too few for {:#x}", offset);
    fail("compressed_pointer has 16 bits for the rank, too few for {}; descriptor_table has more",
         rank);
  }
};

static_assert(AtomicStrategy<compressed_pointer>);

}  // namespace wharf
