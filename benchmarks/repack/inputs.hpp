#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "repack/libhdf5.hpp"

namespace bench {

/// Writes the input called `kind`. At scale 1 an array holds about 64 MiB, in the dataset `x`.
/// The seed sets shapes and noise levels as well as values.
void write_input(const std::filesystem::path& file, const std::string& kind, std::uint64_t seed,
                 double scale);

/// The length of the first axis of the input `frames`.
hsize_t frame_count(double scale);

}  // namespace bench
