#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include <wharf/repack/input/walker.hpp>
#include <wharf/repack/output/file_settings.hpp>
#include <wharf/repack/plan/planner.hpp>

namespace wharf::detail {

inline constexpr std::size_t least_memory = 4 * mib;

/// Throws for options that no input could satisfy.
inline void check_options(const repack_options& options, hdf5::class_registry& classes) {
  if (options.memory < least_memory)
    fail("the memory budget must be at least {} MiB", least_memory / mib);
  check_format(options.format);
  const auto check_request = [&](const std::vector<filter>& filters, const layout& wanted) {
    check_layout(wanted);
    for (const filter_spec& spec : specs_of(filters)) {
      unsigned abilities = 0;
      if (spec.id == H5Z_FILTER_SHUFFLE || has_codec(spec)) continue;
      if (!load_filter(classes, spec.id))
        fail("filter {} is not installed; put its plugin on HDF5_PLUGIN_PATH", spec.id);
      if (H5Zget_filter_info(spec.id, &abilities) < 0 ||
          (abilities & H5Z_FILTER_CONFIG_ENCODE_ENABLED) == 0)
        fail("filter {} is installed without its encoder", spec.id);
    }
  };
  check_request(options.filters, options.layout);
  for (const object_request& each : options.objects) check_request(each.filters, each.layout);

  if (!is_native(options.source.connector) || !is_native(options.destination.connector))
    fail("only the native VOL connector can be used: {}",
         H5_VERSION_GE(1, 12, 0) ? "the workers need the bytes of a file"
                                 : "libhdf5 " H5_PACKAGE_VERSION " has no others");
  const plugin_choice& driver = options.destination.driver;
  const std::string name =
      driver.name.empty() && !driver.value ? "sec2" : source_driver("", driver);
  if (name != "sec2" && name != "core" && name != "stdio" && name != "log" && name != "direct")
    fail(
        "the output is always one plain file, which the file driver {} does not write; h5repart "
        "can split it",
        name.empty() ? std::to_string(*driver.value) : name);
}

/// The input, read and planned. Use it under the library lock.
struct input_survey {
  input_survey(const std::string& in, const std::string& out, const repack_options& options,
               hdf5::class_registry& classes, const std::function<void()>& tick)
      : stamp(in, options.source.driver), input(options.native_types) {
    read_catalog(input, open_source(in, options), options, classes, tick);
    for (const type_entry& type : input.types) classes.load_conversions(type.layout);
    std::error_code missing;
    const bool moves = !std::filesystem::equivalent(folder_of(in), folder_of(out), missing);
    scratch_file scratch(classes);
    planner plans(input, options, moves, classes, scratch, warnings);
    for (dataset& d : input.table.datasets) {
      tick();
      input.about(d.object, [&] { plans.plan(d); });
    }
    note_oddities();
  }

  source_stamp stamp;
  catalog input;
  warning_list warnings;

 private:
  void note_oddities() {
    for (const entry& link : input.entries) {
      if (link.parent != no_index) continue;
      const object& about = input.objects[link.object];
      if (about.file == 0 && about.kind != H5O_TYPE_NAMED_DATATYPE &&
          (about.kind == H5O_TYPE_GROUP ||
           input.table.datasets[about.detail].space.kind != H5S_NULL))
        warnings.add("no link leads to it, but a reference does, so it is kept",
                     [&] { return input.path_of(link.object); });
    }
    for (index place = 0; place < input.objects.size(); ++place)
      if (std::ranges::any_of(input.objects[place].attributes, [&](const attribute& each) {
            return input.types[each.type].kept_foreign;
          }))
        warnings.add("no native type holds all the values of an attribute, so it keeps its type",
                     [&] { return input.path_of(place); });
  }
};

/// Fills in the sizes of a report. `stored` has each dataset's bytes in the output.
inline void summarise(input_survey& plan, const std::vector<std::uint64_t>& stored,
                      const repack_options& options, repack_report& report) {
  const catalog& input = plan.input;
  report.input_bytes = plan.stamp.size();
  report.objects = input.objects.size();
  std::int64_t data_growth = 0;
  std::pair<std::int64_t, index> most_growth{0, 0};
  for (index place = 0; place < stored.size(); ++place) {
    const dataset& d = input.table.datasets[place];
    const storage& target = input.table.target(d);
    const auto growth = static_cast<std::int64_t>(stored[place] - d.stored_bytes);
    data_growth += growth;
    most_growth = std::max(most_growth, std::pair(growth, place));
    if (options.list_datasets)
      report.datasets.push_back({input.path_of(d.object), d.route, describe_layout(target),
                                 describe(target.filters), d.space.elements() * target.element_size,
                                 d.stored_bytes, stored[place]});
  }

  if (const auto growth = static_cast<std::int64_t>(report.output_bytes - report.input_bytes);
      growth > 0 && !options.dry_run) {
    std::string cause = "it has more metadata, chunk indexes or padding";
    if (input.files.size() > 1) {
      cause = "linked files were merged into it";
    } else if (data_growth > growth / 2) {
      const dataset& d = input.table.datasets[most_growth.second];
      const storage& source = input.table.source(d);
      const storage& target = input.table.target(d);
      cause =
          fmt::format("its datasets take more room, most of all {}, which went from {} {} to {} {}",
                      input.path_of(d.object), describe_layout(source), describe(source.filters),
                      describe_layout(target), describe(target.filters));
    }
    plan.warnings.add(
        fmt::format("the output is {} bytes larger than the input: {}", growth, cause));
  }
  report.warnings = plan.warnings.lines();
}

}  // namespace wharf::detail
