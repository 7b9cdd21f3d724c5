#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <wharf/core/bytes.hpp>

namespace test {

/// A fuzzer's input, taken in pieces. Past its end it gives zeros and nothing.
class fuzz_script {
 public:
  fuzz_script(const std::uint8_t* input, std::size_t size)
      : rest_(std::as_bytes(std::span(input, size))) {}

  bool ended() const { return rest_.empty(); }
  unsigned number() { return ended() ? 0 : std::to_integer<unsigned>(take(1)[0]); }

  /// A copy, so that AddressSanitizer sees a read past it.
  std::vector<std::byte> take(std::size_t most) {
    const wharf::const_bytes data = rest_.first(std::min(most, rest_.size()));
    rest_ = rest_.subspan(data.size());
    return {data.begin(), data.end()};
  }

 private:
  wharf::const_bytes rest_;
};

}  // namespace test
