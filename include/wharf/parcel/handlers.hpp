#pragma once

#include <cstdint>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <unordered_map>
#include <utility>

#include <wharf/core/error.hpp>
#include <wharf/core/hash.hpp>
#include <wharf/parcel/serialization.hpp>

namespace wharf::detail {

/// Its address stands for the type within one process.
template <class T>
inline constexpr char type_key = 0;

template <class Function>
struct handler_signature;

template <class... Params, bool NoExcept>
struct handler_signature<void (*)(Params...) noexcept(NoExcept)> {
  using object = void;
  using arguments = std::tuple<std::remove_cvref_t<Params>...>;
};

template <class Object, class... Params, bool NoExcept>
struct handler_signature<void (Object::*)(Params...) noexcept(NoExcept)> {
  using object = Object;
  using arguments = std::tuple<std::remove_cvref_t<Params>...>;
};

struct handler_entry {
  void (*invoke)(void* object, input_archive& arguments);
  const void* object_type;  ///< Null for a free function.
  std::string_view name;
  bool ambiguous = false;  ///< Two handlers have this id, so neither may run.
};

/// Filled before main() starts, and only read afterwards.
inline std::unordered_map<std::uint64_t, handler_entry>& handler_table() {
  static std::unordered_map<std::uint64_t, handler_entry> table;
  return table;
}

inline std::uint64_t register_handler(const handler_entry& entry) {
  const std::uint64_t id = stable_hash(entry.name);
  const auto [place, added] = handler_table().emplace(id, entry);
  if (!added && place->second.invoke != entry.invoke) place->second.ambiguous = true;
  return id;
}

inline const handler_entry& find_handler(std::uint64_t id) {
  const auto found = handler_table().find(id);
  if (found == handler_table().end()) fail("a parcel names the unknown handler {:#x}", id);
  if (found->second.ambiguous) fail("two handlers share the name {}", found->second.name);
  return found->second;
}

/// Gives `Function` an id made from its name, the same in every process built by one compiler.
template <auto Function>
struct handler {
  using object = typename handler_signature<decltype(Function)>::object;
  using arguments = typename handler_signature<decltype(Function)>::arguments;

  static std::string_view name() { return __PRETTY_FUNCTION__; }

  static void invoke([[maybe_unused]] void* target, input_archive& archive) {
    arguments values;
    std::apply(archive, values);
    if (!archive.empty()) fail("a parcel is longer than its arguments");
    if constexpr (std::is_void_v<object>) {
      std::apply(Function, std::move(values));
    } else {
      std::apply(
          [&](auto&... value) { (static_cast<object*>(target)->*Function)(std::move(value)...); },
          values);
    }
  }

  /// Writes each argument as the type of its parameter.
  template <class... Params>
  static void write(output_archive& archive, const std::tuple<Params...>*,
                    const std::type_identity_t<Params>&... values) {
    archive(values...);
  }

  static inline const std::uint64_t id =
      register_handler({&invoke, std::is_void_v<object> ? nullptr : &type_key<object>, name()});
};

}  // namespace wharf::detail
