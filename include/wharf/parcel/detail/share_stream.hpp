#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include <wharf/core/bytes.hpp>

namespace wharf::detail {

/// The bytes that one peer's collectives have sent. Those that are expected go straight to their
/// place, and the rest are kept until they are.
class share_stream {
 public:
  /// Has the next bytes fill `into`. No bytes withdraw the last request.
  void expect(bytes into) {
    wanted_ = into;
    used_ += fill(const_bytes(early_).subspan(used_));
    if (used_ < early_.size()) return;
    used_ = 0;
    early_.clear();
    if (early_.capacity() > mib) early_.shrink_to_fit();
  }

  bool satisfied() const { return wanted_.empty(); }

  void add(const_bytes data) {
    data = data.subspan(fill(data));
    early_.insert(early_.end(), data.begin(), data.end());
  }

 private:
  std::size_t fill(const_bytes data) {
    const std::size_t count = std::min(data.size(), wanted_.size());
    copy_bytes(data.first(count), wanted_.data());
    wanted_ = wanted_.subspan(count);
    return count;
  }

  bytes wanted_;
  std::vector<std::byte> early_;
  std::size_t used_ = 0;
};

}  // namespace wharf::detail
