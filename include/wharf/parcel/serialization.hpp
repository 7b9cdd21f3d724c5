#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <type_traits>
#include <vector>

#include <wharf/core/bytes.hpp>
#include <wharf/core/error.hpp>

namespace wharf {

// A value can travel if it is trivially copyable, is a string or vector of such values, or has
//   friend void serialize(auto& archive, T& self) { archive(self.member, ...); }
// which serves both directions. Bytes are in the host's order.

namespace detail {

template <class T>
inline constexpr bool is_sequence = false;
template <class T>
inline constexpr bool is_sequence<std::vector<T>> = true;
template <>
inline constexpr bool is_sequence<std::string> = true;

template <class T, class Archive>
concept SelfSerializing = requires(Archive& archive, T& value) { serialize(archive, value); };

template <class T, class Archive>
concept Bitwise =
    std::is_trivially_copyable_v<T> && !std::is_pointer_v<T> && !SelfSerializing<T, Archive>;

}  // namespace detail

/// Appends values to a vector of bytes.
class output_archive {
 public:
  explicit output_archive(std::vector<std::byte>& out) : out_(out) {}

  template <class... Values>
  void operator()(const Values&... values) {
    (put(values), ...);
  }

 private:
  template <class T>
  void put(const T& value) {
    if constexpr (detail::Bitwise<T, output_archive>) {
      append(&value, sizeof value);
    } else if constexpr (detail::is_sequence<T>) {
      put(std::uint64_t{value.size()});
      if constexpr (detail::Bitwise<typename T::value_type, output_archive>)
        append(value.data(), value.size() * sizeof(typename T::value_type));
      else
        for (const auto& item : value) put(item);
    } else {
      static_assert(detail::SelfSerializing<T, output_archive>, "this type needs serialize()");
      serialize(*this, const_cast<T&>(value));
    }
  }

  void append(const void* data, std::size_t size) {
    if (size == 0) return;
    out_.resize(out_.size() + size);
    std::memcpy(&out_[out_.size() - size], data, size);
  }

  std::vector<std::byte>& out_;
};

/// Reads values back. Every length is checked against the bytes that are left.
class input_archive {
 public:
  explicit input_archive(const_bytes in) : in_(in) {}

  template <class... Values>
  void operator()(Values&... values) {
    (get(values), ...);
  }

  bool empty() const { return in_.empty(); }

  /// Returns the next `count` items of `size` bytes each, without copying them.
  const_bytes take(std::uint64_t count, std::size_t size = 1) {
    if (count > in_.size() / size) fail("a parcel is truncated");
    const const_bytes taken = in_.first(count * size);
    in_ = in_.subspan(taken.size());
    return taken;
  }

 private:
  template <class T>
  void get(T& value) {
    if constexpr (detail::Bitwise<T, input_archive>) {
      std::memcpy(static_cast<void*>(&value), take(sizeof value).data(), sizeof value);
    } else if constexpr (detail::is_sequence<T>) {
      std::uint64_t count = 0;
      get(count);
      value.clear();
      if constexpr (detail::Bitwise<typename T::value_type, input_archive>) {
        const const_bytes items = take(count, sizeof(typename T::value_type));
        value.resize(count);
        if (count > 0) std::memcpy(static_cast<void*>(value.data()), items.data(), items.size());
      } else {
        if (count > in_.size()) fail("a parcel is truncated");
        while (value.size() < count) get(value.emplace_back());
      }
    } else {
      serialize(*this, value);
    }
  }

  const_bytes in_;
};

template <class... Values>
std::vector<std::byte> to_bytes(const Values&... values) {
  std::vector<std::byte> out;
  output_archive{out}(values...);
  return out;
}

template <class T>
T from_bytes(const_bytes in) {
  T value{};
  input_archive{in}(value);
  return value;
}

}  // namespace wharf
