#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <wharf/core/file.hpp>

namespace wharf::detail {

/// A run of bytes in a file.
struct extent {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

using extent_list = std::vector<extent>;

/// Adds a run, as part of the last if it follows that.
inline void add_extent(extent_list& list, extent next) {
  if (!list.empty() && list.back().offset + list.back().size == next.offset)
    list.back().size += next.size;
  else if (next.size > 0)
    list.push_back(next);
}

inline std::uint64_t size_of(std::span<const extent> list) {
  std::uint64_t total = 0;
  for (const extent& each : list) total += each.size;
  return total;
}

/// Cuts a list into lists that suit one parcel each.
inline std::vector<extent_list> in_parcels(std::span<const extent> list) {
  constexpr std::uint64_t most_bytes = 2 * mib;
  constexpr std::size_t most_extents = 16 * kib;
  std::vector<extent_list> parcels;
  std::uint64_t room = 0;
  for (extent rest : list) {
    while (rest.size > 0) {
      if (room == 0 || parcels.back().size() == most_extents) {
        parcels.emplace_back();
        room = most_bytes;
      }
      const std::uint64_t size = std::min(rest.size, room);
      parcels.back().push_back({rest.offset, size});
      rest = {rest.offset + size, rest.size - size};
      room -= size;
    }
  }
  return parcels;
}

/// Writes `data`, which holds the runs back to back, and starts it on its way to the disk.
inline void write_extents(const file& output, std::span<const extent> list, const_bytes data) {
  if (size_of(list) != data.size()) fail("the bytes to write do not match their places");
  if (list.empty()) return;
  for (const_bytes rest = data; const extent& each : list) {
    output.write(each.offset, rest.first(each.size));
    rest = rest.subspan(each.size);
  }
  // Scattered pieces share pages with others that are yet to be written.
  const std::uint64_t start = list.front().offset;
  const std::uint64_t span = list.back().offset + list.back().size - start;
  if (data.size() < 64 * kib || span > 2 * data.size()) return;
  output.start_sync(start, span);
  // A large output passes through a window of the page cache. Filling the cache would push out
  // the input and the scratch files, and memory costs more to touch the first time.
  constexpr std::uint64_t window = 256 * mib;
  constexpr std::uint64_t step = 16 * mib;
  const std::uint64_t from = start / step * step;
  const std::uint64_t to = (start + span) / step * step;
  if (from >= window && to > from) output.release_cache(from - window, to - from);
}

}  // namespace wharf::detail
