#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <vector>

#include <wharf/device/detail/intervals.hpp>

namespace wharf::pool_detail {

/// What a `job_ref` needs of a job. Its pool reuses a job's memory and never frees it.
struct job_identity {
  std::uint64_t serial = 0;  ///< 0 once it has finished.
};

/// Refers to a job until that finishes.
struct job_ref {
  job_identity* target = nullptr;
  std::uint64_t serial = 0;

  job_identity* get() const { return target && target->serial == serial ? target : nullptr; }
};

/// For each stretch of an array, its last writer and the readers since.
class history {
 public:
  /// Records a use, and appends to `earlier` the jobs that must finish before it.
  void add(job_ref user, interval part, bool writes, std::vector<job_ref>& earlier) {
    if (part.empty()) return;
    const auto first = cut_at(part.begin);
    const auto last = cut_at(part.end);
    for (auto place = first; place != last; ++place) {
      auto& [writer, readers] = place->second;
      earlier.push_back(writer);
      if (writes) {
        earlier.insert(earlier.end(), readers.begin(), readers.end());
        continue;
      }
      if (readers.size() == readers.capacity()) drop_finished(readers);
      readers.push_back(user);
    }
    if (!writes) return;
    stretches_.erase(std::next(first), last);
    first->second.writer = user;
    first->second.readers.clear();
  }

  /// Keeps the memory for one stretch, which is all that most arrays need.
  void clear() {
    if (stretches_.size() > 2) stretches_.clear();
    for (auto& [begin, users] : stretches_) {
      users.writer = {};
      users.readers.clear();
    }
  }

 private:
  struct stretch {
    job_ref writer;
    std::vector<job_ref> readers;
  };

  static void drop_finished(std::vector<job_ref>& readers) {
    std::erase_if(readers, [](job_ref reader) { return !reader.get(); });
    readers.reserve(2 * readers.size());  // Or a nearly full list would be searched at each use.
  }

  std::map<std::size_t, stretch>::iterator cut_at(std::size_t place) {
    const auto after = stretches_.lower_bound(place);
    if (after != stretches_.end() && after->first == place) return after;
    return stretches_.emplace_hint(
        after, place, after == stretches_.begin() ? stretch{} : std::prev(after)->second);
  }

  std::map<std::size_t, stretch> stretches_;  // Each runs from its key to the next.
};

}  // namespace wharf::pool_detail
