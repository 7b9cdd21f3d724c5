#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include <wharf/parcel/serialization.hpp>

// One process's messages to another, in zeroed memory that both map. Each takes a slot of one cache
// line, so that a short one costs a single transfer between cores. Longer ones lie in a ring of
// bytes after the slots.
namespace wharf::detail {

struct ring_layout {
  static constexpr std::size_t line = 64;
  static constexpr std::uint32_t slot_count = 254;  // So that the bytes start on a page.

  struct alignas(line) slot {
    std::atomic<std::uint32_t> number;  ///< Of the message, from 1. Written last.
    std::uint32_t size;
    std::array<std::byte, line - 8> data;
  };

  /// Where a message starts that would follow `end`: it never wraps.
  static std::uint64_t place(std::uint64_t end, std::size_t size, std::size_t capacity) {
    const std::uint64_t start = (end + line - 1) / line * line;
    return (start & (capacity - 1)) + size <= capacity ? start : (start | (capacity - 1)) + 1;
  }

  std::byte* bytes_at(std::uint64_t position, std::size_t capacity) {
    return reinterpret_cast<std::byte*>(this + 1) + (position & (capacity - 1));
  }

  alignas(2 * line) std::atomic<std::uint64_t> slots_read;
  std::atomic<std::uint64_t> bytes_read;
  alignas(2 * line) std::array<slot, slot_count> slots;
};

class ring_writer {
 public:
  /// `capacity` is a power of two, and at least twice the longest message.
  ring_writer(std::byte* memory, std::size_t capacity)
      : ring_(reinterpret_cast<ring_layout*>(memory)), capacity_(capacity) {}

  bool try_write(const_bytes head, const_bytes body) {
    const auto slots_full = [&] { return written_ - slots_read_ == ring_layout::slot_count; };
    if (slots_full()) slots_read_ = ring_->slots_read.load(std::memory_order_acquire);
    if (slots_full()) return false;
    ring_layout::slot& slot = ring_->slots[written_ % ring_layout::slot_count];
    const std::size_t size = head.size() + body.size();
    std::byte* out = slot.data.data();
    if (size > slot.data.size()) {
      const std::uint64_t start = ring_layout::place(end_, size, capacity_);
      const auto bytes_full = [&] { return start + size - bytes_read_ > capacity_; };
      if (bytes_full()) bytes_read_ = ring_->bytes_read.load(std::memory_order_acquire);
      if (bytes_full()) return false;
      out = ring_->bytes_at(start, capacity_);
      end_ = start + size;
    }
    copy_bytes(body, copy_bytes(head, out));
    slot.size = static_cast<std::uint32_t>(size);
    slot.number.store(static_cast<std::uint32_t>(++written_), std::memory_order_release);
    return true;
  }

 private:
  ring_layout* ring_;
  std::size_t capacity_;
  std::uint64_t written_ = 0;
  std::uint64_t end_ = 0;
  std::uint64_t slots_read_ = 0;  // As last seen.
  std::uint64_t bytes_read_ = 0;
};

class ring_reader {
 public:
  ring_reader(std::byte* memory, std::size_t capacity)
      : ring_(reinterpret_cast<ring_layout*>(memory)),
        capacity_(capacity),
        next_(ring_->slots.data()) {}

  /// The next message, or no bytes. It stays in place until `release`.
  const_bytes try_read() {
    const ring_layout::slot& slot = *next_;
    if (slot.number.load(std::memory_order_acquire) != static_cast<std::uint32_t>(read_ + 1))
      return {};
    next_ = &ring_->slots[++read_ % ring_layout::slot_count];
    const std::size_t size = slot.size;
    if (size <= slot.data.size()) return {slot.data.data(), size};
    if (size > capacity_ / 2) reject("is longer than its ring");
    const std::uint64_t start = ring_layout::place(end_, size, capacity_);
    end_ = start + size;
    return {ring_->bytes_at(start, capacity_), size};
  }

  void release() {
    ring_->slots_read.store(read_, std::memory_order_release);
    ring_->bytes_read.store(end_, std::memory_order_release);
  }

 private:
  ring_layout* ring_;
  std::size_t capacity_;
  const ring_layout::slot* next_;
  std::uint64_t read_ = 0;
  std::uint64_t end_ = 0;
};

}  // namespace wharf::detail
