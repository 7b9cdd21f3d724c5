#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include <fmt/format.h>

namespace wharf::detail {

/// Gathers warnings, with one line for all the objects that share a cause.
class warning_list {
 public:
  void add(const std::string& text) { find(text); }

  /// `name` is called only if the line has room for another name.
  template <class Name>
  void add(const std::string& text, const Name& name) {
    line& found = find(text);
    if (++found.objects <= names_shown) found.names += (found.names.empty() ? "" : ", ") + name();
  }

  std::vector<std::string> lines() const {
    std::vector<std::string> result;
    for (const line& each : lines_) {
      std::string subject = each.names;
      if (each.objects > names_shown)
        subject += fmt::format(" and {} more", each.objects - names_shown);
      result.push_back(subject.empty() ? each.text : subject + ": " + each.text);
    }
    return result;
  }

 private:
  static constexpr std::size_t names_shown = 8;

  struct line {
    std::string text;
    std::string names{};
    std::size_t objects = 0;
  };

  line& find(const std::string& text) {
    const auto [place, is_new] = places_.try_emplace(text, lines_.size());
    if (is_new) lines_.push_back({text});
    return lines_[place->second];
  }

  std::vector<line> lines_;
  std::map<std::string, std::size_t> places_;
};

}  // namespace wharf::detail
