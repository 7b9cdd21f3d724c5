#pragma once

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <string>
#include <vector>

#include <wharf/core/file.hpp>
#include <wharf/hdf5/chunk_index.hpp>
#include <wharf/repack/input/catalog.hpp>
#include <wharf/repack/options.hpp>

namespace wharf::detail {

inline bool exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

/// The name of one member of a family, or "" if `pattern` has not exactly one `%d` or `%0Nd`.
inline std::string family_member(const std::string& pattern, unsigned member) {
  const std::size_t start = pattern.find('%');
  if (start == std::string::npos || start != pattern.rfind('%')) return "";
  const std::size_t end = pattern.find_first_not_of("0123456789", start + 1);
  if (end == std::string::npos || end > start + 3 || pattern[end] != 'd') return "";
  std::string number = std::to_string(member);
  const auto width = std::stoul("0" + pattern.substr(start + 1, end - start - 1));
  if (number.size() < width)
    number.insert(0, width - number.size(), pattern[start + 1] == '0' ? '0' : ' ');
  return pattern.substr(0, start) + number + pattern.substr(end + 1);
}

/// The driver that was asked for, or else the one that the files on disk call for.
inline std::string source_driver(const std::string& path, const plugin_choice& choice) {
  if (!choice.name.empty()) return choice.name;
  if (choice.value) {
    // As H5FD_class_value_t numbers them.
    constexpr std::array names{"sec2", "core", "log", "family", "multi", "stdio"};
    const auto value = static_cast<std::size_t>(*choice.value);
    return value < names.size() ? names[value] : "";
  }
  if (exists(path)) return "sec2";
  if (exists(family_member(path, 0))) return "family";
  if (exists(path + "-m.h5")) return "split";
  return exists(path + "-s.h5") ? "multi" : "sec2";
}

/// The files on disk that make up the input.
inline std::vector<std::string> source_members(const std::string& path,
                                               const plugin_choice& choice) {
  const std::string driver = source_driver(path, choice);
  std::vector<std::string> members;
  if (driver == "family") {
    for (unsigned member = 0; exists(family_member(path, member)); ++member)
      members.push_back(family_member(path, member));
  } else if (driver == "split" || driver == "multi") {
    for (const char kind : std::string_view(driver == "split" ? "mr" : "sbrglo"))
      members.push_back(fmt::format("{}-{}.h5", path, kind));
    std::erase_if(members, [](const std::string& member) { return !exists(member); });
  } else if (exists(path)) {
    members.push_back(path);
  }
  return members;
}

inline bool is_native(const plugin_choice& connector) {
  return (connector.name.empty() || connector.name == "native") && connector.value.value_or(0) == 0;
}

inline void choose_driver(hid_t access, const std::string& name, const plugin_choice& choice) {
  herr_t status = 0;
  if (name == "sec2") {
    status = H5Pset_fapl_sec2(access);
  } else if (name == "family") {
    status = H5Pset_fapl_family(access, 0, H5P_DEFAULT);
  } else if (name == "split") {
    status = H5Pset_fapl_split(access, "-m.h5", H5P_DEFAULT, "-r.h5", H5P_DEFAULT);
  } else if (name == "multi") {
    status = H5Pset_fapl_multi(access, nullptr, nullptr, nullptr, nullptr, true);
  } else if (name == "core") {
    status = H5Pset_fapl_core(access, mib, false);
  } else if (name == "stdio") {
    status = H5Pset_fapl_stdio(access);
  } else {
#if H5_VERSION_GE(1, 14, 0)
    const char* const info = choice.info.empty() ? nullptr : choice.info.c_str();
    status = name.empty() ? H5Pset_driver_by_value(access, *choice.value, info)
                          : H5Pset_driver_by_name(access, name.c_str(), info);
#else
    fail("the file driver {} needs libhdf5 1.14 or later; this is {}",
         name.empty() ? std::to_string(*choice.value) : name, H5_PACKAGE_VERSION);
#endif
  }
  check(status, fmt::format("use the file driver {}", name));
}

inline handle open_source(const std::string& path, const repack_options& options) {
  const std::string driver = source_driver(path, options.source.driver);
  if (driver == "sec2") {
    // Without O_NONBLOCK, opening a pipe would wait for a writer.
    const mode_t mode = file(path, O_RDONLY | O_NONBLOCK).status().st_mode;
    if (!S_ISREG(mode)) fail("{} is not a regular file", path);
  }
  const handle access = hdf5::new_list(H5P_FILE_ACCESS);
  choose_driver(access, driver, options.source.driver);
  hdf5::limit_metadata_cache(access);
  check(H5Pset_file_locking(access, true, true), "set file locking");
  handle id;
  if (options.page_buffer_size > 0) {  // Only a paged file opens with a page buffer.
    const handle buffered(H5Pcopy(access), "copy a property list");
    check(H5Pset_page_buffer_size(buffered, options.page_buffer_size, 0, 0), "set the page buffer");
    id = handle::adopt(H5Fopen(path.c_str(), H5F_ACC_RDONLY, buffered));
  }
  if (!id.valid()) id = handle::adopt(H5Fopen(path.c_str(), H5F_ACC_RDONLY, access));
  if (!id.valid()) {
    const std::string cause = hdf5::last_error();
    if (cause == "file signature not found") fail("{} is not an HDF5 file", path);
    if (cause.starts_with("unable to lock"))
      fail("{} is open for writing in another program", path);
    check(-1, "open " + path);
  }
  return id;
}

/// Notices an input that changes while it is being read, and an output that would replace it.
class source_stamp {
 public:
  source_stamp(const std::string& path, const plugin_choice& driver) {
    for (std::string& member : source_members(path, driver)) {
      struct stat status{};
      if (stat(member.c_str(), &status) != 0) fail_errno("cannot examine {}", member);
      members_.emplace_back(std::move(member), status);
    }
  }

  std::uint64_t size() const {
    std::uint64_t total = 0;
    for (const auto& [name, status] : members_) total += static_cast<std::uint64_t>(status.st_size);
    return total;
  }

  std::string first_member() const { return members_.empty() ? "" : members_.front().first; }

  bool includes(const std::string& path) const {
    return std::ranges::any_of(members_, [&](const auto& member) {
      return names_file(path.c_str(), identity_of(member.second));
    });
  }

  void require_unchanged() const {
    for (const auto& [name, before] : members_) detail::require_unchanged(name, before);
  }

 private:
  std::vector<std::pair<std::string, struct stat>> members_;
};

}  // namespace wharf::detail
