#pragma once

#include <string>

#include <wharf/repack/options.hpp>

namespace command {

struct arguments {
  std::string input;
  std::string output;
  wharf::repack_options options;
  bool round_robin = false;
  bool no_mpi = false;  ///< Acted on before the rest is parsed.
  bool verbose = false;
  bool json = false;
  std::string message;  ///< Help or the version: print it and do nothing else.
};

/// Throws for a command line that is malformed.
arguments parse(int argc, const char* const* argv, const std::string& version);

}  // namespace command
