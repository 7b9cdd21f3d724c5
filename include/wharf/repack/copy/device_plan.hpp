#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include <wharf/repack/copy/gathered_chunks.hpp>
#include <wharf/repack/options.hpp>
#include <wharf/repack/plan/schedule.hpp>

// How much of a schedule devices could take, and in what batches.

namespace wharf::detail {

/// Chunks for the kernels.
struct device_load {
  std::uint64_t room = 0;  ///< What they take of batches.
  std::size_t largest = 0;
  int highest_level = 0;

  void add(const device_load& more) {
    room += more.room;
    largest = std::max(largest, more.largest);
    highest_level = std::max(highest_level, more.highest_level);
  }

  /// Empty if the kernels have nothing to do for the dataset.
  static device_load of_chunks(const dataset_table& table, const dataset& d, std::uint64_t count) {
    const storage& target = table.target(d);
    const std::optional<device_filters> filters = device_filters::find(target.filters);
    if (d.route != route::codecs || !filters) return {};
    const std::size_t each = offload::batch::room_for(
        encoded_bound(std::span(target.filters).first(filters->first), target.chunk_bytes()));
    return {each * count, each, filters->settings.level};
  }

  static device_load of_area(const dataset_table& table, const dataset& d, const box& area) {
    const storage& target = table.target(d);
    return target.is_chunked() ? of_chunks(table, d, tile_range(area, target.chunk).count())
                               : device_load();
  }

  static device_load of_job(const dataset_table& table, const schedule& work, const job& subject) {
    device_load total;
    for (const part& each : work.parts_of(subject)) {
      const dataset& d = table.datasets[each.dataset];
      total.add(work.tilings[each.dataset] ? of_area(table, d, work.cell_of(each))
                                           : of_chunks(table, d, each.count));
    }
    return total;
  }
};

/// Batches that are under way at once, so that transfers and the host's work overlap the kernels.
struct batch_plan {
  std::size_t count = 0;
  std::size_t capacity = 0;
  std::size_t memory = 0;  ///< Of the rank's budget.
};

class device_planner {
 public:
  device_planner(const dataset_table& table, const schedule& work) {
    std::size_t largest_need = 0;
    for (const job& each : work.jobs) {
      device_load task = device_load::of_job(table, work, each);
      total_.add(task);
      const part& first = work.parts[each.first_part];
      std::size_t need = each.size.output + each.size.workspace;
      if (work.is_staged(first)) {
        const tiling& shape = *work.tilings[first.dataset];
        task = device_load::of_area(table, table.datasets[first.dataset], whole(shape.emit_group));
        need = shape.stage == staging::memory ? each.size.bytes / 2 : 0;
      }
      largest_need = std::max(largest_need, need);
      largest_task_ = std::max<std::size_t>(largest_task_, task.room);
    }
    total_.room = ceil_div(total_.room, work.limits.ranks);
    const std::size_t budget = work.limits.data_memory();
    share_ = (budget - std::min(budget, largest_need)) / 2;
  }

  /// This rank's likely part.
  const device_load& total() const { return total_; }

  /// The largest batches that fit, and fewer of them if that makes room for the largest task, or
  /// else chunk. The host encodes what a task has beyond its batch.
  batch_plan plan(std::size_t devices, const device_options& options) const {
    const std::size_t wanted = devices * (options.own_memory > 0 ? 4 : 2);
    for (const std::size_t least : {largest_task_, total_.largest})
      for (std::size_t count = wanted; count > 0; --count)
        if (const batch_plan fewer = fit(count, devices, options); fewer.capacity >= least)
          return fewer;
    return fit(wanted, devices, options);
  }

 private:
  /// Gives a large GPU a work-group for every place that it has.
  static constexpr std::size_t ample_batch = 32 * mib;
  static constexpr std::size_t least_batch = 64 * kib;

  batch_plan fit(std::size_t count, std::size_t devices, const device_options& options) const {
    // A scheduler may time a device on a copy of a batch.
    const std::size_t copies = count + (options.use == device_use::forced ? 0 : 1);
    const std::size_t useful = std::max(
        {least_batch, largest_task_, std::min<std::size_t>(ample_batch, 2 * total_.room / count)});
    for (std::size_t capacity = std::min(useful, offload::batch::largest_capacity);
         capacity >= least_batch; capacity -= capacity / 16) {
      const std::size_t on_each = copies * offload::batch::device_memory(capacity);
      const std::size_t on_host = copies * offload::batch::host_memory(capacity) +
                                  (options.own_memory > 0 ? 0 : devices * on_each);
      if (on_host <= share_ && (options.own_memory == 0 || on_each <= options.own_memory))
        return {count, capacity, on_host};
    }
    return {};
  }

  device_load total_;
  std::size_t largest_task_ = 0;
  std::size_t share_ =
      0;  // Leaves room for the largest task or stage, and for the batches' results.
};

}  // namespace wharf::detail
