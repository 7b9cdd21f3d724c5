#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <wharf/core/bytes.hpp>
#include <wharf/repack/filters.hpp>

namespace wharf {

/// Filters or a layout for some datasets only. It overrides the global ones.
struct object_request {
  /// Paths, by any link. One that names no object is a shell pattern in which `*` also matches `/`.
  std::vector<std::string> names{};
  std::vector<filter> filters{};
  wharf::layout layout{};
};

enum class sort_key : std::uint8_t { creation_order, name };
enum class space_strategy : std::uint8_t { managed, paged, aggregated, none };
enum class shared_message : std::uint8_t { all, dataspace, datatype, fill, pipeline, attribute };
enum class catalog_reader : std::uint8_t { rank_0, every_rank };

/// How the other ranks reach rank 0's files. Each reads the input itself if it can prove that it
/// sees the same file, and otherwise gets it from rank 0.
enum class io_route : std::uint8_t {
  automatic,   ///< They write on rank 0's host or a file system known to be coherent, or else
               ///< funnel.
  direct,      ///< All write. For a file system that the user knows to be coherent; NFS is not.
  funnel,      ///< Their output goes through rank 0.
  funnel_all,  ///< So does their input.
};

/// Header messages of `kind` and at least `minimum_size` bytes are stored once and shared.
struct message_sharing {
  unsigned minimum_size = 0;
  shared_message kind = shared_message::all;
};

/// The output's file format. What is not set is taken from the input.
struct file_format {
  /// Bounds as H5F_libver_t counts them: 0 is the earliest, 1 is 1.8, 2 is 1.10, 3 is 1.12, ...
  std::optional<int> low{};
  std::optional<int> high{};
  /// The newest format, whatever the bounds. The three members after it imply it.
  bool latest = false;
  unsigned max_compact_links = 0;
  unsigned min_indexed_links = 0;
  std::vector<message_sharing> shared_messages{};

  std::filesystem::path user_block{};  ///< A file to put in front of the output.
  std::uint64_t user_block_size = 0;   ///< A power of two, from 512.
  std::uint64_t metadata_block_size = 0;
  std::uint64_t alignment = 0;
  std::uint64_t alignment_threshold = 0;

  std::optional<space_strategy> strategy{};
  std::optional<bool> persist_free_space{};
  std::optional<std::uint64_t> free_space_threshold{};
  std::optional<std::uint64_t> page_size{};
  /// A paged file with all its metadata in front, for reading over HTTP.
  bool cloud = false;
};

/// A file driver or VOL connector, by name or else by number.
struct plugin_choice {
  std::string name{};
  std::optional<int> value{};
  std::string info{};
};

struct file_access {
  plugin_choice driver{};
  plugin_choice connector{};
};

/// When deflate goes to the OpenCL devices of a pipeline's pool.
enum class device_use : std::uint8_t {
  never,
  when_worthwhile,  ///< As `scheduled`, once the run is long enough to repay building the kernels.
  scheduled,        ///< Wherever the pool's scheduler sends a batch.
  forced,           ///< Always, however slow they are.
};

struct device_options {
  device_use use = device_use::when_worthwhile;
  /// The bytes of its own memory that each device may use. With 0, as for a device that shares the
  /// host's memory, its buffers count against `repack_options::memory`, which keeps batches small.
  std::size_t own_memory = 0;
  /// If set, adds devices to the pool when they are first wanted, on any thread. It returns their
  /// `own_memory`.
  std::function<std::size_t()> open{};
};

struct repack_progress {
  std::uint64_t done = 0;   ///< Bytes of data, over all ranks.
  std::uint64_t total = 0;  ///< 0 while the input's structure is being read.
};

/// Every rank of a job passes the same options.
struct repack_options {
  /// Replaces each dataset's filters, in this order. Empty keeps them.
  std::vector<filter> filters{};
  wharf::layout layout{};
  std::vector<object_request> objects{};
  /// A dataset of fewer bytes than this, uncompressed, keeps its filters and layout.
  std::uint64_t minimum_size = 0;
  bool native_types = false;

  /// Replaces each soft or external link that resolves by a hard link to its target.
  bool merge = false;
  /// Drops external and dangling links.
  bool prune = false;
  /// The order in which links and attributes are created.
  sort_key sort_by = sort_key::creation_order;
  bool descending = false;

  file_format format{};
  file_access source{};
  file_access destination{};
  std::uint64_t page_buffer_size = 0;  ///< For a paged input.

  /// Compares the output with the input, through libhdf5, before it takes its name.
  bool verify = false;
  /// Allows the output to be the input. Implies `verify`.
  bool in_place = false;
  /// Writes nothing, and reports what would be done, with estimated sizes.
  bool dry_run = false;
  /// Fills in `repack_report::datasets`.
  bool list_datasets = false;
  bool print_error_stack = false;

  /// For `wharf::repack`; 0 is one for each usable core. A pipeline uses its pool as it is.
  unsigned threads = 0;
  /// Bytes for each rank. A chunk over a quarter of this needs four times its size.
  std::size_t memory = 512 * mib;
  /// A dataset of more elements than this is shared among the ranks.
  std::uint64_t split_elements = 1'000'000;
  catalog_reader catalog = catalog_reader::rank_0;
  io_route io = io_route::automatic;
  device_options devices{};
  /// Where to write a timeline of all ranks and devices, in the Chrome trace format.
  std::filesystem::path trace{};

  /// Called often on rank 0, on the caller's thread. Returning false cancels the repack.
  std::function<bool(const repack_progress&)> progress{};
};

}  // namespace wharf
