#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>

#include <wharf/core/file.hpp>

namespace wharf {

/// What ran when and where. It holds plain values, so that ranks can send theirs to one another.
struct timeline {
  struct lane {
    std::uint32_t process = 0;
    std::uint32_t id = 0;
    std::string name;
  };
  struct event {
    std::uint32_t process = 0;
    std::uint32_t lane = 0;
    std::string name;
    std::int64_t start = 0;  ///< On the clock of `timeline::now`.
    std::int64_t end = 0;
  };

  std::vector<lane> lanes;
  std::vector<event> events;

  /// Nanoseconds since 1970. It never steps, and agrees between hosts as well as their clocks do.
  static std::int64_t now() {
    using std::chrono::steady_clock, std::chrono::system_clock;
    static const auto origin =
        system_clock::now().time_since_epoch() - steady_clock::now().time_since_epoch();
    return std::chrono::nanoseconds(origin + steady_clock::now().time_since_epoch()).count();
  }

  void merge(const timeline& other) {
    lanes.insert(lanes.end(), other.lanes.begin(), other.lanes.end());
    events.insert(events.end(), other.events.begin(), other.events.end());
  }
};

namespace detail {

inline double seconds_between(std::int64_t start, std::int64_t end) {
  return static_cast<double>(end - start) * 1e-9;
}

/// The length of the well-formed UTF-8 character that starts `text`, or 0.
inline std::size_t character_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return 1;
  const std::size_t length = 2U + (lead >= 0xe0 ? 1U : 0U) + (lead >= 0xf0 ? 1U : 0U);
  if (lead < 0xc2 || lead > 0xf4 || text.size() < length) return 0;
  unsigned code = lead & (0x7fU >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) return 0;
    code = code << 6 | (static_cast<unsigned char>(next) & 0x3fU);
  }
  const bool overlong = (length == 3 && code < 0x800) || (length == 4 && code < 0x10000);
  return overlong || (code >= 0xd800 && code < 0xe000) || code > 0x10ffff ? 0 : length;
}

/// Bytes that are not UTF-8 become U+FFFD.
inline std::string json_string(std::string_view text) {
  std::string quoted = "\"";
  while (!text.empty()) {
    const std::size_t length = character_length(text);
    if (length == 0)
      quoted += "\\ufffd";
    else if (length == 1 && (text[0] < ' ' || text[0] == '"' || text[0] == '\\'))
      quoted += fmt::format("\\u{:04x}", static_cast<int>(text[0]));
    else
      quoted += text.substr(0, length);
    text.remove_prefix(length > 0 ? length : 1);
  }
  return quoted + '"';
}

}  // namespace detail

/// The Chrome trace format, which Perfetto and chrome://tracing show. The first event is at 0.
inline std::string chrome_trace(const timeline& record) {
  std::int64_t origin = record.events.empty() ? 0 : record.events.front().start;
  for (const timeline::event& event : record.events) origin = std::min(origin, event.start);
  std::string entries;
  for (const timeline::lane& lane : record.lanes) {
    entries +=
        fmt::format(R"({{"ph":"M","name":"thread_name","pid":{},"tid":{},"args":{{"name":{}}}}},)"
                    "\n",
                    lane.process, lane.id, detail::json_string(lane.name));
  }
  for (const timeline::event& event : record.events) {
    entries += fmt::format(R"({{"ph":"X","name":{},"pid":{},"tid":{},"ts":{:.3f},"dur":{:.3f}}},)"
                           "\n",
                           detail::json_string(event.name), event.process, event.lane,
                           detail::seconds_between(origin, event.start) * 1e6,
                           detail::seconds_between(event.start, event.end) * 1e6);
  }
  if (!entries.empty()) entries.erase(entries.size() - 2, 1);
  return "{\"traceEvents\":[\n" + entries + "]}\n";
}

/// Replaces the file at `path`.
inline void write_chrome_trace(const timeline& record, const std::string& path) {
  const std::string text = chrome_trace(record);
  file(path, O_WRONLY | O_CREAT | O_TRUNC).write(0, std::as_bytes(std::span(text)));
}

}  // namespace wharf
