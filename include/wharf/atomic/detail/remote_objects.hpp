#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <type_traits>
#include <utility>
#include <vector>

#include <wharf/atomic/detail/allocation.hpp>

// What a rank does to its objects for ranks that cannot reach them. Those with a token are
// handlers.
namespace wharf::detail {

/// Whether another process can use a T where it lies.
template <class T>
concept Plain = Bitwise<T, output_archive>;

template <class T, class Member>
std::size_t offset_of(Member T::* member) {
  return std::bit_cast<std::size_t>(member);  // As the Itanium C++ ABI lays it out.
}

/// An object, or a member of one.
struct field {
  global_address object;
  std::uint64_t offset = 0;
};

/// The field, if this rank can use it in place.
template <class V>
[[gnu::always_inline]] inline V* reach(const heap_map& map, field place) {
  std::byte* const object = map.object(place.object, place.offset + sizeof(V));
  if (!object || (!Plain<V> && place.object.rank != map.rank())) return nullptr;
  return reinterpret_cast<V*>(object + place.offset);
}

template <class V>
V& own_field(const heap_map& map, field place) {
  if (place.offset > UINT32_MAX) reject("names a member far outside its object");
  return *reinterpret_cast<V*>(map.own_object(place.object, place.offset + sizeof(V)) +
                               place.offset);
}

/// Plain values travel as bytes, so that types of one size share their handlers.
template <class V>
using carried = std::conditional_t<Plain<V>, std::array<std::byte, sizeof(V)>, V>;

template <class V>
V read_field(std::uint64_t token, field place) {
  return own_field<V>(heap_core::visit(token)->map, place);
}

template <class V>
void write_field(std::uint64_t token, field place, V value) {
  own_field<V>(heap_core::visit(token)->map, place) = std::move(value);
}

template <class V>
future<V> read_from_owner(const heap_core& heap, field place) {
  auto reply = heap.call<&read_field<carried<V>>>(place.object.rank, place);
  if constexpr (std::is_same_v<carried<V>, V>)
    return reply;
  else
    return reply.then([](const carried<V>& bytes) { return std::bit_cast<V>(bytes); });
}

template <class V>
future<void> write_to_owner(const heap_core& heap, field place, const V& value) {
  return heap.call<&write_field<carried<V>>>(place.object.rank, place,
                                             reinterpret_cast<const carried<V>&>(value));
}

inline const_bytes array_at(std::byte* block) { return {block, block_header::of(block).extra}; }

inline std::vector<std::byte> read_array(std::uint64_t token, global_address address) {
  const heap_core::visit heap(token);
  const const_bytes data = array_at(heap->map.own_object(address, 0));
  heap->map.block(address, data.size());
  return {data.begin(), data.end()};
}

/// `copy` holds the bytes if they are not mapped here.
inline const_bytes array_bytes(const heap_core& heap, global_address address,
                               std::vector<std::byte>& copy) {
  if (std::byte* const block = heap.map.block(address)) return array_at(block);
  heap.require_may_wait();
  return copy = heap.call<on_demand<&read_array>{}>(address.rank, address).get();
}

inline global_address address_of_own(const heap_map& map, const void* object) {
  const std::uint64_t offset =
      reinterpret_cast<std::uintptr_t>(object) - reinterpret_cast<std::uintptr_t>(map.own(0));
  if (!map.in_bounds({offset, map.rank()}, 0))
    fail("the object at {} was not made by this heap on rank {}", object, map.rank());
  const global_address address = map.address_of(map.rank(), offset);
  map.block(address);
  return address;
}

/// The address with its whole generation, or null if its object has been freed.
inline global_address renewed(const heap_map& map, global_address address) {
  const bool live = map.maps(address.rank) && map.in_bounds(address, 0) &&
                    block_header::of(map.part(address.rank) + address.offset).holds(address);
  return live ? map.address_of(address.rank, address.offset) : global_address{};
}

inline global_address renew_here(std::uint64_t token, global_address address) {
  return renewed(heap_core::visit(token)->map, address);
}

inline global_address renew(const heap_core& heap, global_address address) {
  if (heap.map.maps(address.rank) || !heap.map.in_bounds(address, 0))
    return renewed(heap.map, address);
  heap.require_may_wait();
  return heap.call<on_demand<&renew_here>{}>(address.rank, address).get();
}

/// For a pointer that has been through a strategy with fewer bits of generation than it now needs.
/// Its parts come apart, or the caller would keep them in a vector register on the fast path too.
[[gnu::cold, gnu::noinline]] inline std::uint32_t whole_stamp(const heap_core& heap,
                                                              std::uint64_t offset,
                                                              std::uint32_t rank,
                                                              std::uint32_t stamp) {
  if (offset == 0) return 0;
  const global_address whole = renew(heap, {offset, rank, stamp});
  if (whole.offset == 0) heap.map.refuse({offset, rank, stamp}, true);
  return whole.stamp;
}

template <class T, class... Args>
global_ptr<T> make_here(std::uint64_t token, Args... args) {
  return global_ptr<T>(make_object<T>(*heap_core::visit(token), std::move(args)...));
}

/// Runs `Function` on an object: as its member, or with it as the first argument.
template <auto Function, class T, class Result, class... Params>
struct beside {
  static std::remove_cvref_t<Result> run(std::uint64_t token, global_address address,
                                         Params... params) {
    const heap_core::visit heap(token);
    return std::invoke(Function, own_field<T>(heap->map, {address}),
                       std::forward<Params>(params)...);
  }
};

template <auto Function, class T, class Result, class Object, class... Params>
beside<Function, T, Result, Params...> beside_of(signature<void, Result, Object, Params...>);
template <auto Function, class T, class Object, class Result, class... Params>
  requires std::is_class_v<Object>
beside<Function, T, Result, Params...> beside_of(signature<Object, Result, Params...>);

}  // namespace wharf::detail
