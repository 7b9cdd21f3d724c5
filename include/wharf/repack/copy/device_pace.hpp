#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include <wharf/core/bytes.hpp>
#include <wharf/offload/size_guard.hpp>

namespace wharf::detail {

/// Bounds what a run can lose to devices that turn out slow. The scheduler keeps tasks from them,
/// but first they must be opened, the kernels built and timed; and gathering a batch costs a copy.
class device_pace {
 public:
  /// For a rank with `total` bytes for the kernels.
  device_pace(std::uint64_t total, std::size_t threads) : left_(total), threads_(threads) {}

  /// Counts bytes whose tasks have been started, on any device.
  void count(std::uint64_t bytes) {
    done_ += bytes;
    left_ -= std::min(left_, bytes);
    pause_ -= std::min(pause_, bytes);
  }

  /// Whether the rest of a run that has taken `seconds` can absorb opening the devices and building
  /// the kernels.
  bool affords_building(double seconds) const { return affords(seconds, build_seconds); }

  /// Whether it can absorb timing the kernels as well, should they run on the host's own cores.
  bool affords_timing(double seconds, int level, std::size_t largest_chunk) const {
    const double mebibytes =
        static_cast<double>(std::max<std::uint64_t>(trial_batch, largest_chunk)) / mib;
    const double tries = codec::detail::zlib_limits(offload::size_guard::kernel_level(level)).tries;
    return affords(seconds, build_seconds + timings * mebibytes *
                                                (seconds_per_mebibyte + tries * seconds_per_try));
  }

  /// The most bytes for the next batch, or 0 for none yet. A batch that a host thread may have to
  /// take is small beside the work that is left.
  std::uint64_t batch_size() const {
    if (devices_win_) return UINT64_MAX;
    return pause_ > 0 ? 0 : std::min(trial_batch, left_ / (8 * threads_));
  }

  /// Notes whether the kernels did most of a batch. Each time in a row that they do not, the pause
  /// before the next doubles.
  void note_batch(bool on_device) {
    devices_win_ = on_device;
    pause_ = on_device ? 0 : next_pause_;
    next_pause_ = on_device ? trial_batch : std::min(2 * next_pause_, longest_pause);
  }

 private:
  bool affords(double seconds, double cost) const {
    if (seconds < least_sample_seconds || done_ == 0) return false;
    const double rest = seconds * static_cast<double>(left_) / static_cast<double>(done_);
    return rest >= cost && tolerance * rest * static_cast<double>(threads_) >= cost;
  }

  // Processor time on PoCL: to build with a cold cache, and to encode data with crowded chains.
  static constexpr double build_seconds = 1.5;
  static constexpr double seconds_per_mebibyte = 0.08;
  static constexpr double seconds_per_try = 0.001;
  static constexpr double timings = 2;  // A kernel's first launch does not count.
  static constexpr double tolerance = 0.04;
  static constexpr double least_sample_seconds = 0.25;
  static constexpr std::uint64_t trial_batch = 4 * mib;
  static constexpr std::uint64_t longest_pause = 512 * mib;

  std::uint64_t left_;
  std::size_t threads_;
  std::uint64_t done_ = 0;
  std::uint64_t pause_ = 0;
  std::uint64_t next_pause_ = trial_batch;
  bool devices_win_ = false;
};

}  // namespace wharf::detail
