#pragma once

#include <algorithm>
#include <cmath>

namespace wharf::codec::detail {

/// As shares of zlib's size: the most that an output is expected to lose, and likely to.
inline constexpr float loss_tolerance = 0.012F;
inline constexpr float loss_ceiling = 0.018F;

/// How many more bits a recipe takes than zlib would, and the standard error of that.
struct loss {
  float bits = 0;
  float error = 0;
};

/// Keeps account, in bits, of how far the output may still fall behind zlib's.
class size_ledger {
 public:
  /// What one kind of data brings to the account: zlib's size for it, and its share of whatever
  /// the kinds before it have left.
  struct claim {
    float reference_bits = 0;
    float share = 1;
  };

  /// Whether the loss is expected to stay within the tolerance, and is unlikely to break the
  /// ceiling.
  bool affords(claim by, loss cost) const {
    const auto allowed = [&](float rate, float spent) {
      return rate * by.reference_bits + by.share * std::max(0.0F, rate * earned_ - spent);
    };
    const float added_error = std::hypot(error_, cost.error) - error_;
    return cost.bits <= allowed(loss_tolerance, spent_) &&
           cost.bits + sigmas * added_error <= allowed(loss_ceiling, spent_ + sigmas * error_);
  }

  /// Books the loss if it is affordable.
  bool try_spend(claim by, loss cost) {
    if (!affords(by, cost)) return false;
    earned_ += by.reference_bits;
    spent_ += cost.bits;
    error_ = std::hypot(error_, cost.error);
    return true;
  }

 private:
  static constexpr float sigmas = 2.4F;

  float earned_ = 0;
  float spent_ = 0;
  float error_ = 0;
};

}  // namespace wharf::codec::detail
