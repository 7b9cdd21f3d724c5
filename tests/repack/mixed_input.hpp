#pragma once

#include <string>

#include "support/h5_build.hpp"

namespace test {

/// Writes in.h5 with a dataset for every route and for each way of reading the input.
inline void write_mixed_input() {
  const handle file = create_file();
  make_dataset(file, "chunked", {.extent = {60, 100, 100}, .chunk = {3, 50, 50}, .tune = gzip(1)});
  make_dataset(file, "contiguous", {.extent = {700, 501}});
  make_dataset(file, "strings", {.extent = {50}, .type = string_type()});
  write_part(
      make_dataset(file, "sparse", {.extent = {900, 900}, .chunk = {30, 30}, .written = false}),
      {100, 200}, {300, 50});
  for (int i = 0; i < 20; ++i) make_dataset(file, "small" + std::to_string(i), {.extent = {2000}});
}

}  // namespace test
