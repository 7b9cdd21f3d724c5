#pragma once

#include <array>
#include <cstddef>
#include <iterator>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>

namespace wharf {

/// An argument for a parameter `std::span<const T>`, which is neither copied nor waited for. The
/// port keeps `owner` until the items have left; its deleter must not use the port, but to `wake`.
template <class T>
struct lent_span {
  std::span<const T> items;
  std::shared_ptr<const void> owner;
};

/// Lends a whole contiguous container.
template <class Container>
lent_span<typename Container::value_type> lend(const std::shared_ptr<Container>& items) {
  return {*items, items};
}

}  // namespace wharf

// How each type travels.
namespace wharf::detail {

template <class T, template <class...> class Template>
inline constexpr bool is_a = false;
template <template <class...> class Template, class... Args>
inline constexpr bool is_a<Template<Args...>, Template> = true;

template <class T>
inline constexpr bool is_view = is_a<T, std::basic_string_view>;
template <class T, std::size_t Extent>
inline constexpr bool is_view<std::span<T, Extent>> = true;

template <class T>
inline constexpr bool is_array = std::is_array_v<T>;
template <class T, std::size_t Size>
inline constexpr bool is_array<std::array<T, Size>> = true;

template <class T>
concept TupleLike = is_a<T, std::pair> || is_a<T, std::tuple>;

template <class T>
concept Container = requires(T& items) {
  typename T::value_type;
  items.begin();
  items.clear();
};

template <class T, class Archive>
concept SelfSerializing = requires(Archive& archive, T& value) { serialize(archive, value); };

/// Whether the bytes of a T are its value in any process.
template <class T, class Archive>
constexpr bool is_bitwise() {
  if constexpr (SelfSerializing<T, Archive>)
    return false;
  else if constexpr (is_array<T>)
    return is_bitwise<std::remove_cvref_t<decltype(*std::begin(std::declval<T&>()))>, Archive>();
  else
    return std::is_trivially_copyable_v<T> && !std::is_pointer_v<T> && !is_view<T> &&
           !TupleLike<T> && !is_a<T, std::optional> && !is_a<T, std::variant>;
}

template <class T, class Archive>
concept Bitwise = is_bitwise<T, Archive>();

template <class T, class Archive>
concept BitwiseSequence = Bitwise<typename T::value_type, Archive> && requires(T& items) {
  items.data();
  items.resize(0);
};

/// Whether the bytes of its items are all there is to a T.
template <class T, class Archive>
concept PlainSequence = Container<T> && BitwiseSequence<T, Archive> && !Bitwise<T, Archive> &&
                        !SelfSerializing<T, Archive>;

/// A map's item can be read only while its key is not const.
template <class T>
struct mutable_item {
  using type = T;
};
template <class Key, class Value>
struct mutable_item<std::pair<const Key, Value>> {
  using type = std::pair<Key, Value>;
};

}  // namespace wharf::detail
