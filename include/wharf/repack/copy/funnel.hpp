#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include <wharf/repack/copy/dispatcher.hpp>
#include <wharf/repack/copy/fetched_input.hpp>

// Input for the ranks that cannot see it. Both sides are for the port's thread.
namespace wharf::detail {

/// Stands before the dispatcher. On a rank that cannot see the input, it holds tasks back until
/// rank 0 has sent what they will read, so that none waits in the pool.
class importer {
 public:
  using lister = std::function<void(extent_list&)>;

  importer(basic_port& port, exchange& mail, task_runner& runner, dispatcher& starter,
           const work_limits& limits, bool sees_input)
      : port_(port),
        mail_(mail),
        runner_(runner),
        starter_(starter),
        limits_(limits),
        sees_input_(sees_input) {}

  /// As the dispatcher's. `list` tells what the task will read, if anything.
  bool try_start(const job_size& size, bool may_share, const task_runner::body& work,
                 const device_load& load, const lister& list) {
    if (sees_input_ || !list) return starter_.try_start(size, may_share, work, load);
    if (waiting_.size() >= 4 * std::size_t{limits_.threads}) return false;
    extent_list reads;
    list(reads);
    const std::uint64_t total = size_of(reads);
    const bool full = !waiting_.empty() && held_ + total > limits_.data_memory() / 4;
    if (full || !runner_.try_take(total)) return false;
    const std::shared_ptr<fetched_input> input(new fetched_input(reads),
                                               [&runner = runner_, total](fetched_input* done) {
                                                 delete done;
                                                 runner.give_back(total);
                                               });
    const auto with_input = [input, work](worker& hands) {
      hands.read_from(input.get());
      work(hands);
      hands.read_from(nullptr);
    };
    waiting_.push_back({size, may_share, with_input, load, input, total});
    held_ += total;
    bytes_fetched += total;
    for (const fetched_input::parcel& each : input->parcels)
      port_.post<&exchange::fetch>(0, each.extents);
    return true;
  }

  /// Starts the tasks whose input has come. Returns whether there was one.
  bool feed() {
    bool started = false;
    for (; !waiting_.empty(); waiting_.pop_front(), started = true) {
      held_task& next = waiting_.front();
      for (; next.arrived < next.input->parcels.size(); ++next.arrived) {
        if (mail_.deliveries.empty()) return started;
        fetched_input::parcel& part = next.input->parcels[next.arrived];
        part.data = std::move(mail_.deliveries.front());
        mail_.deliveries.pop_front();
        if (part.data.size() != size_of(part.extents))
          fail("rank 0 sent other input than was asked");
      }
      if (!starter_.try_start(next.size, next.may_share, next.work, next.load)) break;
      held_ -= next.bytes;
    }
    return started;
  }

  void flush() { starter_.flush(); }
  bool uses_devices() const { return starter_.uses_devices(); }
  bool holds_tasks() const { return !waiting_.empty() || starter_.holds_tasks(); }

  std::uint64_t bytes_fetched = 0;

 private:
  struct held_task {
    job_size size;
    bool may_share;
    task_runner::body work;
    device_load load;
    std::shared_ptr<fetched_input> input;
    std::uint64_t bytes;
    std::size_t arrived = 0;
  };

  basic_port& port_;
  exchange& mail_;
  task_runner& runner_;
  dispatcher& starter_;
  const work_limits& limits_;
  bool sees_input_;
  std::deque<held_task> waiting_;  // Rank 0 answers in order.
  std::uint64_t held_ = 0;
};

/// Rank 0's side. It keeps at most about `limit` bytes on their way.
class exporter {
 public:
  exporter(const file& input, std::size_t limit) : input_(input), limit_(limit) {}

  /// Answers a few requests. Returns whether it did.
  bool step(basic_port& port, exchange& mail) {
    int answered = 0;
    for (; answered < 4 && !mail.fetches.empty() && *lent_ < limit_; ++answered) {
      const auto [rank, extents] = std::move(mail.fetches.front());
      mail.fetches.pop_front();
      const std::size_t size = size_of(extents);
      *lent_ += size;
      const std::shared_ptr<std::byte> data(new std::byte[size],
                                            [lent = lent_, size](std::byte* done) {
                                              delete[] done;
                                              *lent -= size;
                                            });
      for (std::byte* next = data.get(); const extent& each : extents)
        input_.read(each.offset, {std::exchange(next, next + each.size), each.size});
      port.post<&exchange::deliver>(rank, lent_span<std::byte>{{data.get(), size}, data});
    }
    return answered > 0;
  }

 private:
  const file& input_;
  std::size_t limit_;
  std::shared_ptr<std::atomic<std::size_t>> lent_ = std::make_shared<std::atomic<std::size_t>>();
};

}  // namespace wharf::detail
