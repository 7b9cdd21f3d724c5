#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "repack/inputs.hpp"
#include "repack/request.hpp"
#include "support/results.hpp"

namespace bench {

enum class rival : std::uint8_t {
  h5repack,
  h5repack_and_h5diff,
  one_rank,
  host_alone,  ///< Itself, without `trial::devices`.
  nccopy,
  parallel_hdf5,
  nobody
};

/// One input and what to do with it.
struct trial {
  std::string name;
  request asked;
  std::string kind;  ///< What `write_input` generates, unless `file` is set.
  double scale = 1;
  std::optional<std::filesystem::path> file = std::nullopt;
  std::optional<request> stored_as = std::nullopt;  ///< What h5repack first makes of the input.
  /// The output is checked against h5repack's, since the request changes more than the storage.
  bool like_the_rivals = false;
  std::string devices = {};  ///< Our side's `--devices`, if any.
};

struct planned_row {
  std::string id;
  goal target;
  double seconds;  ///< The time that each trial may spend on repetitions at scale 1.
  std::vector<trial> trials;
  rival against = rival::h5repack;
  std::optional<double> size_limit = std::nullopt;  ///< Of our output, relative to the baseline's.
};

using plan = std::vector<planned_row>;

namespace detail {

inline request gzip(int level) { return {std::vector{fmt::format("GZIP={}", level)}}; }

inline request shuffled_gzip(int level) {
  request asked = gzip(level);
  asked.filters->insert(asked.filters->begin(), "SHUF");
  return asked;
}

inline std::vector<trial> arrays(const request& asked, double scale) {
  std::vector<trial> trials;
  for (const char* kind : {"field", "detector", "particles", "signal", "indices", "table"})
    trials.push_back({kind, asked, kind, scale});
  return trials;
}

/// From frames to time series.
inline trial transposition(double scale) {
  const hsize_t frames = frame_count(scale);
  return {
      fmt::format("{} MiB", frames), {gzip(1).filters, h5::shape{frames, 4, 4}}, "frames", scale};
}

}  // namespace detail

/// The rows that have targets. Their times total 156 s, which leaves the rest of four minutes
/// for generating, for checking, and for single rounds that overrun.
inline plan default_plan(double scale) {
  using namespace detail;
  constexpr double size_limit = 1.02;
  const request usual = shuffled_gzip(6);
  const auto one = [&](const char* kind, const request& asked) {
    return std::vector<trial>{{kind, asked, kind, scale}};
  };
  return {
      {"gzip6-arrays", {12, 4}, 6, arrays(usual, scale), rival::h5repack, size_limit},
      {"gzip6-unshuffled", {8}, 5, arrays(gzip(6), scale), rival::h5repack, size_limit},
      {"gzip1-arrays", {8}, 2.5, arrays(shuffled_gzip(1), scale), rival::h5repack, size_limit},
      {"contiguous", {8}, 5, one("contiguous", usual)},
      {"skewed", {8}, 5, one("skewed", usual)},
      {"tiny-chunks", {6}, 7, one("tiny-chunks", usual)},
      {"many-objects", {4}, 7, one("many-objects", usual)},
      {"many-objects-copy", {2.5}, 5, one("many-objects", {})},
      {"decompress", {3}, 2.5, one("gzipped", {std::vector<std::string>{}})},
      {"rechunk", {20}, 10, {transposition(scale)}},
      {"same-settings", {15}, 3, one("gzipped", shuffled_gzip(1))},
      {"bulk-copy", {1}, 2.5, one("field", {})},
      {"strings", {1}, 2.5, one("strings", gzip(6))},
      {"tiny-file", {0.7}, 1, one("tiny-file", usual)},
      {"two-ranks", {1.85}, 4, arrays(usual, scale), rival::one_rank},
  };
}

/// Other tools, and how our time and memory grow with the input.
inline plan further_plan(double scale) {
  using namespace detail;
  const request usual = shuffled_gzip(6);
  auto numeric = arrays(usual, scale);
  // nccopy silently leaves out a dataset whose compound type has no name.
  std::erase_if(numeric, [](const trial& one) { return one.kind == "table"; });
  return {
      {"nccopy", {}, 5, numeric, rival::nccopy},
      {"parallel-hdf5", {}, 5, arrays(usual, scale), rival::parallel_hdf5},
      {"transpose", {}, 0, {transposition(1.1 * scale), transposition(11 * scale)}, rival::nobody},
      {"memory-1x", {}, 0, arrays(usual, scale), rival::nobody},
      {"memory-10x", {}, 0, arrays(usual, 10 * scale), rival::nobody},
  };
}

/// The features that no target covers.
inline plan feature_plan(double scale) {
  using namespace detail;
  using texts = std::vector<std::string>;
  const request none{texts{}};
  const request szip{texts{"SZIP=16,NN"}};
  const request bitshuffle{texts{"UD=32008,0,2,0,2"}};
  request native = shuffled_gzip(1);
  native.switches = {"-n"};
  const auto row = [&](const char* id, const char* kind, const request& asked,
                       const std::optional<request>& stored_as = std::nullopt,
                       rival against = rival::h5repack) {
    return planned_row{id, {}, 1, {{kind, asked, kind, scale, {}, stored_as, true}}, against};
  };
  return {
      row("szip", "detector", szip),
      row("unszip", "detector", none, szip),
      row("bitshuffle", "detector", bitshuffle),
      row("bitshuffle-to-gzip", "detector", gzip(1), bitshuffle),
      row("lz4", "detector", {texts{"UD=32004,0,1,0"}}),
      row("fletcher32", "detector", {texts{"FLET"}}),
      row("scale-offset", "field", {texts{"SOFF=2,DS"}}),
      row("scale-offset-gzip", "field", {texts{"SOFF=2,DS", "GZIP=4"}}),
      row("native", "big-endian", native),
      row("references", "references", {}),
      row("regions", "regions", {}),
      row("merge", "linked", {.switches = {"--merge"}}),
      row("verify", "field", shuffled_gzip(6), {}, rival::h5repack_and_h5diff),
      row("verify-copy", "gzipped", {}, {}, rival::h5repack_and_h5diff),
  };
}

/// The deflate kernels against the host's encoder.
inline plan devices_plan(double scale) {
  using namespace detail;
  const auto row = [&](const char* id, const request& asked, const char* use) {
    planned_row made{id, {}, 3, arrays(asked, scale), rival::host_alone};
    for (trial& each : made.trials) each.devices = use;
    return made;
  };
  return {
      row("force-gzip6", shuffled_gzip(6), "force"),
      row("force-gzip6-unshuffled", gzip(6), "force"),
      row("force-gzip1", shuffled_gzip(1), "force"),
      row("scheduled-gzip6", shuffled_gzip(6), "scheduled"),
      row("auto-gzip6", shuffled_gzip(6), "auto"),
  };
}

/// Compresses and copies each HDF5 file directly in `folder`.
inline plan folder_plan(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> files;
  for (const auto& entry : std::filesystem::directory_iterator{folder})
    if (entry.is_regular_file() && H5Fis_hdf5(entry.path().c_str()) > 0)
      files.push_back(std::filesystem::absolute(entry));
  if (files.empty()) wharf::fail("{} holds no HDF5 file", folder.string());
  std::ranges::sort(files);
  plan rows{{"folder-gzip6", {}, 5, {}}, {"folder-copy", {}, 2, {}}};
  for (const auto& file : files) {
    rows[0].trials.push_back({file.filename(), detail::shuffled_gzip(6), "", 1, file});
    rows[1].trials.push_back({file.filename(), {}, "", 1, file});
  }
  return rows;
}

}  // namespace bench
