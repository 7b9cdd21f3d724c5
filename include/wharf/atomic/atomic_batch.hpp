#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <map>
#include <utility>
#include <vector>

#include <wharf/atomic/detail/words.hpp>
#include <wharf/atomic/global_heap.hpp>

namespace wharf {

namespace detail {
template <class Codec>
class atomic_word;
}

/// Collects the atomic operations that are given it as their last argument, and sends each rank its
/// share in one parcel. Each operation is atomic, but not the batch. For one thread at a time.
class atomic_batch {
 public:
  /// An operation's result, from the batch's `run` until its `clear`.
  template <class T>
  class result {
   public:
    T get() const {
      if (round_ != batch_->round_) fail("this result's batch has been cleared");
      if (index_ >= batch_->results_.size()) fail("this result's batch has not been run");
      return finish_(batch_->work_[index_].expected, batch_->results_[index_]);
    }

   private:
    friend atomic_batch;
    using finisher = T (*)(detail::word_value expected, detail::word_value before);

    result(const atomic_batch& batch, finisher finish)
        : batch_(&batch), round_(batch.round_), index_(batch.work_.size() - 1), finish_(finish) {}

    const atomic_batch* batch_;
    std::uint64_t round_;
    std::size_t index_;
    finisher finish_;
  };

  explicit atomic_batch(global_heap& heap) : heap_(detail::heap_access::core(heap)) {}
  atomic_batch(const atomic_batch&) = delete;
  atomic_batch& operator=(const atomic_batch&) = delete;

  std::size_t size() const { return work_.size(); }

  /// Performs what was added since the last run, and waits for it. If it throws, any of those may
  /// have been performed, and the batch is cleared.
  void run() try {
    const std::size_t first = results_.size();
    results_.resize(work_.size());
    std::map<std::uint32_t, share> shares;
    std::vector<std::pair<std::size_t, future<detail::word_value>>> started;
    for (std::size_t index = first; index < work_.size(); ++index) {
      const detail::word_op& work = work_[index];
      if (detail::is_applied_here(heap_, work)) {
        results_[index] = detail::apply_and_serve(heap_, work);
        continue;
      }
      if (shares.empty() && started.empty()) heap_.require_may_wait();
      if (detail::way_of(heap_, work.shape) == atomic_way::network)
        started.emplace_back(index, detail::start(heap_, work));
      else
        shares[work.holder.rank].indices.push_back(index);
    }
    for (auto& [rank, each] : shares) send(rank, each);
    for (auto& [rank, each] : shares) receive(each);
    for (auto& [index, before] : started) results_[index] = before.get();
  } catch (...) {
    clear();
    throw;
  }

  /// Forgets all operations and results.
  void clear() {
    work_.clear();
    results_.clear();
    ++round_;
  }

 private:
  template <class Codec>
  friend class detail::atomic_word;

  struct share {
    std::vector<std::size_t> indices;
    future<std::vector<detail::word_value>> reply;
  };

  template <class T>
  result<T> add(const detail::heap_core& heap, const detail::word_op& work,
                T (*finish)(detail::word_value, detail::word_value)) {
    if (&heap != &heap_) fail("a batch takes only the atomic variables of its own heap");
    work_.push_back(work);
    return {*this, finish};
  }

  void send(std::uint32_t rank, share& part) {
    outgoing_.clear();
    for (const std::size_t index : part.indices) outgoing_.push_back(work_[index]);
    heap_.operations_sent += outgoing_.size();
    part.reply = heap_.call<detail::on_demand<&detail::serve_many>{}>(
        rank, std::span<const detail::word_op>(outgoing_));
  }

  void receive(share& part) {
    const std::vector<detail::word_value> values = part.reply.get();
    if (values.size() != part.indices.size()) detail::reject("does not answer its whole batch");
    for (std::size_t i = 0; i < values.size(); ++i) results_[part.indices[i]] = values[i];
  }

  detail::heap_core& heap_;
  std::vector<detail::word_op> work_;
  std::vector<detail::word_value> results_;
  std::vector<detail::word_op> outgoing_;
  std::uint64_t round_ = 0;
};

}  // namespace wharf
