#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include <wharf/core/error.hpp>
#include <wharf/device/detail/job.hpp>

namespace wharf::pool_detail {

/// Owns a pool's jobs, and says when each may start: after those whose use of an array conflicts
/// with its own, and after the phases that synchronisation points put before it. Not thread-safe.
class task_graph {
 public:
  explicit task_graph(const void* pool) : pool_(pool) {}

  /// Jobs that nothing blocks any more, and jobs whose blockers all lead on one device. The pool
  /// empties both.
  std::vector<job*> ready;
  std::vector<job*> able_to_follow;

  job* find(task_id id) const { return id < jobs_.size() ? jobs_[id].get() : nullptr; }

  /// A job outside the graph.
  job& make(task&& work, job_role role) {
    job& made = blank();
    made.role = role;
    made.kinds = work.kinds();
    made.work = std::move(work);
    return made;
  }

  void recycle(job& done) {
    done.serial = 0;
    if (!done.plain) done.work = {};
    if (done.result) done.result->retire();
    done.range = nullptr;
    done.failure = nullptr;
    spare_.push_back(&done);
  }

  /// Throws, and changes nothing, if another pool is using one of the arrays.
  job& add(task&& work) {
    claim(work.data);
    const bool whole = work.where != placement::one_device;
    job& added = make(std::move(work), whole ? job_role::whole : job_role::ordinary);
    wait_for_arrays(added);
    join_phase(added);
    return added;
  }

  job& add_plain(std::function<void()>& host, double cost) {
    job& added = blank();
    added.plain = true;
    added.kinds = device_kind::host;
    added.work.host.swap(host);
    added.work.cost = cost;
    join_phase(added);
    return added;
  }

  /// `leader` has started on a device that runs its dependants in order behind it.
  void lead(job& leader) {
    leader.leads = true;
    for (job* dependant : leader.dependants) {
      count_leader(*dependant, leader);
      review(*dependant);
    }
  }

  void remove(job& done) {
    for (job* dependant : done.dependants) {
      --dependant->blockers;
      if (done.leads) --dependant->leading_blockers;
      if (!done.leads || dependant->blockers == 0) review(*dependant);
    }
    done.dependants.clear();
    for (const array_use& use : done.work.data) drop_user(*use.array);
    for (const array_use& use : done.work.data)  // Last: whoever waits may go to another pool.
      if (use.writes && --use.array->writers == 0) use.array->writers.notify_all();
    leave_phase();
  }

 private:
  struct phase {
    std::size_t unfinished = 0;
    std::vector<job*> held;
  };

  job& blank() {
    if (spare_.empty()) {
      spare_.push_back(jobs_.emplace_back(std::make_unique<job>()).get());
      spare_.back()->id = jobs_.size() - 1;
    }
    job& made = *spare_.back();
    spare_.pop_back();
    static_cast<job_progress&>(made) = {};
    made.serial = ++serials_;
    return made;
  }

  void claim(std::span<const array_use> data) {
    for (std::size_t i = 0; i < data.size(); ++i) {
      array_state& array = *data[i].array;
      const void* owner = nullptr;
      if (array.pool != pool_ && !array.pool.compare_exchange_strong(owner, pool_)) {
        for (const array_use& claimed : data.first(i)) drop_user(*claimed.array);
        fail("unfinished tasks of another pool are using one of the task's arrays");
      }
      const bool was_idle = array.users++ == 0;
      if (array.kind != storage::borrowed || !(array.told_of_end.exchange(false) || was_idle))
        continue;
      const std::scoped_lock lock(array.mutex);  // Its owner may have changed it.
      was_idle ? array.mark_written({0, array.size}, nullptr) : array.distrust_copies();
    }
  }

  static void drop_user(array_state& array) {
    if (array.users == 1) {
      array.uses.clear();
      array.pool = nullptr;
    }
    if (--array.users == 0) array.users.notify_all();
  }

  void wait_for_arrays(job& added) {
    earlier_.clear();
    for (const array_use& use : added.work.data) {
      if (use.writes) ++use.array->writers;
      use.array->uses.add(added.ref(), use.part, use.writes, earlier_);
    }
    for (const job_ref ref : earlier_) {
      job* blocker = job_of(ref);
      if (!blocker || blocker == &added) continue;
      if (!blocker->dependants.empty() && blocker->dependants.back() == &added) continue;
      blocker->dependants.push_back(&added);
      ++added.blockers;
      if (blocker->leads) count_leader(added, *blocker);
    }
  }

  static void count_leader(job& dependant, const job& leader) {
    const bool agree = dependant.leading_blockers++ == 0 || dependant.device == leader.device;
    dependant.device = agree ? leader.device : no_device;
  }

  void review(job& waiting) {
    if (waiting.stage != job_stage::blocked) return;
    if (waiting.blockers == 0)
      ready.push_back(&waiting);
    else if (waiting.blockers == waiting.leading_blockers && waiting.device != no_device)
      able_to_follow.push_back(&waiting);
  }

  void join_phase(job& added) {
    if ((added.work.sync_before || sync_due_) && phases_.back().unfinished > 0)
      phases_.emplace_back();
    sync_due_ = added.work.sync_after;
    ++phases_.back().unfinished;
    if (phases_.size() > 1) {
      phases_.back().held.push_back(&added);
      ++added.blockers;
    }
    review(added);
  }

  void leave_phase() {
    if (--phases_.front().unfinished > 0 || phases_.size() == 1) return;
    phases_.pop_front();
    for (job* held : std::exchange(phases_.front().held, {})) {
      --held->blockers;
      review(*held);
    }
  }

  const void* pool_;
  std::vector<std::unique_ptr<job>> jobs_;
  std::vector<job*> spare_;
  std::uint64_t serials_ = 0;
  std::vector<job_ref> earlier_;
  std::deque<phase> phases_{1};  // Only the first one's jobs can start.
  bool sync_due_ = false;
};

}  // namespace wharf::pool_detail
