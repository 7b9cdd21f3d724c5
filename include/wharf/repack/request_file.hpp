#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <wharf/core/error.hpp>
#include <wharf/repack/syntax.hpp>

namespace wharf {

namespace detail {

struct request_word {
  std::string text;
  std::string gap;  ///< The blanks before it.
  std::size_t line = 0;
  bool quoted = false;
};

inline std::vector<request_word> request_words(std::string_view text) {
  std::vector<request_word> words;
  request_word next{.text = "", .gap = "", .line = 1};
  while (!text.empty()) {
    const char first = text[0];
    std::size_t length = 1;
    if (first == '\n' || first == '\r') {
      length = text.starts_with("\r\n") ? 2 : 1;
      next.gap.clear();
      ++next.line;
    } else if (first == ' ' || first == '\t') {
      next.gap += first;
    } else if (first == '#') {
      length = text.find_first_of("\r\n");
    } else if (text.starts_with("--filter=") || text.starts_with("--layout=")) {
      length = text.find('=') + 1;
      words.push_back({std::string(text.substr(0, length - 1)), "", next.line});
    } else {
      const std::size_t close =
          first == '"' || first == '\'' ? text.find_first_of(std::string{first, '\r', '\n'}, 1) : 0;
      if (close == std::string_view::npos || text[close] != first)
        fail("line {}: a quote is not closed", next.line);
      length = text.find_first_of(" \t\r\n", close);
      next.quoted = close > 0;
      next.text = text.substr(0, length);
      if (next.quoted) next.text.erase(close, 1).erase(0, 1);
      if (next.text != "\\") words.push_back(next);  // A shell's line continuation.
      next.gap.clear();
    }
    text.remove_prefix(std::min(length, text.size()));
  }
  return words;
}

}  // namespace detail

/// Adds the requests in the text of an `-e` file: `-f` and `-l` options, any number on a line. A
/// value runs to the next option or the end of its line, and may be quoted. `#` starts a comment.
inline void add_requests(repack_options& options, std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  if (text.contains('\0')) fail("it is not plain text; save it as UTF-8");
  const std::vector<detail::request_word> words = detail::request_words(text);
  const auto is_option = [](const detail::request_word& word) {
    return !word.quoted && (word.text == "-f" || word.text == "-l" || word.text == "--filter" ||
                            word.text == "--layout");
  };
  for (std::size_t i = 0; i < words.size();) {
    const detail::request_word& head = words[i++];
    try {
      if (!is_option(head)) fail("expected -f or -l, not '{}'", head.text);
      std::string value;
      for (; i < words.size() && !is_option(words[i]) &&
             (value.empty() || words[i].line == words[i - 1].line);
           ++i)
        value += (value.empty() ? "" : words[i].gap) + words[i].text;
      if (value.empty()) fail("{} has no value", head.text);
      (head.text.contains('f') ? add_filter : add_layout)(options, value);
    } catch (const error& cause) {
      fail("line {}: {}", head.line, cause.what());
    }
  }
}

}  // namespace wharf
