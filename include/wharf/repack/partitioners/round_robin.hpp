#pragma once

#include <cstddef>
#include <optional>
#include <utility>

#include <wharf/repack/partitioner.hpp>

namespace wharf {

/// Gives unit `i` to rank `i % size`.
class round_robin {
 public:
  void start(work_list units, const basic_port& port) {
    next_ = static_cast<unit_id>(port.rank());
    stride_ = static_cast<std::size_t>(port.size());
    end_ = units.size();
  }

  std::optional<unit_id> next() {
    if (next_ >= end_) return std::nullopt;
    return std::exchange(next_, next_ + stride_);
  }

 private:
  unit_id next_ = 0;
  unit_id end_ = 0;
  std::size_t stride_ = 1;
};

static_assert(ObjectPartitioner<round_robin>);

}  // namespace wharf
