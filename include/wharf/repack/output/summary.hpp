#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include <wharf/repack/survey.hpp>

namespace wharf::detail {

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
