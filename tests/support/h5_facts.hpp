#pragma once

// Reads files through plain libhdf5, with none of the pipeline's code, to judge its output.

#include <map>
#include <string>
#include <vector>

#include "support/h5_build.hpp"

namespace test {

/// All that a file means: links, sharing, order, comments, types, shapes, fill values, attributes,
/// values and the targets of references. Keys are "path: what".
using facts = std::map<std::string, std::string>;

facts facts_of(const std::string& file);

/// The first fact that differs, or "". Facts whose key ends in `ignored` do not count.
std::string difference(const facts& a, const facts& b, const std::string& ignored = "\n");
std::string difference(const std::string& a = "in.h5", const std::string& b = "out.h5");

struct stored_as {
  H5D_layout_t layout = H5D_LAYOUT_ERROR;
  coords chunk;
  std::vector<int> filters;
  std::vector<std::vector<unsigned>> parameters;
  hsize_t chunks = 0;
  hsize_t bytes = 0;
  int external_files = 0;
  H5D_alloc_time_t allocation = H5D_ALLOC_TIME_ERROR;
};

stored_as storage_of(const std::string& path, const std::string& file = "out.h5");

std::vector<double> numbers_of(const std::string& path, const std::string& file = "out.h5");

}  // namespace test
