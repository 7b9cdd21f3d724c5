#pragma once

// Finds the other files that an input depends on, the way libhdf5 would.

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

#include <wharf/core/pending_file.hpp>
#include <wharf/repack/input/catalog.hpp>
#include <wharf/repack/input/source.hpp>

namespace wharf::detail {

/// Where the file `name`, cited by the file `origin`, is; "" if nowhere. `variable` names the
/// environment variable that lists more folders.
inline std::string find_companion(std::filesystem::path name, const std::string& origin,
                                  const char* variable) {
  if (name.is_absolute()) {
    if (exists(name.string())) return name;
    name = name.filename();
  }
  std::vector<std::filesystem::path> folders;
  const char* const setting = std::getenv(variable);
  for (std::string_view list = setting ? setting : ""; !list.empty();) {
    const std::string_view folder = list.substr(0, list.find(':'));
    list.remove_prefix(std::min(folder.size() + 1, list.size()));
    constexpr std::string_view here = "${ORIGIN}";
    folders.emplace_back(folder.starts_with(here)
                             ? folder_of(origin).string().append(folder.substr(here.size()))
                             : std::string(folder));
  }
  std::error_code ignored;
  folders.insert(folders.end(),
                 {folder_of(origin), ".", folder_of(std::filesystem::canonical(origin, ignored))});
  for (const auto& folder : folders)
    if (exists((folder / name).string())) return folder / name;
  return "";
}

/// A file that holds some of a virtual or external dataset's values.
struct value_source {
  std::string name;     ///< As the dataset cites it.
  std::string path;     ///< "" if it is missing.
  std::string dataset;  ///< Within it, for a virtual dataset.
};

/// Expands the `%b` and `%%` of a virtual mapping.
inline std::string block_name(const std::string& pattern, std::size_t block) {
  std::string name;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] != '%' || i + 1 == pattern.size())
      name += pattern[i];
    else
      name += pattern[++i] == 'b' ? std::to_string(block) : "%";
  }
  return name;
}

inline std::vector<value_source> virtual_sources(hid_t open_dataset) {
  const handle list(H5Dget_create_plist(open_dataset), "read its storage settings");
  const std::string origin = hdf5::file_name_of(open_dataset);
  std::size_t mappings = 0;
  check(H5Pget_virtual_count(list, &mappings), "read its mappings");
  std::vector<value_source> sources;
  for (std::size_t mapping = 0; mapping < mappings; ++mapping) {
    const auto text_from = [&](auto getter) {
      return hdf5::read_text(
          [&](char* text, std::size_t size) { return getter(list, mapping, text, size); },
          "read its mappings");
    };
    const std::string files = text_from(H5Pget_virtual_filename);
    const std::string datasets = text_from(H5Pget_virtual_dsetname);
    const bool numbered = block_name(files, 0) != block_name(files, 1);
    // A numbered series ends at its first gap.
    for (std::size_t block = 0; block == 0 || numbered; ++block) {
      const std::string name = block_name(files, block);
      std::string path = name == "." ? origin : find_companion(name, origin, "HDF5_VDS_PREFIX");
      if (path.empty() && block > 0) break;
      sources.push_back({name, std::move(path), block_name(datasets, numbered ? block : 0)});
    }
  }
  return sources;
}

inline std::vector<value_source> external_sources(hid_t open_dataset) {
  const handle list(H5Dget_create_plist(open_dataset), "read its storage settings");
  const handle access(H5Dget_access_plist(open_dataset), "read its access settings");
  const std::filesystem::path prefix = hdf5::read_text(
      [&](char* text, std::size_t size) { return H5Pget_efile_prefix(access, text, size); },
      "read its access settings");
  std::vector<value_source> sources;
  for (int part = 0; part < H5Pget_external_count(list); ++part) {
    std::array<char, PATH_MAX + 1> name{};
    check(
        H5Pget_external(list, static_cast<unsigned>(part), PATH_MAX, name.data(), nullptr, nullptr),
        "list its external files");
    const std::string path = prefix / name.data();
    sources.push_back({name.data(), exists(path) ? path : "", ""});
  }
  return sources;
}

inline std::vector<value_source> value_sources(const catalog& input, const dataset& d) {
  const handle opened = input.open(d.object);
  return input.table.source(d).layout == layout_kind::virtual_ ? virtual_sources(opened)
                                                               : external_sources(opened);
}

/// Reading a virtual dataset gives fill values, and no error, where a source is not there.
inline bool is_present(const value_source& source, hid_t own_file) {
  if (source.path.empty() || source.dataset.empty()) return !source.path.empty();
  const handle other =
      source.name == "." ? handle()
                         : handle::adopt(H5Fopen(source.path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT));
  return handle::adopt(H5Dopen2(source.name == "." ? own_file : hid_t{other},
                                source.dataset.c_str(), H5P_DEFAULT))
      .valid();
}

/// Throws if replacing `output` would destroy something that the input needs.
inline void protect_companions(const catalog& input, const std::string& output) {
  struct stat status{};
  if (stat(output.c_str(), &status) != 0) return;
  const auto protect = [&](const std::string& path, const std::string& user) {
    if (names_file(path.c_str(), identity_of(status)))
      fail("the output {} holds data that the input's {} depends on", output, user);
  };
  for (const dataset& d : input.table.datasets)
    if (input.table.source(d).is_elsewhere())
      for (const value_source& source : value_sources(input, d))
        protect(source.path, input.path_of(d.object));
  for (index place = 0; place < input.objects.size(); ++place)
    if (const index file = input.objects[place].file;
        file != 0 &&
        names_file(hdf5::file_name_of(input.files[file].id).c_str(), identity_of(status)))
      protect(output, input.path_of(place));
  for (index place = 0; place < input.entries.size(); ++place) {
    const entry& link = input.entries[place];
    if (link.type != H5L_TYPE_EXTERNAL || link.value.size() < 2) continue;
    const std::string origin = hdf5::file_name_of(input.files[input.objects[link.parent].file].id);
    protect(find_companion(&link.value[1], origin, "HDF5_EXT_PREFIX"), input.path_of_entry(place));
  }
}

}  // namespace wharf::detail
