#pragma once

// h5repack's notation for filters and layouts.

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <wharf/core/error.hpp>
#include <wharf/core/text.hpp>
#include <wharf/repack/options.hpp>

namespace wharf {

namespace detail {

/// `NAME` or `NAME=value,value,...`, taken a value at a time.
class setting {
 public:
  setting(std::string_view text, char separator) : text_(trimmed(text)) {
    const std::size_t equals = text_.find('=');
    name = trimmed(text_.substr(0, equals));
    for (std::size_t start = equals; start != std::string_view::npos;) {
      const std::size_t end = text_.find(separator, ++start);
      values_.push_back(trimmed(text_.substr(start, end - start)));
      start = end;
    }
  }

  /// Whether this is the setting whose right form is `form`. Later errors cite that form.
  bool is(std::string_view form) {
    form_ = form;
    return name == form.substr(0, form.find_first_of("=["));
  }

  std::size_t left() const { return values_.size() - next_; }

  std::string_view word() {
    require(left() > 0);
    return values_[next_++];
  }

  template <class Number>
  Number number() {
    const auto value = number_in<Number>(word());
    require(value.has_value());
    return *value;
  }

  /// Whether the next value is `first`; it must be that or `second`.
  bool choice(std::string_view first, std::string_view second) {
    const std::string_view given = word();
    require(given == first || given == second);
    return given == first;
  }

  void require(bool condition) const {
    if (!condition) fail("'{}' is malformed; write it as {}", text_, form_);
  }

  std::string_view name;

 private:
  std::string_view text_;
  std::string_view form_;
  std::vector<std::string_view> values_;
  std::size_t next_ = 0;
};

inline filter take_filter(setting& text) {
  if (text.is("GZIP=level")) return gzip{text.number<int>()};
  if (text.is("ZSTD[=level]")) return text.left() > 0 ? zstd{text.number<int>()} : zstd{};
  if (text.is("LZ4")) return lz4{};
  if (text.is("SHUF")) return shuffle{};
  if (text.is("FLET")) return fletcher32{};
  if (text.is("NBIT")) return nbit{};
  if (text.is("NONE")) return no_filter{};
  if (text.is("SZIP=pixels,NN|EC"))
    return szip{text.number<unsigned>(),
                text.choice("NN", "EC") ? szip::method::nearest_neighbour : szip::method::entropy};
  if (text.is("SOFF=factor,IN|DS"))
    return scale_offset{text.number<int>(), text.choice("IN", "DS")
                                                ? scale_offset::method::integer
                                                : scale_offset::method::decimal};
  if (!text.is("UD=number,flag,count,value,... with a flag of 0 (mandatory) or 1 (optional), and "
               "count values"))
    fail(
        "'{}' is not a filter; they are GZIP, SHUF, FLET, SZIP, NBIT, SOFF, ZSTD, LZ4, UD and NONE",
        text.name);
  plugin_filter plugin{text.number<int>()};
  plugin.optional = text.choice("1", "0");
  const auto count = text.number<unsigned>();
  while (plugin.parameters.size() < count) plugin.parameters.push_back(text.number<unsigned>());
  if (count == 0 && text.left() == 1) text.number<unsigned>();  // h5repack's manual asks for one.
  return plugin;
}

inline layout take_layout(setting& text) {
  if (text.is("CONTI") || text.name == "CONTIGUOUS") return contiguous{};
  if (text.is("COMPA") || text.name == "COMPACT") return compact{};
  if (!text.is("CHUNK=AxBx..., with a length for each axis"))
    fail("'{}' is not a layout; they are CHUNK=AxB, CONTI and COMPA", text.name);
  if (setting ahead = text; ahead.word() == "NONE") {
    text = ahead;
    return contiguous{};
  }
  chunked chunks;
  while (text.left() > 0) chunks.shape.push_back(text.number<std::uint64_t>());
  return chunks;
}

/// Splits `names:setting` at the last colon, and the names at each comma that has no backslash.
inline std::pair<std::vector<std::string>, std::string_view> split_request(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos || colon == 0) return {{}, text.substr(colon + 1)};
  std::vector<std::string> names(1);
  for (std::size_t i = 0; i < colon; ++i) {
    if (text[i] == ',')
      names.emplace_back();
    else
      names.back() += text.substr(i).starts_with("\\,") ? text[++i] : text[i];
  }
  if (std::ranges::contains(names, "")) fail("'{}' has an empty object name", text);
  return {std::move(names), text.substr(colon + 1)};
}

}  // namespace detail

/// Adds what `-f text` asks for, as in `GZIP=6` or `/a,/b:SHUF`.
inline void add_filter(repack_options& options, std::string_view text) {
  auto [names, rest] = detail::split_request(text);
  detail::setting words(rest, ',');
  filter parsed = detail::take_filter(words);
  words.require(words.left() == 0);
  if (names.empty())
    options.filters.push_back(std::move(parsed));
  else
    options.objects.push_back({.names = std::move(names), .filters = {std::move(parsed)}});
}

/// Adds what `-l text` asks for, as in `CONTI` or `/a:CHUNK=100x20`.
inline void add_layout(repack_options& options, std::string_view text) {
  auto [names, rest] = detail::split_request(text);
  detail::setting words(rest, 'x');
  layout parsed = detail::take_layout(words);
  words.require(words.left() == 0);
  if (!names.empty())
    options.objects.push_back({.names = std::move(names), .layout = std::move(parsed)});
  else if (std::holds_alternative<keep_layout>(options.layout))
    options.layout = std::move(parsed);
  else
    fail("'{}' is a second layout for all datasets; name the datasets, as in -l /x:{}", rest, rest);
}

}  // namespace wharf
