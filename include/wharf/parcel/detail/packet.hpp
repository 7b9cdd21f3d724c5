#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include <wharf/parcel/detail/outbox.hpp>
#include <wharf/parcel/serialization.hpp>

namespace wharf::detail {

/// Serialized values, with the large spans among them left in place.
class packet {
 public:
  template <class... Values>
  explicit packet(const Values&... values) {
    output_archive archive(short_, own_, loans_);
    archive(values...);
    written_ = archive.written();
  }
  packet(const packet&) = delete;
  packet& operator=(const packet&) = delete;

  const_bytes own() const { return written_; }

  std::size_t size() const {
    std::size_t total = written_.size();
    for (const loan& each : loans_) total += each.data.size();
    return total;
  }

  /// Whether the sender must wait until the bytes have left.
  bool borrows() const {
    return std::ranges::any_of(loans_, [](const loan& each) { return !each.owner; });
  }

  void copy_borrowed() {
    for (loan& each : loans_) {
      if (each.owner) continue;
      const auto copy =
          std::make_shared<std::vector<std::byte>>(each.data.begin(), each.data.end());
      each = {each.position, *copy, copy};
    }
  }

  bulk_body release() {
    bulk_body body{{}, size(), nullptr};
    const auto kept = std::make_shared<std::pair<std::vector<std::byte>, std::vector<loan>>>(
        std::move(own_), std::move(loans_));
    const const_bytes own = kept->first;
    std::size_t done = 0;
    for (const loan& each : kept->second) {
      body.pieces.push_back(own.subspan(done, each.position - done));  // Its length, at least.
      body.pieces.push_back(each.data);
      done = each.position;
    }
    if (done < own.size()) body.pieces.push_back(own.subspan(done));
    body.owner = kept;
    return body;
  }

 private:
  std::array<std::byte, 1000> short_;  // With its head, it fits in any message.
  std::vector<std::byte> own_;
  std::vector<loan> loans_;
  const_bytes written_;
};

}  // namespace wharf::detail
