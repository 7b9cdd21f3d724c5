#pragma once

#include <wharf/parcel/basic_port.hpp>

namespace command {

/// Whether a launcher has started this process as one of several.
bool has_peers();

/// Collective. Returns the exit status. Every rank meets the same errors, and rank 0 reports them.
int run(wharf::basic_port& port, int argc, const char* const* argv);

/// The same, and then waits for all: a rank that exits with an error has the others killed.
int run_launched(wharf::basic_port& port, int argc, const char* const* argv);

}  // namespace command
