#pragma once

// Where the values of virtual and external datasets come from.

#include <algorithm>
#include <array>
#include <climits>
#include <filesystem>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include <wharf/repack/copy/lent_filters.hpp>
#include <wharf/repack/input/companions.hpp>
#include <wharf/repack/input/describe.hpp>
#include <wharf/repack/plan/filter_specs.hpp>

namespace wharf::detail {

inline std::size_t count_mappings(hid_t creation_list) {
  std::size_t count = 0;
  check(H5Pget_virtual_count(creation_list, &count), "read its mappings");
  return count;
}

/// Follows a dataset's sources, and theirs. Reading a virtual dataset gives fill values, and no
/// error, where one is not there.
class value_sources {
 public:
  value_sources(hid_t open_dataset, hdf5::class_registry& classes) : classes_(classes) {
    visit(open_dataset, 0);
  }

  std::set<std::string> files;
  std::string problem;         ///< Why its values cannot all be read; empty if they can.
  bool relative = false;       ///< It finds a file by a path from its own folder.
  bool through_links = false;  ///< It finds a dataset by an external link in its own file.

 private:
  static constexpr int deepest = 16;
  static constexpr std::size_t widest_gap = 256;

  /// Expands the `%b` and `%%` of a mapping.
  static std::string block_name(const std::string& pattern, std::size_t block) {
    std::string name;
    for (std::size_t i = 0; i < pattern.size(); ++i) {
      if (pattern[i] != '%' || i + 1 == pattern.size())
        name += pattern[i];
      else
        name += pattern[++i] == 'b' ? std::to_string(block) : "%";
    }
    return name;
  }

  void report(const std::string& cause) {
    if (problem.empty()) problem = cause;
  }
  void report_missing(const std::string& name) {
    report(fmt::format("its source {} is missing", name));
  }

  void visit(hid_t dataset, int depth) {
    const handle list(H5Dget_create_plist(dataset), "read its storage settings");
    for (const filter_spec& filter : hdf5::filters_of(list))
      if (!load_filter(classes_, filter.id)) report("a source's " + not_installed(filter));
    const layout_kind kind = layout_of(list);
    if (kind == layout_kind::external) visit_external(dataset, list);
    if (kind != layout_kind::virtual_) return;
    if (depth == deepest) fail("its sources are nested over {} deep, or lead back to it", deepest);
    for (std::size_t mapping = 0; mapping < count_mappings(list); ++mapping) {
      const auto text_from = [&](auto getter) {
        return hdf5::read_text(
            [&](char* text, std::size_t size) { return getter(list, mapping, text, size); },
            "read its mappings");
      };
      visit_series(dataset, text_from(H5Pget_virtual_filename), text_from(H5Pget_virtual_dsetname),
                   depth);
    }
  }

  /// A numbered series ends at its first gap, unless a reader asks to look further.
  void visit_series(hid_t dataset, const std::string& file_pattern, const std::string& path_pattern,
                    int depth) {
    const bool numbered =
        block_name(file_pattern + path_pattern, 0) != block_name(file_pattern + path_pattern, 1);
    std::size_t expected = 0;
    for (std::size_t block = 0; block == 0 || (numbered && block < expected + widest_gap);
         ++block) {
      if (!visit_source(dataset, block_name(file_pattern, block), block_name(path_pattern, block),
                        depth))
        continue;
      if (block != expected) report_missing(block_name(file_pattern, expected));
      expected = block + 1;
    }
    if (expected == 0) report_missing(block_name(file_pattern, 0));
  }

  /// Returns whether it is there.
  bool visit_source(hid_t dataset, const std::string& name, const std::string& path, int depth) {
    const std::string found =
        name == "." ? "" : find_companion(name, hdf5::file_name_of(dataset), "HDF5_VDS_PREFIX");
    if (name != "." && found.empty()) return false;
    const std::tuple key(name == "." ? hdf5::file_name_of(dataset) : found, name, path, depth);
    if (followed_.contains(key)) return true;
    files.insert(found);
    const handle home =
        handle::adopt(name == "." ? H5Iget_file_id(dataset)
                                  : H5Fopen(found.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT));
    const handle source =
        home.valid() ? handle::adopt(H5Dopen2(home, path.c_str(), H5P_DEFAULT)) : handle();
    if (!source.valid()) return false;
    files.insert(hdf5::file_name_of(source));
    relative = relative || (depth == 0 && name != "." && !name.starts_with('/'));
    through_links = through_links || (name == "." && leaves_the_file(home, path));
    visit(source, depth + 1);
    followed_.insert(key);
    return true;
  }

  void visit_external(hid_t dataset, hid_t list) {
    const handle access(H5Dget_access_plist(dataset), "read its access settings");
    const std::filesystem::path prefix = hdf5::read_text(
        [&](char* text, std::size_t size) { return H5Pget_efile_prefix(access, text, size); },
        "read its access settings");
    for (int part = 0; part < H5Pget_external_count(list); ++part) {
      std::array<char, PATH_MAX + 1> name{};
      check(H5Pget_external(list, static_cast<unsigned>(part), PATH_MAX, name.data(), nullptr,
                            nullptr),
            "list its external files");
      if (!exists(*files.insert(prefix / name.data()).first)) report_missing(name.data());
    }
  }

  hdf5::class_registry& classes_;
  // Each level of nesting would otherwise multiply the visits by its number of mappings.
  std::set<std::tuple<std::string, std::string, std::string, int>> followed_;
};

/// The chunks of this shape that a virtual dataset's mappings reach, in order.
inline std::vector<stored_chunk> mapped_chunks(hid_t open_dataset, const coords& extent,
                                               const coords& chunk) {
  const handle list(H5Dget_create_plist(open_dataset), "read its storage settings");
  const box all = whole(extent);
  const tile_range grid(all, chunk);
  std::set<hsize_t> numbers;
  for (std::size_t mapping = 0; mapping < count_mappings(list); ++mapping) {
    const handle region(H5Pget_virtual_vspace(list, mapping), "read its mappings");
    if (H5Sget_select_type(region) == H5S_SEL_NONE) continue;
    box reach = all;
    check(H5Sget_select_bounds(region, reach.start.data(), reach.size.data()), "read its mappings");
    for (std::size_t axis = 0; axis < extent.size(); ++axis) {
      const hsize_t end = std::min(reach.size[axis], extent[axis] - 1) + 1;  // It may be unlimited.
      reach.size[axis] = end - std::min(end, reach.start[axis]);
    }
    const tile_range reached(reach, chunk);
    for (hsize_t i = 0; volume(reach.size) > 0 && i < reached.count(); ++i)
      numbers.insert(grid.place_of(reached[i].start));
  }
  std::vector<stored_chunk> chunks;
  chunks.reserve(numbers.size());
  for (const hsize_t number : numbers) chunks.push_back({number});
  return chunks;
}

/// Throws if replacing `output` would destroy something that the input needs.
inline void protect_companions(const catalog& input, const std::string& output,
                               hdf5::class_registry& classes) {
  struct stat status{};
  if (stat(output.c_str(), &status) != 0) return;
  const auto protect = [&](const std::string& path, const auto& user) {
    if (names_file(path.c_str(), identity_of(status)))
      fail("the output {} holds data that {} of the input depends on", output, user());
  };
  for (const dataset& d : input.table.datasets) {
    if (!input.table.source(d).is_elsewhere()) continue;
    for (const std::string& path :
         input.about(d.object, [&] { return value_sources(input.open(d.object), classes).files; }))
      protect(path, [&] { return input.path_of(d.object); });
  }
  for (index merged = 1; merged < input.files.size(); ++merged)
    protect(input.files.name(merged), [] { return "a merged link"; });
  for (index place = 0; place < input.entries.size(); ++place) {
    const entry& link = input.entries[place];
    if (link.type != H5L_TYPE_EXTERNAL || link.value.size() < 2) continue;
    const std::string& origin = input.files.name(input.objects[link.parent].file);
    protect(find_companion(&link.value[1], origin, "HDF5_EXT_PREFIX"),
            [&] { return input.path_of_entry(place); });
  }
}

}  // namespace wharf::detail
