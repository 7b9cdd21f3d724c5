#pragma once

#include <atomic>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include <wharf/repack/copy/funnel.hpp>
#include <wharf/repack/copy/stage.hpp>
#include <wharf/repack/copy/task_runner.hpp>

namespace wharf::detail {

/// Draws units from the partitioner and starts their tasks as the budget allows.
class feeder {
 public:
  feeder(const schedule& work, copy_context& context, task_runner& runner, importer& starter,
         unit_source next_unit, bool is_rank_0, std::filesystem::path scratch_folder)
      : work_(work),
        context_(context),
        runner_(runner),
        starter_(starter),
        next_unit_(std::move(next_unit)),
        scratch_folder_(std::move(scratch_folder)),
        jobs_(is_rank_0 ? work.rank_0_jobs : schedule::job_range()) {}

  /// Returns whether it started anything.
  bool feed() {
    bool started = !runner_.stopping() && starter_.feed();
    while (!runner_.stopping() && start_one()) started = true;
    if (!runner_.stopping()) starter_.flush();
    return started;
  }

  bool finished() const { return exhausted_ && !cell_ && !starter_.holds_tasks(); }

  std::uint64_t units = 0;
  std::uint64_t bytes_spilled = 0;

 private:
  /// A stage, with its share of the budget. Its last task frees it.
  struct staged_cell {
    staged_cell(const feeder& owner, const part& each, std::size_t memory)
        : share([&runner = owner.runner_, memory] { runner.give_back(memory); }),
          content(owner.context_, each.dataset, owner.work_.cell_of(each),
                  *owner.work_.tilings[each.dataset], owner.scratch_folder_),
          place(each.dataset) {}

    on_exit<std::function<void()>> share;
    stage content;
    index place;
    hsize_t loads_started = 0;
    hsize_t emits_started = 0;
    std::atomic<hsize_t> loads_done = 0;
  };

  bool start_one() {
    if (cell_) return start_in_cell();
    if (jobs_.first == jobs_.end) {
      const std::optional<unit_id> unit = exhausted_ ? std::nullopt : next_unit_();
      exhausted_ = !unit;
      if (exhausted_) return false;
      if (*unit >= work_.units.size())
        fail("the partitioner gave unit {} of {}", *unit, work_.units.size());
      jobs_ = work_.unit_jobs[*unit];
      ++units;
    }
    const job& next = work_.jobs[jobs_.first];
    const bool started =
        work_.is_staged(work_.parts[next.first_part]) ? open_cell(next) : start_job(next);
    if (started) ++jobs_.first;
    return started;
  }

  bool start_job(const job& next) {
    const auto copy = [&work = work_, &next](worker& hands) {
      for (const part& each : work.parts_of(next)) {
        if (work.tilings[each.dataset])
          hands.copy_cell(each.dataset, work.cell_of(each));
        else
          hands.copy_chunks(each);
      }
    };
    const device_load load =
        starter_.uses_devices() ? device_load::of_job(context_.table, work_, next) : device_load();
    return starter_.try_start(next.size, next.parts == 1, copy, load, [&](extent_list& reads) {
      for (const part& each : work_.parts_of(next)) {
        const dataset& d = context_.table.datasets[each.dataset];
        if (work_.tilings[each.dataset])
          list_reads(d, context_.table.source(d), work_.cell_of(each), reads);
        else
          list_reads(std::span(d.chunks).subspan(each.first, each.count), reads);
      }
    });
  }

  bool open_cell(const job& next) {
    const part& each = work_.parts[next.first_part];
    const bool in_file = work_.tilings[each.dataset]->stage == staging::file;
    const std::uint64_t size =
        volume(work_.cell_of(each).size,
               context_.table.target(context_.table.datasets[each.dataset]).element_size);
    const std::size_t memory = in_file ? 0 : buffer_pool::footprint(size);
    if (!runner_.try_take(memory)) return false;
    cell_ = std::make_shared<staged_cell>(*this, each, memory);
    if (in_file) bytes_spilled += size;
    return true;
  }

  bool start_in_cell() {
    stage& content = cell_->content;
    const bool loading = cell_->loads_started < content.loads();
    if (!loading && cell_->loads_done < content.loads()) return false;

    const box area =
        loading ? content.load_area(cell_->loads_started) : content.emit_area(cell_->emits_started);
    const dataset& d = context_.table.datasets[cell_->place];
    job_size size = size_of_area(d, context_.table.source(d), context_.table.target(d), area);
    if (loading) size.output = 0;
    if (content.in_file()) size.workspace += size.bytes;
    const auto work = [cell = cell_, area, loading](worker& hands) {
      if (!loading) return cell->content.emit(hands, area);
      cell->content.load(hands, area);
      ++cell->loads_done;
    };
    const device_load load =
        loading ? device_load() : device_load::of_area(context_.table, d, area);
    const auto list = [&](extent_list& reads) {
      list_reads(d, context_.table.source(d), area, reads);
    };
    if (!starter_.try_start(size, !loading, work, load, loading ? importer::lister(list) : nullptr))
      return false;
    ++(loading ? cell_->loads_started : cell_->emits_started);
    if (cell_->emits_started == content.emits()) cell_.reset();
    return true;
  }

  const schedule& work_;
  copy_context& context_;
  task_runner& runner_;
  importer& starter_;
  unit_source next_unit_;
  std::filesystem::path scratch_folder_;
  schedule::job_range jobs_;
  bool exhausted_ = false;
  std::shared_ptr<staged_cell> cell_;
};

}  // namespace wharf::detail
