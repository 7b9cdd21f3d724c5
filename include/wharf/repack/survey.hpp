#pragma once

#include <algorithm>
#include <filesystem>
#include <functional>
#include <string>

#include <wharf/repack/input/walker.hpp>
#include <wharf/repack/plan/planner.hpp>

namespace wharf::detail {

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

}  // namespace wharf::detail
