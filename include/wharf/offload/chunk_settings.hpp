#pragma once

#include <cstddef>
#include <cstdint>

namespace wharf::offload {

/// How one chunk is to be encoded.
struct chunk_settings {
  /// 1 to 9: the level of zlib whose size is to be met.
  int level = 6;
  /// Above 1, the chunk is first shuffled as elements of this size.
  std::size_t element_size = 1;
  /// Names the source of the chunk, such as its dataset. The audit of one chunk can only vouch for
  /// others of its series.
  std::uint64_t series = 0;

  bool operator==(const chunk_settings&) const = default;
};

}  // namespace wharf::offload
