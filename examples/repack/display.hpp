#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include <wharf/repack/options.hpp>
#include <wharf/repack/report.hpp>

namespace command {

/// Escapes what a terminal would act on, such as a control character in an object's name.
std::string printable(std::string_view text);

/// Prints one line on stderr, under the command's name.
void say(std::string_view text);

std::string_view name_of(wharf::route way);

std::string as_table(const wharf::repack_report& report, bool dry_run);
std::string as_json(const wharf::repack_report& report, bool dry_run);

/// A line on stderr with the share done, the rate and the time left. It is erased at the end.
class progress_bar {
 public:
  progress_bar() = default;
  progress_bar(const progress_bar&) = delete;
  progress_bar& operator=(const progress_bar&) = delete;
  ~progress_bar();

  /// Whether stderr is a terminal that this process has in the foreground.
  static bool has_terminal();

  void update(const wharf::repack_progress& progress);

 private:
  using clock = std::chrono::steady_clock;

  clock::time_point copy_start_ = clock::now();
  clock::time_point last_drawn_ = copy_start_;
  bool visible_ = false;
};

}  // namespace command
