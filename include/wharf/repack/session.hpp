#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <utility>

#include <wharf/core/pending_file.hpp>
#include <wharf/repack/copy/copy_loop.hpp>
#include <wharf/repack/output/destination.hpp>
#include <wharf/repack/plan/check_options.hpp>
#include <wharf/repack/sharing.hpp>
#include <wharf/repack/tracer.hpp>

namespace wharf::detail {

/// One rank's part in one repack. Every rank goes through the same steps, and after each they
/// agree on whether to go on, so that an error on one is an error on all.
class session {
 public:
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
  ~session() {
    mail_.set_output(nullptr);
    hdf5::stack_printers -= options_.print_error_stack ? 1 : 0;
  }

  repack_report run(const unit_dealer& deal) {
    stopwatch clock;
    if (!options_.trace.empty() && !options_.dry_run) tracer_.emplace(port_, pool_);
    const std::int64_t start = tracer_ ? timeline::now() : 0;
    meet();
    together([&] { prepare(); });
    if (!options_.dry_run) share_plan();
    report_.seconds.plan = clock.lap();
    if (tracer_) tracer_->note("plan", start);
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
    bool spans_hosts = false;
    work_limits limits;

    friend void serialize(auto& archive, terms& self) {
      archive(self.host, self.spans_hosts, self.limits);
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
      mail_.set_output(nullptr);
      output_.reset();
    }
    port_.broadcast(first.message);
    if (first.cancelled) throw repack_cancelled();
    throw error(first.message);
  }

  void meet() {
    const work_limits mine{options_.memory,
                           static_cast<unsigned>(pool_.device_count(device_kind::host)),
                           static_cast<unsigned>(port_.size())};
    const terms all = port_.all_reduce(
        terms{port_.size() > 1 ? own_host() : "", false, mine}, [](terms sum, const terms& more) {
          sum.spans_hosts = sum.spans_hosts || more.host != sum.host;
          sum.limits.memory = std::min(sum.limits.memory, more.limits.memory);
          sum.limits.threads = std::max(sum.limits.threads, more.limits.threads);
          return sum;
        });
    limits_ = all.limits;
    spans_hosts_ = all.spans_hosts;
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
    if (tracer_) tracer_->open(options_.trace, out_);
    library_.emplace(survey_->input, options_.memory / 16);
    copy_context context{table(), direct_input(), &*library_, scratch_, *memory_};
    output_.emplace(*survey_, in_, out_, options_, classes_, context);
  }

  const file& direct_input() const {
    if (!is_root_) return files_.input;
    const auto& image = survey_->input.files.image(0);
    return image ? image->source : files_.input;
  }

  /// Each rank gets the plan, and opens those of rank 0's files that it may use.
  void share_plan() {
    if (port_.size() == 1) return;
    const bool all_read = options_.catalog == catalog_reader::every_rank;
    const std::uint64_t own_hash = all_read ? stable_hash(to_bytes(table())) : 0;
    std::pair<briefing, std::uint64_t> news{{}, own_hash};
    std::optional<challenge> proof;
    together([&] {
      if (is_root_) news.first = brief(proof);
    });
    port_.broadcast(news);
    if (!all_read) port_.broadcast(is_root_ ? survey_->input.table : received_);
    together([&] {
      if (is_root_) return;
      files_ = own_files(news.first, in_, out_, options_.io);
      if (own_hash != news.second)
        fail("the plan differs from rank 0's: the ranks need the same options and plugins");
      if (files_.output) listed_.emplace(news.first.temporary, files_.output.identity());
    });
    together([&] {
      if (proof) proof->withdraw();
      if (is_root_) mail_.set_output(&output_->pending->content());
    });
  }

  briefing brief(std::optional<challenge>& proof) const {
    const file& content = output_->pending->content();
    const bool others_write =
        spans_hosts_ && (options_.io == io_route::direct ||
                         (options_.io == io_route::automatic && is_coherent(content)));
    if (others_write) proof.emplace(content);
    return {own_host(),
            in_,
            out_,
            output_->pending->path(),
            direct_input() ? std::optional(file_mark::of(direct_input())) : std::nullopt,
            file_mark::of(content),
            others_write};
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
                         is_root_ ? output_->pending->content() : files_.output,
                         limits_.data_memory());
      dispatcher starter(pool_, runner, context, *work, devices_);
      importer imports(port_, mail_, runner, starter, limits_, is_root_ || files_.input);
      exporter exports(direct_input(), limits_.memory / 16);
      feeder tasks(*work, context, runner, imports, std::move(next_unit), is_root_,
                   scratch_folder());
      run_copy(port_, mail_, runner, tasks,
               is_root_ ? std::function([&] { return serve(exports); }) : nullptr);
      outcome = runner.first_failure();
      mine = runner.report();
      warning = starter.report(mine);
      mine.bytes_fetched = imports.bytes_fetched;
      mine.units = tasks.units;
      mine.bytes_spilled = tasks.bytes_spilled;
    }
    mine.threads = static_cast<unsigned>(pool_.device_count(device_kind::host));
    mine.chunks_decoded = context.chunks_decoded;
    agree(outcome);
    together([&] {
      if (is_root_ && mail_.bytes_done != work->total_bytes)
        fail("the partitioner did not hand out every unit exactly once");
      if (files_.output) files_.output.sync();
      if (tracer_) tracer_->send();
    });
    report_.ranks = port_.all_gather(mine);
    if (warning.empty() && files_.ignores_namesake)
      warning =
          fmt::format("rank {} has another file named {}; it used rank 0's", port_.rank(), in_);
    warning = first_nonempty(port_, warning);
    if (is_root_ && !warning.empty()) survey_->warnings.add(warning);
  }

  std::filesystem::path scratch_folder() const {
    if (is_root_ || files_.output) return pending_file::temporary_path(out_).parent_path();
    const char* const chosen = std::getenv("TMPDIR");
    return chosen ? chosen : "/var/tmp";  // /tmp is often in memory.
  }

  bool serve(exporter& exports) {
    const std::int64_t start = tracer_ ? timeline::now() : 0;
    bool worked = exports.step(port_, mail_);
    progress_.done = std::min(progress_.total, mail_.bytes_done + output_->writer->bytes_done());
    tick();
    const hdf5::library_lock lock;
    worked = output_->writer->step(port_, mail_) || worked;
    if (tracer_ && worked) tracer_->note("serve", start);
    return worked;
  }

  void finish() {
    const hdf5::library_lock lock;
    if (options_.dry_run) return output_->predict(report_);
    if (options_.verify || options_.in_place) memory_.reset();
    if (tracer_) tracer_->write();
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
  bool spans_hosts_ = false;
  std::optional<tracer> tracer_;
  repack_progress progress_;
  repack_report report_;

  hdf5::class_registry classes_;
  std::optional<input_survey> survey_;
  scratch_file scratch_;
  std::optional<buffer_pool> memory_;

  // On rank 0.

  std::optional<library_source> library_;
  std::optional<destination> output_;

  // On the others.
  dataset_table received_;
  own_files files_;
  std::optional<unfinished_file> listed_;
};

}  // namespace wharf::detail
