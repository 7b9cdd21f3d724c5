#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>
#include <system_error>

#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <wharf/core/error.hpp>
#include <wharf/core/file.hpp>

namespace bench {

namespace fs = std::filesystem;

inline void sync_to_disk(const fs::path& path) { wharf::file(path, O_RDONLY).sync(); }

/// Commits the removal too, which the next timed sync would otherwise pay for.
inline void remove_from_disk(const fs::path& file) {
  if (fs::remove(file)) sync_to_disk(file.parent_path());
}

/// A new folder on a real disk, removed with its contents.
class work_folder {
 public:
  explicit work_folder(const fs::path& parent) {
    struct statfs mount{};
    if (statfs(parent.c_str(), &mount) != 0) wharf::fail_errno("cannot use {}", parent.string());
    if (mount.f_type == TMPFS_MAGIC || mount.f_type == RAMFS_MAGIC)
      wharf::fail("{} is in memory, where syncs are free: name a folder on a disk with --work",
                  parent.string());
    std::string name = fs::absolute(parent) / "bench-XXXXXX";
    if (!mkdtemp(name.data())) wharf::fail_errno("cannot make a folder in {}", parent.string());
    path_ = name;
  }
  work_folder(const work_folder&) = delete;
  work_folder& operator=(const work_folder&) = delete;
  ~work_folder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

}  // namespace bench
