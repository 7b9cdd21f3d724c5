#pragma once

// Finds the other files that an input depends on, the way libhdf5 would.

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

#include <wharf/core/pending_file.hpp>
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

/// Opens the target of a link, for reading. Empty if the link dangles. With `strict`, throws if the
/// target is there but cannot be opened.
inline handle follow_link(hid_t group, const std::string& name, bool strict) {
  std::string last_file;
  const auto note = [](const char* origin, const char*, const char* cited, const char*,
                       unsigned* flags, hid_t, void* path) -> herr_t {
    *flags = H5F_ACC_RDONLY;
    return hdf5::status_of([&] {
      *static_cast<std::string*>(path) = find_companion(cited, origin, "HDF5_EXT_PREFIX");
    });
  };
  const handle access = hdf5::new_list(H5P_LINK_ACCESS);
  check(H5Pset_elink_fapl(access, hdf5::new_list(H5P_FILE_ACCESS)), "set the link access");
  check(H5Pset_elink_cb(access, note, &last_file), "set the link access");
  handle target = handle::adopt(H5Oopen(group, name.c_str(), access));
  if (target.valid() || !strict) return target;
  if (H5Oexists_by_name(group, name.c_str(), access) > 0)
    return {H5Oopen(group, name.c_str(), access), "follow the link " + name};
  if (!last_file.empty())
    handle(H5Fopen(last_file.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT),
           fmt::format("follow the link {} to {}", name, last_file));
  return target;
}

/// Whether a path passes through an external link, though it may end in this file.
inline bool leaves_the_file(hid_t group, const std::string& path) {
  const handle access = hdf5::new_list(H5P_LINK_ACCESS);
  const auto refuse = [](const char*, const char*, const char*, const char*, unsigned*, hid_t,
                         void*) -> herr_t { return -1; };
  check(H5Pset_elink_cb(access, refuse, nullptr), "set the link access");
  return !handle::adopt(H5Oopen(group, path.c_str(), access)).valid();
}

}  // namespace wharf::detail
