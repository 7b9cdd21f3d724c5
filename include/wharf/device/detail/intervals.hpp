#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

namespace wharf::pool_detail {

/// The bytes from `begin` up to `end`.
struct interval {
  std::size_t begin = 0;
  std::size_t end = 0;

  std::size_t size() const { return end - begin; }
  bool empty() const { return begin == end; }
};

class interval_set {
 public:
  bool empty() const { return parts_.empty(); }

  void add(interval part) {
    if (part.empty()) return;
    const auto first =
        std::ranges::partition_point(parts_, [&](interval held) { return held.end < part.begin; });
    auto last = first;
    for (; last != parts_.end() && last->begin <= part.end; ++last)
      part = {std::min(part.begin, last->begin), std::max(part.end, last->end)};
    parts_.insert(parts_.erase(first, last), part);
  }

  void remove(interval part) {
    const auto first = first_past(part.begin);
    auto last = first;
    while (last != parts_.end() && last->begin < part.end) ++last;
    if (first == last || part.empty()) return;
    const interval around{first->begin, (last - 1)->end};
    auto place = parts_.erase(first, last);
    if (around.end > part.end) place = parts_.insert(place, {part.end, around.end});
    if (around.begin < part.begin) parts_.insert(place, {around.begin, part.begin});
  }

  /// The first stretch of `part` that the set holds; empty if there is none.
  interval first_held(interval part) const {
    const auto held = first_past(part.begin);
    if (held == parts_.end() || held->begin >= part.end) return {part.end, part.end};
    return {std::max(part.begin, held->begin), std::min(part.end, held->end)};
  }

  /// The first stretch of `part` that the set lacks; empty if there is none.
  interval first_gap(interval part) const {
    if (const interval held = first_held(part); held.begin == part.begin) part.begin = held.end;
    return {part.begin, first_held(part).begin};
  }

  std::size_t bytes_held(interval part) const {
    std::size_t bytes = 0;
    for (interval held; !(held = first_held(part)).empty(); part.begin = held.end)
      bytes += held.size();
    return bytes;
  }

 private:
  std::vector<interval>::const_iterator first_past(std::size_t place) const {
    return std::ranges::partition_point(parts_, [&](interval held) { return held.end <= place; });
  }

  std::vector<interval> parts_;  // In order, and none touches the next.
};

}  // namespace wharf::pool_detail
