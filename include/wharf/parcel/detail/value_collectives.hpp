#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <wharf/parcel/detail/collectives.hpp>
#include <wharf/parcel/detail/outcome.hpp>

// Collectives on values of any type. A long vector or string of plain items is not serialized: it
// is left out of the joined values, and follows them straight into its place.
namespace wharf::detail {

template <class T>
concept PlainItems = PlainSequence<T, output_archive>;

/// What is sent is a copy, since handlers may use the original meanwhile.
template <PlainItems Items>
Items copy_of(const Items& items) {
  Items copy{};
  prepare_to_grow(copy, items.size());
  copy = items;
  return copy;
}

template <PlainItems Items>
bool is_long(const Items& items) {
  return std::span(items).size_bytes() >= 128 * kib;
}

/// The bytes of an optional value, which is absent if it is long.
template <PlainItems Items>
collectives::blob unless_long(const Items& items) {
  return is_long(items) ? to_bytes(false) : to_bytes(true, items);
}

/// Reads every rank's `unless_long`. For a long value, `fetch(items, source)` fills it in; this
/// rank's is `own`.
template <PlainItems Items, class Fetch>
std::vector<Items> unpack(const collectives& ranks, const_bytes joined, Items& own,
                          const Fetch& fetch) {
  input_archive in(joined);
  std::vector<Items> values(static_cast<std::size_t>(ranks.size()));
  for (rank_id source = 0; Items & items : values) {
    if (in.next<bool>()) {
      in(items);
    } else {
      if (source == ranks.rank()) std::swap(items, own);
      fetch(items, source);
    }
    ++source;
  }
  return values;
}

template <class T>
void broadcast_value(collectives& ranks, T& value, rank_id root) {
  const bool gives = ranks.rank() == root && ranks.size() > 1;
  if constexpr (PlainItems<T>) {
    T items = gives ? copy_of(value) : T{};
    ranks.broadcast(items, root);
    if (ranks.rank() != root) value = std::move(items);
  } else {
    collectives::blob data = gives ? to_bytes(value) : collectives::blob{};
    ranks.broadcast(data, root);
    if (ranks.rank() != root) value = from_bytes<T>(data);
  }
}

template <class T>
std::vector<T> gather_values(collectives& ranks, const T& value) {
  if constexpr (PlainItems<T>) {
    T own = is_long(value) ? copy_of(value) : T{};
    return unpack(ranks, ranks.join(unless_long(value)), own,
                  [&](T& items, rank_id source) { ranks.broadcast(items, source); });
  } else {
    const collectives::blob joined = ranks.join(to_bytes(value));
    input_archive in(joined);
    std::vector<T> values;
    values.reserve(static_cast<std::size_t>(ranks.size()));
    while (std::ssize(values) < ranks.size()) values.push_back(in.next<T>());
    return values;
  }
}

template <class T, class Combine>
T reduce_values(collectives& ranks, const T& value, Combine& combine) {
  const auto fold = [&](auto next) {
    T sum = next();
    for (rank_id peer = 1; peer < ranks.size(); ++peer) sum = combine(std::move(sum), next());
    return sum;
  };
  if constexpr (PlainItems<T>) {
    T own = is_long(value) ? copy_of(value) : T{};  // Its memory then takes a long result.
    const auto finish = [&](const_bytes joined) {
      std::vector<T> values =
          unpack(ranks, joined, own, [&](T& items, rank_id source) { ranks.fetch(items, source); });
      return outcome_of([&] {
        own = fold([next = values.begin()]() mutable { return std::move(*next++); });
        return is_long(own) ? std::nullopt : std::optional(own);
      });
    };
    auto sum = result_of<std::optional<T>>(
        ranks.reduce(unless_long(value), finish, std::as_bytes(std::span(own))), 0);
    if (sum) return std::move(*sum);
    ranks.broadcast(own, 0);
    return own;
  } else {
    const auto finish = [&](const_bytes joined) {
      input_archive in(joined);
      return outcome_of([&] { return fold([&] { return in.next<T>(); }); });
    };
    return result_of<T>(ranks.reduce(to_bytes(value), finish), 0);
  }
}

}  // namespace wharf::detail
