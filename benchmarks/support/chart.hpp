#pragma once

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>

#include <wharf/core/error.hpp>

#include "support/results.hpp"

namespace bench {

/// Writes an SVG with a bar for each row's ratio and a mark at its target. It has no background,
/// and only mid-tones, which show on both light and dark pages.
inline void write_chart(const std::filesystem::path& file, std::string_view title,
                        std::vector<row> rows) {
  constexpr double left = 150;
  constexpr double span = 440;
  constexpr int pitch = 24;
  std::erase_if(rows, [](const row& one) { return !one.has_baseline(); });
  double largest = 1;
  for (const row& one : rows)
    largest = std::max({largest, one.mean().ratio(), one.target.mean.value_or(0)});

  std::string body = fmt::format(
      R"(<text x="8" y="18" font-weight="bold">{} (bar: measured, mark: target)</text>)", title);
  int y = 32;
  for (const row& one : rows) {
    const double ratio = one.mean().ratio();
    const double bar = span * ratio / largest;
    const double mark = span * one.target.mean.value_or(0) / largest;
    body += fmt::format(R"svg(
<g transform="translate({} {})"><text x="-8" y="13" text-anchor="end">{}</text>
<rect width="{:.1f}" height="16" fill="#3987e5"/>)svg",
                        left, y, one.id, bar);
    std::string label = fmt::format("{:.3g}×", ratio);
    if (one.target.mean) {
      body += fmt::format(R"(<rect x="{:.1f}" y="-2" width="3" height="20" fill="#e8820c"/>)",
                          mark - 1.5);
      label += fmt::format(" (target {:g})", *one.target.mean);
    }
    body += fmt::format(R"(<text x="{:.1f}" y="13">{}</text></g>)", std::max(bar, mark) + 8, label);
    y += pitch;
  }

  std::ofstream out{file};
  out << fmt::format(R"(<svg xmlns="http://www.w3.org/2000/svg" width="740" height="{0}"
viewBox="0 0 740 {0}" font-family="sans-serif" font-size="13" fill="#767d86">
{1}
</svg>
)",
                     y, body);
  if (!out.flush()) wharf::fail_errno("cannot write {}", file.string());
}

}  // namespace bench
