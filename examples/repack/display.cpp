#include "display.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

namespace command {
namespace {

std::string size_text(double bytes) {
  constexpr std::array units{"B", "kB", "MB", "GB", "TB", "PB"};
  std::size_t unit = 0;
  for (; bytes >= 999.5 && unit + 1 < units.size(); ++unit) bytes /= 1000;
  return fmt::format("{:.{}f} {}", bytes, unit == 0 || bytes >= 99.95 ? 0 : 1, units[unit]);
}

std::string size_text(std::uint64_t bytes) { return size_text(static_cast<double>(bytes)); }

std::string ratio_text(std::uint64_t before, std::uint64_t after) {
  return after == 0
             ? "-"
             : fmt::format("{:.2f}", static_cast<double>(before) / static_cast<double>(after));
}

std::string time_text(double seconds) {
  const auto whole = static_cast<long>(std::min(seconds + 0.5, 1e9));
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::string timing(const wharf::repack_report& report) {
  const wharf::phase_seconds& time = report.seconds;
  std::string text =
      fmt::format("Time: {:.3f} s = {:.3f} plan + {:.3f} copy + {:.3f} verify + {:.3f} sync\n",
                  time.total(), time.plan, time.copy, time.verify, time.sync);
  for (std::size_t rank = 0; const wharf::rank_report& each : report.ranks) {
    text += fmt::format("Rank {}: {} thread{}, {:.3f} s reading and coding, {:.3f} s writing {}",
                        rank++, each.threads, each.threads == 1 ? "" : "s", each.work_seconds,
                        each.write_seconds, size_text(each.bytes_written));
    if (each.bytes_funnelled > 0) text += " through rank 0";
    if (each.bytes_fetched > 0)
      text += fmt::format(", {} read through rank 0", size_text(each.bytes_fetched));
    if (each.device_bytes + each.device_bytes_refused > 0)
      text += fmt::format(", {} encoded on devices and {} left by them to the host",
                          size_text(each.device_bytes), size_text(each.device_bytes_refused));
    text += each.bytes_spilled > 0
                ? fmt::format(", {} through a scratch file\n", size_text(each.bytes_spilled))
                : "\n";
  }
  return text;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string safe;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    const auto before = static_cast<unsigned char>(i > 0 ? text[i - 1] : ' ');
    // U+0080 to U+009F are controls too, whether in UTF-8 or as bare bytes.
    const bool high_control =
        byte >= 0x80 && byte < 0xa0 &&
        (before == 0xc2 || safe.empty() || static_cast<unsigned char>(safe.back()) < 0x80);
    if (high_control && before == 0xc2) safe.pop_back();
    safe += byte < 0x20 || byte == 0x7f || high_control ? fmt::format("\\x{:02x}", byte)
                                                        : std::string(1, text[i]);
  }
  return safe;
}

void say(std::string_view text) {
  std::fputs(fmt::format("wharf-repack: {}\n", printable(text)).c_str(), stderr);
}

std::string_view name_of(wharf::route way) {
  constexpr std::array names{"no data", "libhdf5", "stored bytes", "codecs", "libhdf5 filters"};
  return names[static_cast<std::size_t>(way)];
}

std::string as_table(const wharf::repack_report& report, bool dry_run) {
  std::size_t layout_width = 6;
  std::size_t filter_width = 7;
  for (const wharf::dataset_report& each : report.datasets) {
    layout_width = std::max(layout_width, each.layout.size());
    filter_width = std::max(filter_width, each.filters.size());
  }
  std::string text;
  const auto add_row = [&](const std::array<std::string_view, 7>& cells) {
    text +=
        fmt::format("{:>8}  {:>9}  {:>7}  {:<15}  {:<{}}  {:<{}}  {}\n", cells[0], cells[1],
                    cells[2], cells[3], cells[4], layout_width, cells[5], filter_width, cells[6]);
  };
  add_row(
      {"Before", dry_run ? "Estimate" : "After", "Ratio", "Route", "Layout", "Filters", "Dataset"});
  for (const wharf::dataset_report& each : report.datasets)
    add_row({size_text(each.input_bytes), size_text(each.output_bytes),
             ratio_text(each.input_bytes, each.output_bytes), name_of(each.route), each.layout,
             each.filters, printable(each.path)});
  add_row({size_text(report.input_bytes), size_text(report.output_bytes),
           ratio_text(report.input_bytes, report.output_bytes), "", "", "",
           fmt::format("the whole file, of {} objects", report.objects)});
  return dry_run ? text : text + timing(report);
}

progress_bar::~progress_bar() {
  if (visible_) std::fputs("\r\033[K", stderr);
}

bool progress_bar::has_terminal() {
  const pid_t foreground = tcgetpgrp(STDERR_FILENO);
  return isatty(STDERR_FILENO) != 0 && (foreground <= 0 || foreground == getpgrp());
}

void progress_bar::update(const wharf::repack_progress& progress) {
  const clock::time_point now = clock::now();
  if (progress.total == 0) copy_start_ = now;
  if (now - last_drawn_ < std::chrono::milliseconds(100)) return;
  last_drawn_ = now;

  winsize window{};
  const std::size_t width =
      ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0 ? window.ws_col : 80;
  std::string line = progress.total == 0 ? "reading the structure" : "finishing";
  if (progress.done < progress.total) {
    const auto done = static_cast<double>(progress.done);
    const double share = done / static_cast<double>(progress.total);
    const double elapsed = std::chrono::duration<double>(now - copy_start_).count();
    const std::size_t length = std::clamp<std::size_t>(width, 50, 80) - 40;
    line = fmt::format(
        "{:3}% [{:<{}}]", static_cast<int>(100 * share),
        std::string(static_cast<std::size_t>(share * static_cast<double>(length)), '#'), length);
    if (share > 0)
      line += fmt::format(" {:>7}/s  {} left", size_text(done / elapsed),
                          time_text(elapsed * (1 - share) / share));
  }
  std::fputs(fmt::format("\r{}\033[K", line.substr(0, width - 1)).c_str(), stderr);
  visible_ = true;
}

}  // namespace command
