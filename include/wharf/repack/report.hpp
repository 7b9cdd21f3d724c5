#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <wharf/core/error.hpp>

namespace wharf {

/// Thrown on every rank when the progress callback returns false.
class repack_cancelled : public error {
 public:
  repack_cancelled() : error("the repack was cancelled") {}
};

/// How a dataset's values reach the output.
enum class route : std::uint8_t {
  no_data,         ///< None are stored in the file.
  libhdf5,         ///< Read and written by libhdf5 on rank 0.
  stored_bytes,    ///< Copied as they are stored.
  codecs,          ///< Decoded and encoded by wharf, on every thread.
  libhdf5_filters  ///< Passed through libhdf5's filters, on every rank.
};

struct dataset_report {
  std::string path;
  wharf::route route = route::no_data;
  std::string layout;   ///< Of the output, as `-l` would ask for it.
  std::string filters;  ///< Of the output, as `-f` would ask for them.
  std::uint64_t logical_bytes = 0;
  std::uint64_t input_bytes = 0;
  std::uint64_t output_bytes = 0;  ///< An estimate, in a dry run.

  friend void serialize(auto& archive, dataset_report& self) {
    archive(self.path, self.route, self.layout, self.filters, self.logical_bytes, self.input_bytes,
            self.output_bytes);
  }
};

/// What one rank's workers did. Times are summed over its threads.
struct rank_report {
  unsigned threads = 0;
  std::uint64_t units = 0;
  std::uint64_t chunks_decoded = 0;
  std::uint64_t bytes_written = 0;
  std::uint64_t bytes_funnelled = 0;  ///< Of those, the ones that rank 0 wrote for it.
  std::uint64_t bytes_fetched = 0;    ///< Of the input, from rank 0.
  std::uint64_t bytes_spilled = 0;    ///< To a scratch file, while retiling.
  std::uint64_t peak_memory = 0;      ///< The most of the budget that was promised at once.
  std::uint64_t device_bytes = 0;     ///< Of chunks, before encoding, that OpenCL devices encoded.
  std::uint64_t device_bytes_refused = 0;  ///< More that they did, and the host redid for its size.
  double work_seconds = 0;                 ///< Reading, decoding, retiling and encoding.
  double write_seconds = 0;
};

/// Wall-clock time on rank 0.
struct phase_seconds {
  double plan = 0;  ///< Reading the catalog and planning.
  double copy = 0;  ///< Creating objects and copying data.
  double verify = 0;
  double sync = 0;

  double total() const { return plan + copy + verify + sync; }
};

/// The same on every rank.
struct repack_report {
  std::uint64_t input_bytes = 0;
  std::uint64_t output_bytes = 0;  ///< An estimate, in a dry run.
  std::uint64_t objects = 0;
  /// Each request that could not be met, and anything else that the user should know.
  std::vector<std::string> warnings;
  std::vector<dataset_report> datasets;
  std::vector<rank_report> ranks;
  phase_seconds seconds;

  friend void serialize(auto& archive, repack_report& self) {
    archive(self.input_bytes, self.output_bytes, self.objects, self.warnings, self.datasets,
            self.ranks, self.seconds);
  }
};

}  // namespace wharf
