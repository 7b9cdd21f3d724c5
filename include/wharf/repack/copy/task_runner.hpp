#pragma once

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include <wharf/core/stopwatch.hpp>
#include <wharf/device/basic_pool.hpp>
#include <wharf/repack/copy/exchange.hpp>
#include <wharf/repack/copy/worker.hpp>

namespace wharf::detail {

/// Takes one rank's tasks through the pool: encode, ask rank 0 for addresses, write. A task takes
/// its whole share of the memory budget before it starts, and never waits: the write is another
/// task. The members are for the port's thread.
class task_runner {
 public:
  using body = std::function<void(worker&)>;

  /// If `output` is not open, the bytes go to rank 0.
  task_runner(basic_port& port, basic_pool& pool, copy_context& context, const file& output,
              std::size_t budget)
      : port_(port),
        pool_(pool),
        context_(context),
        output_(output),
        budget_(budget),
        threads_(pool.device_count(device_kind::host)) {}
  task_runner(const task_runner&) = delete;
  task_runner& operator=(const task_runner&) = delete;

  ~task_runner() {
    stop();
    std::unique_lock lock(mutex_);
    none_in_pool_.wait(lock, [&] { return in_pool_ == 0; });
  }

  /// Starts a task if there is room for it, or nothing else is under way. `may_share` says that
  /// it makes at most one chunk. With `slot`, its chunks go there, and on to the kernels.
  bool try_start(const job_size& size, bool may_share, const body& work,
                 const std::shared_ptr<device_slot>& slot = nullptr) {
    const std::size_t output = buffer_pool::footprint(size.output);
    const std::size_t workspace = buffer_pool::footprint(size.workspace + mib);
    {
      const std::scoped_lock lock(mutex_);
      // Enough are queued to outlast the port's thread being kept off a core. Of long ones that
      // takes fewer, which leaves more for other ranks to steal.
      const std::size_t depth = port_.size() > 1 && recent_seconds_ > 0.005 ? 2 : 4;
      if (encoding_ >= depth * threads_ + slots_ || under_way_ >= 6 * threads_ + 2 * slots_ ||
          !take(output + workspace))
        return false;
      ++encoding_;
      ++under_way_;
    }
    auto state = std::make_shared<task_state>(context_.memory, size, output, workspace);
    state->slot = slot;
    submit([this, state, may_share, work] { encode(state, may_share && threads_ > 1, work); },
           size.bytes);
    return true;
  }

  /// Takes memory for use outside tasks, on the terms of `try_start`.
  bool try_take(std::size_t size) {
    const std::scoped_lock lock(mutex_);
    return take(size);
  }

  /// Lets more tasks be under way, so that those on devices leave the threads no fewer.
  void add_slots(std::size_t count) { slots_ += count; }

  /// Thread-safe.
  void give_back(std::size_t size) {
    const std::scoped_lock lock(mutex_);
    promised_ -= size;
  }

  /// Asks rank 0 for addresses, and hands tasks those that have come. Returns whether there was
  /// either. It does all the sending, because that may wait.
  bool exchange_with(exchange& mail) {
    const bool worked = !mail.grants.empty();
    for (; !mail.grants.empty(); mail.grants.pop_front()) place(std::move(mail.grants.front()));
    std::unique_lock lock(mutex_);
    const auto asking = std::exchange(asking_, {});
    lock.unlock();
    for (const auto& [ticket, state] : asking)
      port_.post<&exchange::reserve>(0, ticket, state->progress, state->made.pieces);
    return worked || !asking.empty();
  }

  /// Makes the tasks end as soon as they can. Thread-safe.
  void stop() { stopping_ = true; }
  bool stopping() const { return stopping_; }

  bool has_steps() {
    const std::scoped_lock lock(mutex_);
    return in_pool_ > 0;
  }

  /// Whether no task is under way; after `stop`, whether none is running.
  bool idle() {
    const std::scoped_lock lock(mutex_);
    return in_pool_ == 0 && ((under_way_ == 0 && asking_.empty()) || stopping_);
  }

  /// Records the exception being handled, if it is the first, and stops. Thread-safe.
  void record_failure(index dataset = no_index) {
    const std::scoped_lock lock(mutex_);
    if (!failure_.failed) failure_ = failure::from_current(port_.rank(), dataset);
    stop();
  }

  /// These two are for when it is idle.
  const failure& first_failure() const { return failure_; }
  rank_report& report() { return report_; }

 private:
  struct task_state {
    task_state(buffer_pool& memory, const job_size& size, std::size_t output_share,
               std::size_t workspace_share)
        : made(memory, size.output),
          progress(size.bytes),
          output(output_share),
          workspace(workspace_share) {}

    batch made;
    std::shared_ptr<device_slot> slot;
    std::optional<worker> hands;
    std::uint64_t progress;
    std::size_t output;
    std::size_t workspace;
    std::atomic<std::size_t> slices_left = 0;
  };
  using task_pointer = std::shared_ptr<task_state>;

  bool take(std::size_t size) {
    if (promised_ + size > budget_ && in_pool_ + under_way_ > 0) return false;
    promised_ += size;
    report_.peak_memory = std::max<std::uint64_t>(report_.peak_memory, promised_);
    return true;
  }

  void submit(std::function<void()> step, std::uint64_t cost, const char* name = "encode") {
    const std::scoped_lock counting(mutex_);  // Until it is counted, the step cannot end.
    pool_.submit({.host =
                      [this, step = std::move(step)]() mutable {
                        try {
                          if (!stopping_) step();
                        } catch (...) {
                          record_failure();
                        }
                        step = nullptr;
                        leave_pool();
                      },
                  .cost = static_cast<double>(cost),
                  .name = name});
    ++in_pool_;
  }

  void leave_pool() {
    const std::scoped_lock lock(mutex_);
    if (--in_pool_ == 0) none_in_pool_.notify_all();
    port_.wake();
  }

  /// Returns whether `step` succeeded.
  bool timed(task_state& state, const std::function<void()>& step) {
    stopwatch clock;
    try {
      step();
    } catch (...) {
      record_failure(state.hands->current());
      return false;
    }
    const std::scoped_lock lock(mutex_);
    const double seconds = clock.lap();
    report_.work_seconds += seconds;
    recent_seconds_ += (seconds - recent_seconds_) / 4;
    return true;
  }

  void encode(const task_pointer& state, bool may_share, const body& work) {
    write_ready();  // Ahead of their turn, while their bytes are in a cache.
    worker& hands = state->hands.emplace(context_, state->made, may_share, state->slot.get());
    if (!timed(*state, [&] { work(hands); })) return;
    if (state->slot) return encode_gathered(state);
    const std::size_t slices = state->slices_left = hands.slices();
    if (slices == 0) return ask_for_addresses(state);
    for (std::size_t slice = 0; slice < slices; ++slice) {
      submit(
          [this, state, slice] {
            if (timed(*state, [&] { state->hands->encode_slice(slice); }) &&
                --state->slices_left == 0 && timed(*state, [&] { state->hands->join_slices(); }))
              ask_for_addresses(state);
          },
          state->progress / slices);
    }
  }

  void encode_gathered(const task_pointer& state) {
    const auto collect = [this](const task_pointer& ended, const std::exception_ptr& thrown) {
      if (timed(*ended, [&] { ended->hands->release_slot(thrown); })) ask_for_addresses(ended);
    };
    if (state->slot->chunks.empty()) return collect(state, nullptr);
    task work = state->slot->chunks.kernels();
    if (!state->slot->forced) {
      work.host = [this, &own = *state] {
        if (!stopping_) timed(own, [&] { own.hands->finish_gathered(false); });
      };
    }
    work.callback = [this, collect, held = state](const completion& end) mutable {
      try {
        submit([=, thrown = end.failure] { collect(held, thrown); }, held->progress);
      } catch (...) {
        record_failure();
      }
      held = nullptr;
      leave_pool();
    };
    const std::scoped_lock counting(mutex_);
    pool_.submit(std::move(work));
    ++in_pool_;
  }

  void ask_for_addresses(const task_pointer& state) {
    state->hands.reset();
    const std::scoped_lock lock(mutex_);
    --encoding_;
    promised_ -= state->workspace;
    asking_.emplace_back(++tickets_, state);
    if (state->made.pieces.empty())
      retire(*state);
    else
      waiting_.emplace(tickets_, state);
  }

  void place(exchange::grant granted) {
    std::unique_lock lock(mutex_);
    auto waiting = waiting_.extract(granted.ticket);
    if (!waiting) return;
    if (output_) writable_.emplace_back(std::move(waiting.mapped()), std::move(granted.offsets));
    lock.unlock();
    if (output_) return submit([this] { write_ready(); }, 0, "write");

    const batch& made = waiting.mapped()->made;
    if (!stopping_) funnel(made, granted.offsets);
    lock.lock();
    report_.bytes_written += made.size();
    report_.bytes_funnelled += made.size();
    retire(*waiting.mapped());
  }

  /// The port gets copies: it could hold the batch past the end of a failed repack.
  void funnel(const batch& made, std::span<const std::uint64_t> offsets) {
    const std::byte* next = made.data().data();
    for (const extent_list& part : in_parcels(made.extents(offsets))) {
      const std::byte* const start = std::exchange(next, next + size_of(part));
      port_.post<&exchange::store>(0, part,
                                   lend(std::make_shared<std::vector<std::byte>>(start, next)));
    }
  }

  void write_ready() {
    std::unique_lock lock(mutex_);
    while (!writable_.empty()) {
      auto [state, offsets] = std::move(writable_.front());
      writable_.pop_front();
      lock.unlock();
      stopwatch clock;
      write_extents(output_, state->made.extents(offsets), state->made.data());
      lock.lock();
      report_.write_seconds += clock.lap();
      report_.bytes_written += state->made.size();
      retire(*state);
    }
  }

  void retire(const task_state& state) {
    promised_ -= state.output;
    --under_way_;
  }

  basic_port& port_;
  basic_pool& pool_;
  copy_context& context_;
  const file& output_;
  const std::size_t budget_;
  const std::size_t threads_;
  std::size_t slots_ = 0;
  std::atomic<bool> stopping_ = false;

  std::mutex mutex_;  // Guards all that follows.
  std::condition_variable none_in_pool_;
  std::size_t in_pool_ = 0;    // Steps that the pool holds.
  std::size_t encoding_ = 0;   // Tasks that have yet to ask for addresses.
  std::size_t under_way_ = 0;  // Tasks that have yet to be written.
  std::size_t promised_ = 0;
  double recent_seconds_ = 0;  // A step's, on average.
  std::uint64_t tickets_ = 0;
  std::vector<std::pair<std::uint64_t, task_pointer>> asking_;
  std::map<std::uint64_t, task_pointer> waiting_;
  std::deque<std::pair<task_pointer, std::vector<std::uint64_t>>> writable_;
  failure failure_;
  rank_report report_;
};

}  // namespace wharf::detail
