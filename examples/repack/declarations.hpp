#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <CLI/CLI.hpp>

#include <wharf/core/error.hpp>
#include <wharf/core/text.hpp>

namespace command {

template <class Number>
Number whole_number(const std::string& option, std::string_view text) {
  const auto value = wharf::detail::number_in<Number>(text);
  if (!value) wharf::fail("{} takes a whole number, not '{}'", option, text);
  return *value;
}

template <class Number>
Number byte_count(const std::string& option, const std::string& text) try {
  std::string digits = text;
  if (!text.starts_with('-')) CLI::AsSizeValue(false)(digits);
  return whole_number<Number>(option, digits);
} catch (const std::runtime_error&) {
  wharf::fail("{} takes a size, such as 4096, 512M or 2GiB, not '{}'", option, text);
}

/// Declares options, each with the function that takes its text.
class declarations {
 public:
  explicit declarations(CLI::App& app) : app_(app) {}

  void section(const std::string& title) { app_.option_defaults()->group(title); }

  void flag(const std::string& names, bool& target, const std::string& help) {
    app_.add_flag_callback(names, [&target] { target = true; }, help);
  }

  /// For one that `main` has acted on already.
  void early_flag(const std::string& names, const std::string& help) { app_.add_flag(names, help); }

  /// `take` is called for each occurrence, in command-line order.
  void text(const std::string& names, const std::string& value,
            const std::function<void(const std::string&)>& take, const std::string& help) {
    app_.add_option(
            names,
            [take](const CLI::results_t& given) {
              take(given.back());
              return true;
            },
            help)
        ->type_name(value)
        ->trigger_on_parse();
  }

  template <class Number, class Target>
  void number(const std::string& names, const std::string& value, Target& target,
              const std::string& help) {
    text(
        names, value,
        [names, &target](const std::string& given) { target = whole_number<Number>(names, given); },
        help);
  }

  template <class Target>
  void size(const std::string& names, Target& target, const std::string& help) {
    text(
        names, "BYTES",
        [names, &target](const std::string& given) {
          target = byte_count<std::uint64_t>(names, given);
        },
        help);
  }

  template <class Value, class Target>
  void choice(const std::string& names, Target& target,
              const std::vector<std::pair<std::string, Value>>& choices, const std::string& help) {
    std::string list;
    for (const auto& each : choices) list += (list.empty() ? "" : "|") + each.first;
    text(
        names, list,
        [=, &target](const std::string& given) {
          const auto found =
              std::ranges::find(choices, given, &std::pair<std::string, Value>::first);
          if (found == choices.end()) wharf::fail("{} takes {}, not '{}'", names, list, given);
          target = found->second;
        },
        help);
  }

 private:
  CLI::App& app_;
};

}  // namespace command
