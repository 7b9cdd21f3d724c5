#pragma once

#include <algorithm>
#include <array>
#include <climits>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <utility>

#include <wharf/core/pending_file.hpp>
#include <wharf/repack/copy/copy_loop.hpp>
#include <wharf/repack/output/destination.hpp>

namespace wharf::detail {

/// One rank's part in one repack. Every rank goes through the same steps, and after each they
/// agree on whether to go on, so that an error on one is an error on all.
class session {
 public:
  using unit_dealer = std::function<unit_source(work_list)>;

  session(basic_port& port, basic_pool& pool, std::string in, std::string out,
          const repack_options& options)
      : port_(port),
        pool_(pool),
        in_(std::move(in)),
        out_(std::move(out)),
        options_(options),
        devices_(options.devices),
        is_root_(port.rank() == 0),
        bound_(port.bind(mail_)),
        scratch_(classes_) {
    hdf5::stack_printers += options_.print_error_stack ? 1 : 0;
  }
  session(const session&) = delete;
  session& operator=(const session&) = delete;
  ~session() { hdf5::stack_printers -= options_.print_error_stack ? 1 : 0; }

  repack_report run(const unit_dealer& deal) {
    stopwatch clock;
    meet();
    together([&] { prepare(); });
    if (!options_.dry_run) share_plan();
    report_.seconds.plan = clock.lap();
    if (!options_.dry_run) {
      copy(deal);
      report_.seconds.copy = clock.lap();
    }
    together([&] {
      if (is_root_) finish();
    });
    port_.broadcast(report_);
    return std::move(report_);
  }

 private:
  /// What the ranks must have in common.
  struct terms {
    std::string host;
    std::string other_host;
    work_limits limits;

    friend void serialize(auto& archive, terms& self) {
      archive(self.host, self.other_host, self.limits);
    }
  };

  /// What rank 0 tells the others.
  struct briefing {
    file_identity input;
    file_identity output;
    std::string output_path;
    std::uint64_t plan_hash = 0;

    friend void serialize(auto& archive, briefing& self) {
      archive(self.input, self.output, self.output_path, self.plan_hash);
    }
  };

  void together(const std::function<void()>& step) {
    failure mine;
    try {
      step();
    } catch (...) {
      mine = failure::from_current(port_.rank());
    }
    agree(mine);
  }

  void agree(const failure& mine) {
    failure first =
        port_.all_reduce(mine, [](const failure& a, const failure& b) { return a.failed ? a : b; });
    if (!first.failed) return;
    if (is_root_) {
      if (first.dataset != no_index)
        first.message =
            fmt::format("{}: {}", survey_->input.path_of(table().datasets[first.dataset].object),
                        first.message);
      if (first.rank != 0) first.message += fmt::format(" (on rank {})", first.rank);
      // Before the others return: one that exits makes the launcher kill the rest.
      output_.reset();
    }
    port_.broadcast(first.message);
    if (first.cancelled) throw repack_cancelled();
    throw error(first.message);
  }

  void meet() {
    std::array<char, HOST_NAME_MAX + 1> host{};
    gethostname(host.data(), HOST_NAME_MAX);
    const work_limits mine{options_.memory,
                           static_cast<unsigned>(pool_.device_count(device_kind::host)),
                           static_cast<unsigned>(port_.size())};
    const terms all =
        port_.all_reduce(terms{host.data(), "", mine}, [](terms sum, const terms& more) {
          if (more.host != sum.host) sum.other_host = more.host;
          sum.limits.memory = std::min(sum.limits.memory, more.limits.memory);
          sum.limits.threads = std::max(sum.limits.threads, more.limits.threads);
          return sum;
        });
    if (!all.other_host.empty())
      fail("ranks on several hosts ({} and {}) are not supported: start them all on one", all.host,
           all.other_host);
    limits_ = all.limits;
  }

  const dataset_table& table() const { return survey_ ? survey_->input.table : received_; }

  void tick() const {
    if (is_root_ && options_.progress && !options_.progress(progress_)) throw repack_cancelled();
  }

  void prepare() {
    const hdf5::library_lock lock;
    check_options(options_, classes_);
    if (pool_.device_count(device_kind::host) == 0) fail("the pool has no host thread");
    if (!options_.dry_run) prepare_devices(pool_, devices_);
    memory_.emplace(limits_.data_memory());
    if (!is_root_ && options_.catalog == catalog_reader::rank_0) return;

    survey_.emplace(in_, out_, options_, classes_, [&] { tick(); });
    if (!is_root_) return;
    library_.emplace(survey_->input, options_.memory / 16);
    copy_context context{table(), direct_input(), &*library_, scratch_, *memory_};
    output_.emplace(*survey_, in_, out_, options_, classes_, context);
  }

  const file& direct_input() const {
    return is_root_ && survey_->input.files[0].image ? survey_->input.files[0].image->source
                                                     : own_input_;
  }

  /// Each rank gets the plan, and opens the very files that rank 0 has.
  void share_plan() {
    if (port_.size() == 1) return;
    const bool all_read = options_.catalog == catalog_reader::every_rank;
    const std::uint64_t plan_hash = all_read ? stable_hash(to_bytes(table())) : 0;
    briefing brief;
    if (is_root_)
      brief = {direct_input() ? direct_input().identity() : file_identity(),
               output_->pending->content().identity(), output_->pending->path(), plan_hash};
    port_.broadcast(brief);
    if (!all_read) port_.broadcast(is_root_ ? survey_->input.table : received_);
    together([&] {
      if (is_root_) return;
      if (pending_file::temporary_path(out_) != brief.output_path)
        fail(
            "the ranks were given different outputs; for separate repacks under one launcher, give "
            "wharf-repack --no-mpi");
      if (brief.input != file_identity()) own_input_ = file(in_, O_RDONLY);
      own_output_ = file(open(brief.output_path.c_str(), O_WRONLY | O_CLOEXEC), out_);
      if ((own_input_ && own_input_.identity() != brief.input) ||
          own_output_.identity() != brief.output)
        fail("{} or {} is another file here than on rank 0", in_, out_);
      if (plan_hash != brief.plan_hash)
        fail("the plan differs from rank 0's: the ranks need the same options and plugins");
      listed_.emplace(brief.output_path, brief.output);
    });
  }

  void copy(const unit_dealer& deal) {
    std::optional<schedule> work;
    unit_source next_unit;
    together([&] { work.emplace(table(), limits_, options_.split_elements); });
    together([&] { next_unit = deal(work->units); });
    progress_.total = work->total_bytes;
    for (const dataset& d : table().datasets)
      progress_.total += value_writer::work_in(d, table().source(d));

    copy_context context{table(), direct_input(), library_ ? &*library_ : nullptr, scratch_,
                         *memory_};
    failure outcome;
    rank_report mine;
    std::string warning;
    {
      task_runner runner(port_, pool_, context,
                         is_root_ ? output_->pending->content() : own_output_,
                         limits_.data_memory());
      dispatcher starter(pool_, runner, context, *work, devices_);
      feeder tasks(*work, context, runner, starter, std::move(next_unit), is_root_,
                   pending_file::temporary_path(out_).parent_path());
      run_copy(port_, mail_, runner, tasks,
               is_root_ ? std::function([&] { return serve(); }) : nullptr);
      outcome = runner.first_failure();
      mine = runner.report();
      warning = starter.report(mine);
      mine.units = tasks.units;
      mine.bytes_spilled = tasks.bytes_spilled;
    }
    mine.threads = static_cast<unsigned>(pool_.device_count(device_kind::host));
    mine.chunks_decoded = context.chunks_decoded;
    agree(outcome);
    together([&] {
      if (is_root_ && mail_.bytes_done != work->total_bytes)
        fail("the partitioner did not hand out every unit exactly once");
      if (own_output_) own_output_.sync();
    });
    report_.ranks = port_.all_reduce(
        std::vector{mine}, [](std::vector<rank_report> all, const std::vector<rank_report>& one) {
          all.push_back(one[0]);
          return all;
        });
    warning = port_.all_reduce(
        warning, [](const std::string& a, const std::string& b) { return a.empty() ? b : a; });
    if (is_root_ && !warning.empty()) survey_->warnings.add(warning);
  }

  bool serve() {
    progress_.done = std::min(progress_.total, mail_.bytes_done + output_->writer->bytes_done());
    tick();
    const hdf5::library_lock lock;
    return output_->writer->step(port_, mail_);
  }

  void finish() {
    const hdf5::library_lock lock;
    if (options_.dry_run) return output_->predict(report_);
    if (options_.verify || options_.in_place) memory_.reset();
    progress_.done = progress_.total;
    output_->finish(report_, [&] { tick(); });
  }

  basic_port& port_;
  basic_pool& pool_;
  std::string in_;
  std::string out_;
  const repack_options& options_;
  device_options devices_;
  bool is_root_;
  exchange mail_;
  basic_port::binding bound_;
  work_limits limits_;
  repack_progress progress_;
  repack_report report_;

  hdf5::class_registry classes_;
  std::optional<survey> survey_;
  scratch_file scratch_;
  std::optional<buffer_pool> memory_;

  // On rank 0.

  std::optional<library_source> library_;
  std::optional<destination> output_;

  // On the others.
  dataset_table received_;
  file own_input_;
  file own_output_;
  std::optional<unfinished_file> listed_;
};

}  // namespace wharf::detail
