#pragma once

#include <filesystem>
#include <string>

#include "repack/request.hpp"

namespace bench {

/// Throws unless `output` has the links, attributes, types, shapes and values of `input`, stored
/// with the filters and chunk shape asked for.
void verify_file(const std::filesystem::path& input, const std::filesystem::path& output,
                 const request& asked);

/// The same for one dataset without its attributes, for tools that add objects of their own.
void verify_dataset(const std::filesystem::path& input, const std::filesystem::path& output,
                    const std::string& name, const request& asked);

}  // namespace bench
