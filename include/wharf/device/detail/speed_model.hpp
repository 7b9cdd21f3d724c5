#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

namespace wharf::pool_detail {

inline bool tells_size(double cost) { return cost > 0 && cost < 1e100; }

/// Tasks whose cost says nothing of their size are timed apart, as equals.
inline double weight_of(double cost) { return tells_size(cost) ? cost : 1; }

/// Seconds for each unit of work, as a ratio of fading sums, so that long samples count most.
class pace {
 public:
  bool known() const { return amount_ > 0; }
  double seconds_for(double amount) const { return each_ * amount; }

  /// `keep` is the share of their weight that the earlier samples keep.
  void learn(double amount, double seconds, double keep) {
    amount_ = amount_ * keep + amount;
    seconds_ = (keep > 0 ? seconds_ * keep : 0) + std::max(seconds, 1e-9);
    each_ = seconds_ / amount_;
  }

 private:
  double amount_ = 0;
  double seconds_ = 0;
  double each_ = 0;
};

enum class timing : std::uint8_t {
  clean,
  overlapped,  ///< Other batches shared the device, so only the sum of several is right.
  cold,        ///< A kernel's first launch, in which a driver may compile it.
};

/// The speeds of one family of tasks on each model of device. All host threads are model 0.
class family_speeds {
 public:
  /// `peers` devices of the model work at once.
  void learn(std::size_t model, double weight, double seconds, timing quality,
             std::size_t peers = 1) {
    if (model >= models_.size()) models_.resize(model + 1);
    entry& known = models_[model];
    if (quality == timing::cold && known.trusted) return;
    if (known.trusted && !is_fresh(known, weight)) known = {};
    if (known.trusted) {
      known.speed.learn(weight, seconds, quality == timing::overlapped ? 0.9 : 0.5);
    } else {
      // A short sample may be mostly a delay, so the best of a few is taken.
      if (known.trials == 0 || seconds < known.speed.seconds_for(weight))
        known.speed.learn(weight, seconds, 0);
      if (quality != timing::cold) known.trusted = ++known.trials == 3 || seconds > 0.02;
    }
    if (quality != timing::cold) spent_ += seconds / static_cast<double>(peers);
    known.timed_at = spent_;
    known.last_seconds = seconds;
  }

  /// For a device that cannot run the family at all.
  void rule_out(std::size_t model) {
    if (model >= models_.size()) models_.resize(model + 1);
    models_[model].speed.learn(1, std::numeric_limits<double>::infinity(), 0);
    models_[model].trusted = true;
  }

  std::optional<double> seconds(std::size_t model, double weight) const {
    if (model >= models_.size() || !is_fresh(models_[model], weight)) return std::nullopt;
    return models_[model].speed.seconds_for(weight);
  }

  /// Like `seconds`, but from any sample, however cold or old.
  std::optional<double> guess(std::size_t model, double weight) const {
    if (model >= models_.size() || !models_[model].speed.known()) return std::nullopt;
    return models_[model].speed.seconds_for(weight);
  }

 private:
  struct entry {
    pace speed;
    double timed_at = 0;
    double last_seconds = 0;
    int trials = 0;
    bool trusted = false;
  };

  /// One bad sample must not bar a device for ever, and a new trial then costs at most 1%.
  bool is_fresh(const entry& known, double weight) const {
    const double trial = std::max(known.last_seconds, known.speed.seconds_for(weight));
    return known.trusted && spent_ - known.timed_at <= 0.05 + 100 * trial;
  }

  std::vector<entry> models_;
  double spent_ = 0;  // By all devices on this family.
};

}  // namespace wharf::pool_detail
