#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <exception>
#include <memory>
#include <utility>

#include <wharf/core/error.hpp>
#include <wharf/device/detail/host_access.hpp>

namespace wharf::pool_detail {

struct outcome_block;

/// What a future waits for.
class outcome {
 public:
  outcome_block* block = nullptr;

  void set(const std::exception_ptr& failure) {
    if (failure) failure_ = failure;
    if (state_.exchange(failure ? failed : succeeded) == awaited) state_.notify_all();
  }

  bool ready() const { return state_ >= succeeded; }
  bool has_failed() const { return state_ == failed; }
  const std::exception_ptr& failure() const { return failure_; }

  void wait();
  /// Under the pool's lock, once its job is done with it.
  void retire() const;

 private:
  static constexpr int pending = 0, awaited = 1, succeeded = 2, failed = 3;

  std::atomic<int> state_ = pending;
  std::exception_ptr failure_;
};

/// Outcomes are allocated together, and their jobs share one reference: for a tiny task, an
/// allocation and two atomic counts would be much of the cost.
struct outcome_block {
  std::array<outcome, 32> outcomes;
  const void* pool = nullptr;
  std::size_t unretired = outcomes.size();
  std::shared_ptr<outcome_block> held_for_jobs;
};

inline void outcome::wait() {
  if (ready()) return;
  if (this_task.pool == block->pool)
    fail("a task or callback cannot wait for a task of its own pool");
  int expected = pending;
  state_.compare_exchange_strong(expected, awaited);
  state_.wait(awaited);
}

inline void outcome::retire() const {
  if (--block->unretired == 0) std::exchange(block->held_for_jobs, nullptr);
}

/// Not thread-safe. Each outcome must be retired before it is destroyed.
class outcome_source {
 public:
  explicit outcome_source(const void* pool) : pool_(pool) {}
  outcome_source(const outcome_source&) = delete;
  outcome_source& operator=(const outcome_source&) = delete;
  ~outcome_source() {
    if (block_) block_->held_for_jobs = nullptr;
  }

  std::shared_ptr<outcome> make() {
    if (!block_ || used_ == block_->outcomes.size()) {
      block_ = std::make_shared<outcome_block>();
      block_->pool = pool_;
      block_->held_for_jobs = block_;
      used_ = 0;
    }
    outcome& made = block_->outcomes[used_++];
    made.block = block_.get();
    return {block_, &made};
  }

 private:
  const void* pool_;
  std::shared_ptr<outcome_block> block_;
  std::size_t used_ = 0;
};

}  // namespace wharf::pool_detail
