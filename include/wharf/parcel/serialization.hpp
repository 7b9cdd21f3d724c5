#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include <wharf/core/bytes.hpp>
#include <wharf/core/error.hpp>
#include <wharf/parcel/detail/huge_pages.hpp>
#include <wharf/parcel/detail/value_kinds.hpp>

namespace wharf {

// A value can travel if it is trivially copyable, is a standard container, pair, tuple, optional or
// variant of such values, or has
//   friend void serialize(auto& archive, T& self) { archive(self.member, ...); }
// which serves both directions. Bytes are in the host's order.

/// How deep containers may lie within each other.
inline constexpr unsigned max_nesting = 1000;

/// Bytes that cannot be what a sender wrote.
class malformed_parcel : public error {
 public:
  using error::error;
};

namespace detail {

[[noreturn, gnu::cold]] inline void reject(const char* fault) {
  throw malformed_parcel(fmt::format("a parcel {}", fault));
}

/// The length from which a span is worth sending from where it lies.
inline constexpr std::size_t least_loan = 64 * kib;

/// Bytes that belong at `position` of an archive, but were left where they are.
struct loan {
  std::size_t position = 0;
  const_bytes data;
  std::shared_ptr<const void> owner;  ///< Null if they last only as long as the sender waits.
};

inline void descend(unsigned& depth) {
  if (++depth > max_nesting) fail("a value is nested more than {} deep", max_nesting);
}

}  // namespace detail

/// Appends values to a vector of bytes.
class output_archive {
 public:
  explicit output_archive(std::vector<std::byte>& out) : out_(out) {}
  /// Lists large spans in `loans`, in place of copying them. It writes to `first`, and moves on to
  /// `out`, which must be empty, only if that is too short.
  output_archive(bytes first, std::vector<std::byte>& out, std::vector<detail::loan>& loans)
      : out_(out), loans_(&loans), first_(first) {}

  const_bytes written() const { return first_.empty() ? const_bytes(out_) : first_.first(used_); }

  template <class... Values>
  void operator()(const Values&... values) {
    (put(values), ...);
  }

 private:
  template <class T>
  void put(const T& value) {
    if constexpr (detail::SelfSerializing<T, output_archive>) {
      serialize(*this, const_cast<T&>(value));
    } else if constexpr (detail::Bitwise<T, output_archive>) {
      append(std::as_bytes(std::span(&value, 1)));
    } else if constexpr (detail::is_a<T, lent_span>) {
      put_view(value.items, value.owner);
    } else if constexpr (detail::is_view<T>) {
      put_view(std::span(value.data(), value.size()), nullptr);
    } else if constexpr (detail::is_a<T, std::optional>) {
      put(value.has_value());
      if (value) put(*value);
    } else if constexpr (detail::is_a<T, std::variant>) {
      put(std::uint64_t{value.index()});
      std::visit([this](const auto& held) { this->put(held); }, value);
    } else if constexpr (detail::is_array<T>) {
      for (const auto& item : value) put(item);
    } else if constexpr (detail::TupleLike<T>) {
      std::apply([this](auto&... member) { (*this)(member...); }, value);
    } else if constexpr (detail::Container<T>) {
      put_items(value);
    } else {
      static_assert(detail::Container<T>, "this type needs serialize() to travel in a parcel");
    }
  }

  template <class T>
  void put_items(const T& items) {
    put(static_cast<std::uint64_t>(std::distance(items.begin(), items.end())));
    if constexpr (detail::BitwiseSequence<T, output_archive>) {
      append(std::as_bytes(std::span(items)));
    } else {
      detail::descend(depth_);
      for (const auto& item : items) {
        const std::size_t before = written().size();
        put<typename T::value_type>(item);
        if (written().size() == before) put(std::byte{});  // So that the bytes bound the count.
      }
      --depth_;
    }
  }

  template <class T>
  void put_view(std::span<T> items, const std::shared_ptr<const void>& owner) {
    static_assert(detail::Bitwise<std::remove_const_t<T>, output_archive> && alignof(T) <= 8,
                  "a span's items must be trivially copyable, and aligned to at most 8 bytes");
    put(std::uint64_t{items.size()});
    static constexpr std::array<std::byte, 8> padding{};
    append(std::span(padding).first((0 - written().size() - lent_) % alignof(T)));
    if (!loans_ || items.size_bytes() < detail::least_loan) return append(std::as_bytes(items));
    spill();
    loans_->push_back({out_.size(), std::as_bytes(items), owner});
    lent_ += items.size_bytes();
  }

  void append(const_bytes data) {
    if (data.size() > first_.size() - used_) return spill(data);
    copy_bytes(data, first_.data() + used_);
    used_ += data.size();
  }

  [[gnu::noinline]] void spill(const_bytes more = {}) {
    detail::prepare_to_grow(out_, out_.size() + used_ + more.size());
    for (const const_bytes part : {const_bytes(first_.first(used_)), more})
      out_.insert(out_.end(), part.begin(), part.end());
    first_ = {};
    used_ = 0;
  }

  std::vector<std::byte>& out_;
  std::vector<detail::loan>* loans_ = nullptr;
  bytes first_;
  std::size_t used_ = 0;
  std::size_t lent_ = 0;
  unsigned depth_ = 0;
};

/// Reads values back. Every length is checked against the bytes that are left. A span or string
/// view comes back pointing into those bytes, which must then be aligned to 8.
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
    if (count > in_.size() / size) [[unlikely]]
      detail::reject("is truncated");
    const const_bytes taken = in_.first(count * size);
    in_ = in_.subspan(taken.size());
    return taken;
  }

  template <class T>
  T next() {
    T value{};
    get(value);
    return value;
  }

 private:
  template <class T>
  void get(T& value) {
    if constexpr (detail::SelfSerializing<T, input_archive>) {
      serialize(*this, value);
    } else if constexpr (std::is_same_v<T, bool>) {
      value = take(1)[0] != std::byte{};
    } else if constexpr (detail::Bitwise<T, input_archive>) {
      std::memcpy(static_cast<void*>(&value), take(sizeof value).data(), sizeof value);
    } else if constexpr (detail::is_view<T>) {
      using item = const typename T::value_type;
      const auto count = next<std::uint64_t>();
      take((0 - reinterpret_cast<std::uintptr_t>(in_.data())) % alignof(item));
      value = T(reinterpret_cast<item*>(take(count, sizeof(item)).data()), count);
    } else if constexpr (detail::is_a<T, std::optional>) {
      value.reset();
      if (next<bool>()) get(value.emplace());
    } else if constexpr (detail::is_a<T, std::variant>) {
      get_alternative(value, next<std::uint64_t>());
    } else if constexpr (detail::is_array<T>) {
      for (auto& item : value) get(item);
    } else if constexpr (detail::TupleLike<T>) {
      std::apply([this](auto&... member) { (*this)(member...); }, value);
    } else {
      get_items(value, next<std::uint64_t>());
    }
  }

  template <std::size_t Index = 0, class T>
  void get_alternative(T& value, std::uint64_t index) {
    if constexpr (Index == std::variant_size_v<T>)
      detail::reject("names an alternative that its variant lacks");
    else if (index == Index)
      get(value.template emplace<Index>());
    else
      get_alternative<Index + 1>(value, index);
  }

  template <class T>
  void get_items(T& items, std::uint64_t count) {
    items.clear();
    if constexpr (detail::BitwiseSequence<T, input_archive>) {
      const const_bytes data = take(count, sizeof(typename T::value_type));
      detail::prepare_to_grow(items, count);
      items.resize(count);
      if (count > 0) std::memcpy(static_cast<void*>(items.data()), data.data(), data.size());
    } else {
      if (count > in_.size()) detail::reject("is truncated");
      detail::descend(depth_);
      constexpr bool forward_only = requires { items.before_begin(); };
      for (; count > 0; --count) {
        const std::size_t before = in_.size();
        auto item = next<typename detail::mutable_item<typename T::value_type>::type>();
        if (in_.size() == before) take(1);
        if constexpr (forward_only)
          items.push_front(std::move(item));
        else
          items.insert(items.end(), std::move(item));
      }
      if constexpr (forward_only) items.reverse();
      --depth_;
    }
  }

  const_bytes in_;
  unsigned depth_ = 0;
};

template <class... Values>
std::vector<std::byte> to_bytes(const Values&... values) {
  std::vector<std::byte> out;
  output_archive{out}(values...);
  return out;
}

template <class T>
T from_bytes(const_bytes in) {
  return input_archive{in}.next<T>();
}

}  // namespace wharf
