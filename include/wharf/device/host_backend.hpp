#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <thread>
#include <utility>
#include <vector>

#include <wharf/core/cores.hpp>
#include <wharf/core/timeline.hpp>
#include <wharf/device/device_link.hpp>

namespace wharf {

/// Host threads as devices.
class host_backend {
 public:
  /// 0 means one thread for each usable core.
  explicit host_backend(unsigned threads = 0) : count_(threads > 0 ? threads : usable_cores()) {}

  void start(basic_pool& pool) {
    while (threads_.size() < count_) {
      auto seat = std::make_unique<pool_detail::seat>();
      seat->status.name = "host thread";
      threads_.emplace_back(serve, device_link(pool, std::move(seat)));
    }
  }

 private:
  static void serve(device_link link) {
    pool_detail::batch_report ended;
    for (;;) {
      const device_link::order order = link.exchange(ended);
      if (order == device_link::order::stop) return;
      ended.jobs = {};
      ended.events.clear();
      if (order == device_link::order::work)
        run_hand(link, ended);
      else
        link.wait();
    }
  }

  static void run_hand(const device_link& link, pool_detail::batch_report& report) {
    pool_detail::seat& seat = link.seat();
    const std::span<pool_detail::job* const> hand = seat.hand;
    const std::int64_t start = timeline::now();
    std::size_t done = 0;
    do {
      pool_detail::job& job = *hand[done++];
      const std::int64_t job_start = link.recording() ? timeline::now() : 0;
      if (job.begin()) run_body(job, link.pool());
      if (job_start != 0 && job.role != pool_detail::job_role::whole)
        report.events.push_back(
            {0, 0, pool_detail::label_of(job.work), job_start, timeline::now()});
      job.conclude(link.pool(), true);
    } while (done < hand.size() && seat.claimed.fetch_add(1) < hand.size());
    report.jobs = hand.first(done);
    report.seconds = detail::seconds_between(start, timeline::now());
  }

  static void run_body(pool_detail::job& job, const void* pool) {
    pool_detail::this_task = {pool, job.work.data, true, true};
    try {
      for (const array_use& use : job.work.data) pool_detail::fetch_input(use);
      for (const array_use& use : job.work.data) pool_detail::mark_output(use, nullptr);
      job.work.host();
    } catch (...) {
      job.record_failure();
    }
    pool_detail::this_task = {};
  }

  unsigned count_;
  std::vector<std::jthread> threads_;
};

}  // namespace wharf
