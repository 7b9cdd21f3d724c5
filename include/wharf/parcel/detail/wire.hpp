#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include <wharf/parcel/serialization.hpp>

// The bytes between two ports of one build. They are never stored.
namespace wharf::detail {

enum class message_kind : std::uint8_t {
  credit,   ///< Only the header, which may overtake messages that wait for credit.
  parcels,  ///< Parcels, each a `parcel_word`, a ticket if it is a call, and a body padded to 8.
  stream,   ///< A `bulk_head` and the first bytes. Slices follow.
  slice,
  offer,  ///< A `bulk_head` and the regions to read. A parcel `taken` answers it.
  share,  ///< The next bytes from the sender's collectives: values, each after its 64-bit length.
};

struct message_header {
  static constexpr unsigned epoch_bits = 28;

  std::uint32_t consumed;  ///< The charges for all that the sender has dealt with, modulo 2^32.
  std::uint32_t epoch : epoch_bits;  ///< The collectives that it had finished when it wrote this.
  std::uint32_t congested : 1;       ///< Its handlers post faster than it can send.
  std::uint32_t kind : 3;
};

inline constexpr std::uint32_t epoch_mask = (1U << message_header::epoch_bits) - 1;

inline bool is_later(std::uint32_t epoch, std::uint32_t than) {
  return ((than - epoch) & epoch_mask) > epoch_mask / 2;
}

/// The credit that a message takes. The surcharge bounds the number of small ones.
inline std::uint32_t charge(std::size_t size) { return static_cast<std::uint32_t>(size) + 128; }

enum class parcel_kind : std::uint8_t {
  post,     ///< `id` is the handler's.
  call,     ///< Likewise.
  reply,    ///< `id` is the call's ticket.
  failure,  ///< Likewise, and the body is an exception's text.
  abort,    ///< Collectives cannot go on without rank `id`.
  fence,    ///< Asks for `fenced`, which shows that all before it has run.
  fenced,
  taken,
};

inline bool is_users(parcel_kind kind) { return kind <= parcel_kind::failure; }

inline constexpr unsigned id_bits = 40;
inline constexpr std::uint64_t id_mask = (std::uint64_t{1} << id_bits) - 1;

constexpr std::uint64_t parcel_word(parcel_kind kind, std::uint64_t id, std::size_t length) {
  return id | std::uint64_t{length} << id_bits | static_cast<std::uint64_t>(kind) << 60;
}

constexpr std::size_t padded(std::size_t size) { return (size + 7) / 8 * 8; }

struct parcel {
  parcel_kind kind = parcel_kind::post;
  std::uint64_t id = 0;
  std::uint64_t ticket = 0;
  const_bytes body{};

  std::size_t head_size() const { return kind == parcel_kind::call ? 16 : 8; }
  std::size_t wire_size() const { return head_size() + padded(body.size()); }

  /// Writes `wire_size()` bytes.
  void write(std::byte* out) const {
    const std::uint64_t word = parcel_word(kind, id, body.size());
    std::memcpy(out, &word, 8);
    if (kind == parcel_kind::call) std::memcpy(out + 8, &ticket, 8);
    if (body.size() % 8 != 0) std::memset(out + wire_size() - 8, 0, 8);
    copy_bytes(body, out + head_size());
  }

  static parcel read(input_archive& in) {
    const auto word = in.next<std::uint64_t>();
    parcel next{static_cast<parcel_kind>(word >> 60), word & id_mask};
    if (next.kind == parcel_kind::call) in(next.ticket);
    const std::size_t length = word << 4 >> (id_bits + 4);
    next.body = in.take(padded(length)).first(length);
    return next;
  }
};

/// Announces a parcel that is too long for one message.
struct bulk_head {
  std::uint64_t kind = 0;
  std::uint64_t id = 0;
  std::uint64_t ticket = 0;
  std::uint64_t size = 0;
};

template <class T>
const_bytes bytes_of(const T& value) {
  return std::as_bytes(std::span(&value, 1));
}

}  // namespace wharf::detail
