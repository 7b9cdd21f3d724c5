#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <memory>
#include <utility>

#include <wharf/device/basic_pool.hpp>
#include <wharf/device/detail/seat.hpp>

namespace wharf {

/// For back ends: adds a device to a pool, and is how the one thread that drives it gets work.
class device_link {
 public:
  enum class order : std::uint8_t { work, wait, stop };

  device_link(basic_pool& pool, std::unique_ptr<pool_detail::seat> device) : pool_(&pool) {
    const auto lock = pool.acquire();
    seat_ = &pool.core_.devices.add(std::move(device));
    pool.core_.devices.wait_for_work(*seat_);
    pool.core_.dispatch();
  }

  pool_detail::seat& seat() const { return *seat_; }
  const void* pool() const { return pool_; }
  bool recording() const { return pool_->recording_.load(std::memory_order_relaxed); }

  /// Reports a batch, unless that has no jobs, and asks for the next. `work` means that the seat's
  /// hand holds one.
  order exchange(const pool_detail::batch_report& ended, bool has_room = true) {
    const auto lock = pool_->acquire();
    pool_detail::pool_core& core = pool_->core_;
    if (!ended.jobs.empty()) core.retire(*seat_, ended);
    if (seat_->is_host()) core.collect_mail(core.devices.appetite(*seat_));
    const bool dealt = has_room && core.devices.deal(*seat_);
    core.dispatch();
    if (core.unfinished == 0) pool_->all_finished_.notify_all();
    // A scheduler that goes by estimates may change its mind as time passes.
    const bool passed_over = has_room && !dealt && core.devices.may_reconsider(*seat_);
    patience_ = passed_over ? std::clamp(2 * patience_, milliseconds(1), milliseconds(100))
                            : milliseconds(0);
    if (dealt) return order::work;
    return pool_->closed_ && seat_->in_flight == 0 ? order::stop : order::wait;
  }

  /// Until the seat's bell rings, or it is time to ask again.
  void wait(std::chrono::milliseconds limit = std::chrono::hours(1)) const {
    seat_->bell->wait(patience_.count() > 0 ? std::min(patience_, limit) : limit);
  }

  /// Gives back a job of the role `borrowed`, and returns the job that is to run `copy`.
  pool_detail::job& swap_for_rehearsal(pool_detail::job& real, task copy) const {
    const auto lock = pool_->acquire();
    pool_detail::job& stand_in = pool_->core_.swap_for_rehearsal(*seat_, real, std::move(copy));
    pool_->core_.dispatch();
    return stand_in;
  }

 private:
  using milliseconds = std::chrono::milliseconds;

  basic_pool* pool_;
  pool_detail::seat* seat_;
  milliseconds patience_{};
};

}  // namespace wharf
