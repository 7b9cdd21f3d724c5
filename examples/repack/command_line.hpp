#pragma once

#include <cstdint>
#include <string>

#include <wharf/repack/options.hpp>

namespace command {

enum class dealer : std::uint8_t { size_balanced, round_robin, work_stealing };

struct arguments {
  std::string input;
  std::string output;
  wharf::repack_options options;
  dealer partitioner = dealer::work_stealing;
  bool verbose = false;
  bool json = false;
  std::string message;  ///< Help or the version: print it and do nothing else.
};

/// Throws for a command line that is malformed.
arguments parse(int argc, const char* const* argv, const std::string& version);

}  // namespace command
