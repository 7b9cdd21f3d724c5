#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <iterator>
#include <limits>
#include <map>
#include <optional>
#include <utility>

#include <wharf/device/detail/speed_model.hpp>
#include <wharf/device/scheduler.hpp>

namespace wharf {

/// Gives a device the longest task that it can finish without delaying the end of all the ready
/// work, by learned speeds and transfer costs. A slow device gets small tasks, or none.
class earliest_finish {
 public:
  /// Has the pool time an OpenCL device on a copy of a task that the host can run meanwhile.
  static constexpr bool rehearses = true;

  static void add_device(device_id) {}

  void push(const ready_task& task) {
    family& group = families_[{task.family, task.kinds}];
    group.tasks.emplace_hint(group.tasks.end(), pool_detail::weight_of(task.cost), task);
    group.weight += pool_detail::weight_of(task.cost);
  }

  std::optional<task_id> next(device_id device, const device_view& devices) {
    const asker self{devices, device};
    double queued = 0;  // The time that all devices together need for what this one could run.
    for (auto place = families_.begin(); place != families_.end(); ++place) {
      const auto& [weight, smallest] = *place->second.tasks.rbegin();
      if (!self.can_run(smallest)) continue;
      if (self.run_time(smallest) == never) continue;
      if (!self.can_compare(smallest)) return take(place, first_try(place->second, self));
      if (self.has_rivals(smallest))
        queued += place->second.weight / weight / self.share_out(smallest, true).tasks_per_second;
    }
    auto best_family = families_.end();
    task_list::iterator best;
    double longest = -1;
    for (auto place = families_.begin(); place != families_.end(); ++place) {
      if (!self.can_run(place->second.tasks.begin()->second)) continue;
      const auto choice = choose(place->second.tasks, self, queued);
      if (choice == place->second.tasks.end() || self.run_time(choice->second) <= longest) continue;
      longest = self.run_time(choice->second);
      best_family = place;
      best = choice;
    }
    if (best_family == families_.end()) return std::nullopt;
    return take(best_family, best);
  }

 private:
  using task_list = std::multimap<double, ready_task, std::greater<>>;
  struct family {
    task_list tasks;
    double weight = 0;
  };
  using family_map = std::map<std::pair<std::size_t, device_kind>, family>;

  static constexpr double never = std::numeric_limits<double>::infinity();

  /// The estimates, from the side of the device that asks.
  struct asker {
    const device_view& devices;
    device_id id;

    struct capacity {
      double tasks_per_second = 0;
      double busy_for = 0;  ///< Were their present work spread over them evenly.
    };

    bool can_run(const ready_task& task) const { return task.runs_on(devices.kind(id)); }
    double run_time(const ready_task& task) const { return devices.run_time(task, id).value_or(0); }

    /// Host threads are all alike, so they have nothing to decide among themselves.
    bool has_rivals(const ready_task& task) const {
      if (task.kinds == device_kind::host) return false;
      for (device_id other = 0; other < devices.count(); ++other)
        if (other != id && task.runs_on(devices.kind(other))) return true;
      return false;
    }

    /// Host threads do not wait to learn of the others: they are what there would be without them.
    bool can_compare(const ready_task& task) const {
      if (devices.kind(id) == device_kind::host) return devices.run_time(task, id).has_value();
      for (device_id device = 0; device < devices.count(); ++device)
        if (task.runs_on(devices.kind(device)) && !devices.run_time(task, device)) return false;
      return true;
    }

    std::optional<double> time_on(const ready_task& task, device_id device) const {
      return task.runs_on(devices.kind(device)) ? devices.run_time(task, device) : std::nullopt;
    }

    double finish_on(const ready_task& task, device_id device) const {
      const std::optional<double> seconds = time_on(task, device);
      if (!seconds) return never;
      return devices.busy_for(device) + devices.transfer_time(task, device) + *seconds;
    }

    double finish_elsewhere(const ready_task& task) const {
      double earliest = never;
      for (device_id other = 0; other < devices.count(); ++other)
        if (other != id) earliest = std::min(earliest, finish_on(task, other));
      return earliest;
    }

    capacity share_out(const ready_task& task, bool with_self) const {
      capacity all{std::numeric_limits<double>::min(), 0};
      for (device_id device = 0; device < devices.count(); ++device) {
        const std::optional<double> seconds = time_on(task, device);
        if (!seconds || (device == id && !with_self)) continue;
        all.tasks_per_second += 1 / *seconds;
        all.busy_for += devices.busy_for(device) / *seconds;
      }
      all.busy_for /= all.tasks_per_second;
      return all;
    }
  };

  /// While speeds are unknown, the smallest task risks least.
  static task_list::iterator first_try(family& group, const asker& self) {
    if (!self.has_rivals(group.tasks.begin()->second)) return group.tasks.begin();
    return group.tasks.lower_bound(group.tasks.rbegin()->first);
  }

  static task_list::iterator choose(task_list& tasks, const asker& self, double queued) {
    const auto& [weight, largest] = *tasks.begin();
    if (!self.has_rivals(largest)) return tasks.begin();
    if (self.run_time(largest) == never) return tasks.end();
    const auto all = self.share_out(largest, true);
    // Well short of an even share, so that an error in the speeds can still be made good.
    const double safe_end = 0.6 * (all.busy_for + queued);

    auto choice = nearest(tasks, tasks.begin(), self);
    if (self.finish_on(choice->second, self.id) <= self.finish_elsewhere(choice->second))
      return choice;
    const double spare = safe_end - self.devices.busy_for(self.id);
    choice = tasks.lower_bound(weight * spare / self.run_time(largest));
    for (int tries = 0; choice != tasks.end() && tries < 4; ++tries) {
      const auto near = nearest(tasks, choice, self);
      if (self.finish_on(near->second, self.id) <= safe_end) return near;
      choice = tasks.upper_bound(choice->first);
    }

    // Nothing fits. The smallest still helps if the others would take longer without it.
    if (self.devices.busy_for(self.id) > 0) return tasks.end();
    const auto others = self.share_out(largest, false);
    const double end_without =
        others.busy_for + queued * all.tasks_per_second / others.tasks_per_second;
    choice = nearest(tasks, tasks.lower_bound(tasks.rbegin()->first), self);
    const double deadline = std::max(end_without, self.finish_elsewhere(choice->second));
    return self.finish_on(choice->second, self.id) <= deadline ? choice : tasks.end();
  }

  /// Of the next few tasks of about the same size, the one that moves least data.
  static task_list::iterator nearest(task_list& tasks, task_list::iterator first,
                                     const asker& self) {
    auto best = first;
    double least = self.devices.transfer_time(first->second, self.id);
    auto other = std::next(first);
    for (int left = 8; left > 0 && least > 0 && other != tasks.end(); --left, ++other) {
      if (other->first < 0.9 * first->first) break;
      const double seconds = self.devices.transfer_time(other->second, self.id);
      if (seconds >= least) continue;
      least = seconds;
      best = other;
    }
    return best;
  }

  task_id take(family_map::iterator place, task_list::iterator task) {
    family& group = place->second;
    const task_id id = task->second.id;
    group.weight -= task->first;
    group.tasks.erase(task);
    if (group.tasks.empty()) families_.erase(place);
    return id;
  }

  family_map families_;
};

static_assert(Scheduler<earliest_finish>);

}  // namespace wharf
