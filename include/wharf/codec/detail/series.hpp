#pragma once

#include <algorithm>

namespace wharf::codec::detail {

/// The mean and spread of some measurements.
struct series {
  float count = 0;
  float sum = 0;
  float squares = 0;

  void add(float value) {
    count += 1;
    sum += value;
    squares += value * value;
  }

  float mean() const { return sum / std::max(count, 1.0F); }
  float variance() const {
    return std::max(0.0F, squares - sum * mean()) / std::max(count - 1, 1.0F);
  }
  float variance_of_sum() const { return count * variance(); }
};

}  // namespace wharf::codec::detail
