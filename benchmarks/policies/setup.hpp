#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include <wharf/parcel/basic_port.hpp>
#include <wharf/repack/options.hpp>
#include <wharf/repack/report.hpp>

namespace bench {

enum class dealing : std::uint8_t {
  size_balanced,
  round_robin,
  stealing_compressed,
  stealing_descriptors,
  stealing_remote,
  stealing_by_calls,  ///< As between hosts.
  halves,             ///< Each rank keeps its run of units.
  halves_stealing,
};

enum class scheduling : std::uint8_t { greedy, largest_first, earliest_finish };

/// One way to run the pipeline, with one thread a rank.
struct setup {
  std::filesystem::path in;
  wharf::repack_options options;
  dealing partitioner = dealing::size_balanced;
  scheduling scheduler = scheduling::greedy;
};

/// Collective.
wharf::repack_report repack(wharf::basic_port& port, const setup& how,
                            const std::filesystem::path& out);

/// Prints what rank 0's port thread spends on objects, reservations and ranks.
void measure_scale(const std::filesystem::path& folder);

}  // namespace bench
