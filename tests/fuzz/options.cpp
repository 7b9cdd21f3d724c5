// Feeds the parsers of requests, of request files and of the command line. Whatever is accepted
// must mean the same when it is written out and read again, by each of the three.

#include <algorithm>
#include <array>
#include <sstream>
#include <string>
#include <variant>
#include <vector>

#include <wharf/repack/request_file.hpp>

#include "fuzz/input.hpp"
#include "repack/command_line.hpp"

namespace fuzz {
namespace {

using words = std::vector<std::string>;

struct speller {
  std::string operator()(wharf::no_filter) const { return "NONE"; }
  std::string operator()(wharf::shuffle) const { return "SHUF"; }
  std::string operator()(wharf::fletcher32) const { return "FLET"; }
  std::string operator()(wharf::lz4) const { return "LZ4"; }
  std::string operator()(wharf::nbit) const { return "NBIT"; }
  std::string operator()(wharf::gzip f) const { return fmt::format("GZIP={}", f.level); }
  std::string operator()(wharf::zstd f) const { return fmt::format("ZSTD={}", f.level); }
  std::string operator()(wharf::szip f) const {
    return fmt::format("SZIP={},{}", f.pixels_per_block,
                       f.coding == wharf::szip::method::entropy ? "EC" : "NN");
  }
  std::string operator()(wharf::scale_offset f) const {
    return fmt::format("SOFF={},{}", f.factor,
                       f.kind == wharf::scale_offset::method::integer ? "IN" : "DS");
  }
  std::string operator()(const wharf::plugin_filter& f) const {
    std::string text = fmt::format("UD={},{:d},{}", f.id, f.optional, f.parameters.size());
    for (const unsigned value : f.parameters) text += fmt::format(",{}", value);
    return text;
  }
  std::string operator()(wharf::keep_layout) const { return ""; }
  std::string operator()(wharf::contiguous) const { return "CONTI"; }
  std::string operator()(wharf::compact) const { return "COMPA"; }
  std::string operator()(const wharf::chunked& chunks) const {
    std::string text;
    for (const std::uint64_t length : chunks.shape)
      text += fmt::format("{}{}", text.empty() ? "CHUNK=" : "x", length);
    return text;
  }
};

/// The `-f` and `-l` options that ask for the same, each followed by its value.
words spelt(const wharf::repack_options& options) {
  words out;
  const auto add = [&](const wharf::object_request& request) {
    std::string names;
    for (const std::string& name : request.names) {
      require(!name.empty());
      for (const char letter : name) names += letter == ',' ? "\\," : std::string{letter};
      names += ',';
    }
    if (!names.empty()) names.back() = ':';
    for (const wharf::filter& filter : request.filters)
      out.insert(out.end(), {"-f", names + std::visit(speller{}, filter)});
    if (const std::string layout = std::visit(speller{}, request.layout); !layout.empty())
      out.insert(out.end(), {"-l", names + layout});
  };
  add({{}, options.filters, options.layout});
  std::ranges::for_each(options.objects, add);
  return out;
}

void require_same_when_read_again(const wharf::repack_options& options) {
  const words expected = spelt(options);
  wharf::repack_options direct;
  std::string file;
  bool quotable = true;
  for (std::size_t i = 0; i < expected.size(); i += 2) {
    (expected[i] == "-f" ? wharf::add_filter : wharf::add_layout)(direct, expected[i + 1]);
    file += fmt::format("{} '{}'\n", expected[i], expected[i + 1]);
    quotable &= expected[i + 1].find_first_of({"'\r\n\0", 4}) == std::string::npos;
  }
  require(spelt(direct) == expected);
  if (!quotable) return;
  wharf::repack_options from_file;
  wharf::add_requests(from_file, file);
  require(spelt(from_file) == expected);
}

command::arguments parse_command(const words& line) {
  std::vector<const char*> argv{"wharf-repack"};
  for (const std::string& word : line) argv.push_back(word.c_str());
  return command::parse(static_cast<int>(argv.size()), argv.data(), "1");
}

/// The options and keywords in the help.
words vocabulary() {
  std::string help = parse_command({"-h"}).message;
  std::ranges::replace_if(help, [](char c) { return c == ',' || c == '|' || c == '='; }, ' ');
  words found;
  std::istringstream stream(help);
  for (std::string word; stream >> word;)
    if (word[0] == '-' || std::ranges::none_of(word, [](char c) { return c < '0' || c > 'Z'; }))
      found.push_back(word);
  return found;
}

/// Bytes from 0xf8 stand, with the next, for a word of the vocabulary.
std::string text_of(input given) {
  static const words known = vocabulary();
  std::string text;
  while (!given.rest.empty()) {
    const std::uint64_t code = given.number();
    text +=
        code >= 0xf8 ? known[given.number() % known.size()] : std::string{static_cast<char>(code)};
  }
  return text;
}

/// Words end at a NUL. None has a slash, so `-e` stays inside the current folder.
wharf::repack_options parse_line(std::string text) {
  std::erase(text, '/');
  words line{"in", "out"};
  std::istringstream stream(text);
  for (std::string word; std::getline(stream, word, '\0');) line.push_back(word);
  const command::arguments args = parse_command(line);
  require(!args.message.empty() || (!args.input.empty() && !args.output.empty()));
  return args.options;
}

}  // namespace

void run(input given) {
  const std::uint64_t parser = given.number() % 4;
  const std::string text = text_of(given);
  const auto options = unless_refused([&] {
    if (parser == 0) return parse_line(text);
    wharf::repack_options parsed;
    constexpr std::array parsers{wharf::add_filter, wharf::add_layout, wharf::add_requests};
    parsers[parser - 1](parsed, text);
    return parsed;
  });
  if (options) require_same_when_read_again(*options);
}

}  // namespace fuzz
