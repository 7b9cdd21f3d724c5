#pragma once

#include <concepts>
#include <type_traits>

#include <wharf/atomic/global_ptr.hpp>

namespace wharf {

/// Turns an address into a word of 8 or 16 bytes and back, the same way on every rank. `decode`
/// restores the rank, the offset and the low `generation_bits` of the generation, and no more of it
/// goes into the word. Null is all zero. `encode` throws for an address that does not fit. A word
/// of 16 bytes is only ever touched by the rank that holds it.
/// Models: compressed_pointer, descriptor_table, remote_execution.
template <class S>
concept AtomicStrategy = requires(global_address address, typename S::word word) {
  { S::encode(address) } -> std::same_as<typename S::word>;
  { S::decode(word) } -> std::same_as<global_address>;
  requires S::generation_bits <= global_address::generation_bits;
  requires sizeof word == 8 || sizeof word == 16;
  requires std::has_unique_object_representations_v<typename S::word>;
};

}  // namespace wharf
