#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include <wharf/atomic/detail/heap_setup.hpp>
#include <wharf/atomic/detail/remote_objects.hpp>
#include <wharf/atomic/global_ptr.hpp>
#include <wharf/atomic/heap_options.hpp>

namespace wharf {

/// As an operation's last argument, asks for a future of its result.
inline constexpr struct async_t {
} async;

namespace detail {

struct heap_access;

/// How much a retired object counts toward a lot. Only its owner knows an array's size.
template <class T>
inline constexpr std::size_t retired_size = sizeof(T);
template <class T>
inline constexpr std::size_t retired_size<T[]> = 4 * kib;  // NOLINT(*-avoid-c-arrays)

}  // namespace detail

/// No object that any rank retires after it opens is freed before it closes. It can move between
/// threads, and must not outlast its heap.
class heap_guard {
 public:
  /// Like the heap's `retire`, and cheaper.
  template <class T>
  void retire(global_ptr<T> object) {
    detail::retire(*heap_, held_, object.address(), detail::retired_size<T>);
  }

  /// Closes and opens again, so what was loaded before may be freed.
  void renew() { heap_->guards.repin(held_); }

  /// Like the heap's `make`, and cheaper. It may `renew`, so call it before loading anything.
  template <class T, class... Args>
  [[nodiscard]] global_ptr<T> renew_and_make(Args&&... args) {
    return global_ptr<T>(detail::make_object_in<T>(*heap_, held_, std::forward<Args>(args)...));
  }

 private:
  friend class global_heap;

  explicit heap_guard(detail::heap_core& heap) : heap_(&heap), held_(heap.guards.pin()) {}

  detail::heap_core* heap_;
  detail::guard_table::lease held_;
};

/// Objects that every rank of a port can name, read and write. Any thread may use it, and any of
/// its operations may run the port's handlers. Without `async`, one that needs another rank waits
/// for it, which a handler cannot.
///
/// Construction is collective. Destruction is local, comes before the port's, and runs the
/// destructors of this rank's objects: pass a barrier first if other ranks may still need them.
class global_heap {
 public:
  template <class T>
  using array_ptr = global_ptr<T[]>;  // NOLINT(*-avoid-c-arrays)

  explicit global_heap(basic_port& port, const heap_options& options = {}) : core_(port, options) {
    detail::heap_setup::run(core_);
  }

  basic_port& port() const { return core_.port; }
  /// The way that was chosen, so never `automatic`.
  atomic_way way() const { return core_.options.way; }
  std::size_t capacity() const { return core_.map.capacity(); }

  /// Makes an object on this rank. Throws `heap_full`.
  template <class T, class... Args>
  [[nodiscard]] global_ptr<T> make(Args&&... args) {
    return global_ptr<T>(detail::make_object<T>(core_, std::forward<Args>(args)...));
  }

  template <class T, class... Args>
  [[nodiscard]] future<global_ptr<T>> make_on(rank_id owner, const Args&... args) {
    detail::check_rank(owner, port().size());
    return core_.call<&detail::make_here<T, Args...>>(static_cast<std::uint32_t>(owner), args...);
  }

  /// Makes a copy of `items` on this rank, which can be read but not written.
  template <detail::Plain T>
  [[nodiscard]] array_ptr<T> make_array(std::span<const T> items) {
    return array_ptr<T>(detail::make_bytes(core_, std::as_bytes(items)));
  }

  /// Gives an existing object a pointer, and keeps `object` until that is retired and freed. Other
  /// ranks reach it by calls.
  template <class T>
  [[nodiscard]] global_ptr<T> register_object(std::shared_ptr<T> object) {
    if (!object) fail("a null pointer cannot be registered");
    T* const address = object.get();
    return global_ptr<T>(
        detail::make_object<detail::registration>(core_, address, std::move(object)));
  }

  /// The same, for an object that will outlast the use of its pointer.
  template <class T>
    requires(!detail::is_a<std::remove_const_t<T>, std::shared_ptr>)
  [[nodiscard]] global_ptr<T> register_object(T& object) {
    return register_object(std::shared_ptr<T>(std::shared_ptr<void>(), std::addressof(object)));
  }

  /// The address of an object of this rank, or null for null. Throws for another rank's.
  template <class T>
  T* local(global_ptr<T> object) const {
    return object ? &detail::own_field<T>(core_.map, {object.address()}) : nullptr;
  }

  /// Undoes `local`, for an object that `make` made.
  template <class T>
  global_ptr<T> pointer_to(T* object) const {
    return global_ptr<T>(object ? detail::address_of_own(core_.map, object) : global_address{});
  }

  /// Whether the object has yet to be freed, as far as the pointer's generation can tell.
  template <class T>
  bool is_live(global_ptr<T> object) const {
    return detail::renew(core_, object.address()).offset != 0;
  }

  /// Copies an object, or one member. It is not atomic with respect to `write`.
  template <class T, std::same_as<async_t>... Async>
  [[gnu::always_inline]] auto read(global_ptr<T> object, Async... how) const {
    return read_field<T>({object.address()}, how...);
  }

  template <class T, class Member, std::same_as<async_t>... Async>
  [[gnu::always_inline]] auto read(global_ptr<T> object, Member T::* member, Async... how) const {
    return read_field<std::remove_const_t<Member>>({object.address(), detail::offset_of(member)},
                                                   how...);
  }

  template <class T>
  std::vector<T> read(array_ptr<T> array) const {
    std::vector<std::byte> copy;
    const const_bytes data = detail::array_bytes(core_, array.address(), copy);
    std::vector<T> items(data.size() / sizeof(T));
    copy_bytes(data, std::as_writable_bytes(std::span(items)).data());
    return items;
  }

  template <class T, std::same_as<async_t>... Async>
  auto write(global_ptr<T> object, const std::type_identity_t<T>& value, Async... how) {
    return write_field({object.address()}, value, how...);
  }

  template <class T, class Member, std::same_as<async_t>... Async>
  auto write(global_ptr<T> object, Member T::* member, const std::type_identity_t<Member>& value,
             Async... how) {
    return write_field({object.address(), detail::offset_of(member)}, value, how...);
  }

  /// Runs `Function` as a handler on the object's rank: a member function of T, or a function whose
  /// first parameter is a `T&`. Gives a future, as `basic_port::call` does.
  template <auto Function, class T, class... Args>
  [[nodiscard]] auto call(global_ptr<T> object, const Args&... args) {
    using handler = decltype(detail::beside_of<Function, T>(detail::signature_of(Function)));
    core_.map.block(object.address());
    return core_.call<&handler::run>(object.address().rank, object.address(), args...);
  }

  /// Open one before loading a pointer whose object somebody may retire. It sends no message.
  [[nodiscard]] heap_guard pin() { return heap_guard(core_); }

  /// Has an object, which no atomic variable may lead to any more, freed by its owner once the
  /// guards that are open now have closed. Null is ignored.
  template <class T>
  void retire(global_ptr<T> object) {
    detail::retire(core_, core_.guards.borrow(), object.address(), detail::retired_size<T>);
  }

  /// Sends all that this rank has retired and no guard holds to its owners, and frees what has come
  /// back. `retire` does that by itself from time to time.
  void reclaim() {
    if (!core_.map.maps_all()) core_.require_may_wait();
    detail::reclaim(core_).get();
  }

  /// Collective. On return, every retired object that no guard holds has been freed.
  void quiesce() {
    port().quiesce();
    for (bool more = true; more;) {  // Destructors may retire further objects.
      const std::uint64_t before = counters().objects_retired;
      reclaim();
      port().barrier();
      core_.blocks->free_returned();
      more = port().all_reduce(counters().objects_retired != before, std::logical_or());
    }
  }

  heap_counters counters() const {
    heap_counters all{.objects_returned = core_.objects_returned,
                      .returns = core_.returns,
                      .operations_sent = core_.operations_sent,
                      .operations_served = core_.operations_served,
                      .network_operations = core_.network ? core_.network->completed() : 0};
    core_.blocks->count(all);
    core_.guards.count(all);
    return all;
  }

 private:
  friend detail::heap_access;

  template <class V>
  [[gnu::always_inline]] V read_field(detail::field place) const {
    const V* const here = detail::reach<V>(core_.map, place);
    return here ? *here : read_and_wait<V>(place.object, place.offset);
  }

  template <class V>
  [[gnu::noinline]] V read_and_wait(global_address object, std::size_t offset) const {
    core_.require_may_wait();
    return detail::read_from_owner<V>(core_, {object, offset}).get();
  }

  template <class V>
  future<V> read_field(detail::field place, async_t) const {
    const V* const here = detail::reach<V>(core_.map, place);
    return here ? make_ready_future<V>(*here) : detail::read_from_owner<V>(core_, place);
  }

  template <class V>
  void write_field(detail::field place, const V& value) {
    if (V* const here = detail::reach<V>(core_.map, place)) [[likely]] {
      *here = value;
    } else {
      core_.require_may_wait();
      detail::write_to_owner(core_, place, value).get();
    }
  }

  template <class V>
  future<void> write_field(detail::field place, const V& value, async_t) {
    V* const here = detail::reach<V>(core_.map, place);
    if (!here) return detail::write_to_owner(core_, place, value);
    *here = value;
    return make_ready_future();
  }

  mutable detail::heap_core core_;
};

struct detail::heap_access {
  static heap_core& core(const global_heap& heap) { return heap.core_; }
};

}  // namespace wharf
