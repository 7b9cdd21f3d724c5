#pragma once

#include <optional>
#include <string>
#include <vector>

#include <fmt/ranges.h>

#include "repack/libhdf5.hpp"

namespace bench {

/// What a repack is asked to change. Whatever is left unset must stay as the input has it.
struct request {
  std::optional<std::vector<std::string>> filters = std::nullopt;  ///< As `-f` spells them.
  std::optional<h5::shape> chunk = std::nullopt;
  std::vector<std::string> switches{};  ///< More options, for both tools.

  std::vector<std::string> flags() const {
    std::vector<std::string> words = switches;
    if (filters) {
      if (filters->empty()) words.insert(words.end(), {"-f", "NONE"});
      for (const auto& filter : *filters) words.insert(words.end(), {"-f", filter});
    }
    if (chunk) words.insert(words.end(), {"-l", fmt::format("CHUNK={}", fmt::join(*chunk, "x"))});
    return words;
  }
};

}  // namespace bench
