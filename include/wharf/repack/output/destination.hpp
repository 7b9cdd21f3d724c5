#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <wharf/core/pending_file.hpp>
#include <wharf/core/stopwatch.hpp>
#include <wharf/repack/output/output_writer.hpp>
#include <wharf/repack/output/summary.hpp>
#include <wharf/repack/plan/forecast.hpp>
#include <wharf/repack/verify/verifier.hpp>

namespace wharf::detail {

/// The output on rank 0, from its temporary file to its final name. A dry run has only its
/// forecast. Use it under the library lock.
class destination {
 public:
  destination(input_survey& plan, const std::string& in, const std::string& out,
              const repack_options& options, hdf5::class_registry& classes, copy_context& context)
      : plan_(plan), options_(options), classes_(classes), settings_(plan.input, options.format) {
    protect_input(in, out);
    if (!options.dry_run) pending.emplace(out);
    if (options.dry_run || options.format.cloud)  // A page size needs only a rough idea.
      forecast_.emplace(plan.input, context, settings_.low, options.dry_run ? 1 : 1.0 / 16);
    const std::uint64_t index_room = options.format.cloud ? plan_pages() : 0;
    if (pending)
      writer.emplace(plan.input, pending->content(), settings_, options, index_room, classes,
                     plan.warnings);
  }

  void predict(repack_report& report) {
    std::vector<std::uint64_t> stored;
    stored.reserve(forecast_->datasets.size());
    for (const size_estimate& each : forecast_->datasets) stored.push_back(each.bytes);
    report.output_bytes = forecast_->file_bytes(plan_.stamp.size());
    summarise(plan_, stored, options_, report);
  }

  /// Closes, verifies and renames the output. Every rank must have written and synced its part.
  /// `tick` may throw, to give the output up.
  void finish(repack_report& report, const std::function<void()>& tick) {
    stopwatch clock;
    writer->close();
    settings_.write_user_block(plan_.stamp.first_member(), pending->content());
    report.output_bytes = pending->content().size();
    report.seconds.copy += clock.lap();
    if (options_.verify || options_.in_place) {
      verifier(plan_.input, pending->path(), writer->map.addresses, options_, classes_,
               plan_.warnings, tick)
          .run();
      report.seconds.verify = clock.lap();
    }
    summarise(plan_, writer->map.stored_bytes, options_, report);
    tick();
    plan_.stamp.require_unchanged();
    pending->commit();
    report.seconds.sync = clock.lap();
  }

 private:
  void protect_input(const std::string& in, const std::string& out) const {
    if (plan_.stamp.includes(pending_file::temporary_path(out)))
      fail("the input has the name of the output's temporary file");
    if (in != out && !plan_.stamp.includes(out)) {
      protect_companions(plan_.input, out, classes_);
    } else if (!options_.dry_run) {
      if (!options_.in_place)
        fail("the output {} is the input; --in-place replaces a file safely", out);
      if (plan_.stamp.first_member() != in)
        fail("{} is several files, and cannot be replaced in place", in);
    }
  }

  /// Sets the page size, and returns the room to keep for chunk indexes.
  std::uint64_t plan_pages() {
    std::uint64_t largest = 8 * mib;
    // libhdf5 wants a user block to be a whole number of pages.
    if (settings_.user_block_size > 0)
      largest = std::min<std::uint64_t>(largest, settings_.user_block_size);
    const std::uint64_t page =
        options_.format.page_size.value_or(forecast_->best_page(plan_.stamp.size(), largest));
    settings_.set_page_size(page);
    return forecast_->index_room(page);
  }

  input_survey& plan_;
  const repack_options& options_;
  hdf5::class_registry& classes_;
  file_settings settings_;
  std::optional<size_forecast> forecast_;

 public:
  std::optional<pending_file> pending;
  std::optional<output_writer> writer;
};

}  // namespace wharf::detail
