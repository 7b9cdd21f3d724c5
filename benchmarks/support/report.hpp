#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "support/results.hpp"

namespace bench {

using cells = std::vector<std::string>;

/// Prints `id,ours,baseline,unit` for each row that has a baseline.
inline void print_csv(const std::vector<row>& rows) {
  for (const row& one : rows) {
    if (!one.has_baseline()) continue;
    const sample mean = one.mean();
    fmt::print("{},{:.6g},{:.6g},{}\n", one.id, mean.ours, *mean.baseline, one.unit);
  }
}

namespace detail {

inline cells table_line(const std::string& label, const sample& result, const std::string& unit,
                        std::optional<double> target, const std::string& median = "") {
  cells line{label, fmt::format("{:.1f}", result.ours), "", unit, "", median, ""};
  if (result.baseline) {
    line[2] = fmt::format("{:.1f}", *result.baseline);
    line[4] = fmt::format("{:.2f}", result.ratio());
    if (target > 0)
      line[6] = fmt::format("{}{:g}", result.ratio() < *target ? "below " : "", *target);
  }
  line.insert(line.end(), result.details.begin(), result.details.end());
  return line;
}

inline void print_aligned(const std::vector<cells>& lines) {
  std::vector<std::size_t> widths(lines.front().size());
  for (const cells& line : lines)
    for (std::size_t i = 0; i < line.size(); ++i)
      widths.at(i) = std::max(widths.at(i), line[i].size());
  for (const cells& line : lines) {
    std::string text = fmt::format("{:<{}}", line[0], widths[0]);
    for (std::size_t i = 1; i < line.size(); ++i)
      text += fmt::format("  {:>{}}", line[i], widths[i]);
    fmt::print("{}\n", text.erase(text.find_last_not_of(' ') + 1));
  }
}

}  // namespace detail

/// A row of several samples shows their geometric mean and median ratio, then each of them.
inline void print_table(const std::vector<row>& rows, const cells& detail_headings) {
  std::vector<cells> lines{{"id", "ours", "baseline", "unit", "ratio", "median", "target"}};
  lines[0].insert(lines[0].end(), detail_headings.begin(), detail_headings.end());
  for (const row& one : rows) {
    if (one.samples.size() == 1 && one.target.mean) {
      lines.push_back(detail::table_line(one.id, one.samples[0], one.unit, one.target.mean));
      continue;
    }
    lines.push_back(one.has_baseline()
                        ? detail::table_line(one.id, one.mean(), one.unit, one.target.mean,
                                             fmt::format("{:.2f}", one.median_ratio()))
                        : cells{one.id});
    for (const sample& part : one.samples)
      lines.push_back(detail::table_line("  " + part.name, part, one.unit, one.target.each));
  }
  detail::print_aligned(lines);
}

}  // namespace bench
