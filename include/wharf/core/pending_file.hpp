#pragma once

#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <cstring>
#include <filesystem>
#include <string>
#include <utility>

#include <sys/file.h>
#include <sys/xattr.h>

#include <wharf/core/file.hpp>
#include <wharf/core/hash.hpp>

namespace wharf {

/// Lists a temporary file, for as long as it lives, for `remove_unfinished_files`.
class unfinished_file {
 public:
  unfinished_file(const std::string& path, file_identity identity) {
    for (slot& each : slots) {
      if (path.size() >= each.path.size() || each.taken.exchange(true)) continue;
      std::memcpy(each.path.data(), path.c_str(), path.size() + 1);
      each.identity = identity;
      each.ready = true;
      slot_ = &each;
      break;
    }
  }
  unfinished_file(const unfinished_file&) = delete;
  unfinished_file& operator=(const unfinished_file&) = delete;
  ~unfinished_file() {
    if (!slot_) return;
    slot_->ready = false;
    slot_->taken = false;
  }

 private:
  friend void remove_unfinished_files() noexcept;

  struct slot {
    std::atomic<bool> taken;
    std::atomic<bool> ready;
    file_identity identity;
    std::array<char, PATH_MAX> path;
  };
  static std::array<slot, 16> slots;

  slot* slot_ = nullptr;
};

inline std::array<unfinished_file::slot, 16> unfinished_file::slots{};

/// Removes the temporary files of the first 16 repacks under way. It is for the handler of a signal
/// that ends the process, and is safe there.
inline void remove_unfinished_files() noexcept {
  for (const unfinished_file::slot& each : unfinished_file::slots)
    if (each.ready && names_file(each.path.data(), each.identity)) unlink(each.path.data());
}

inline std::filesystem::path folder_of(const std::filesystem::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

/// A file that takes its name only when it is complete. Until then it is `.NAME.wharf-part`, and
/// locked: a second writer is refused, and what a killed one left is cleared.
class pending_file {
 public:
  /// Replacing an older file keeps its permissions; replacing a symbolic link keeps the link.
  explicit pending_file(const std::string& name)
      : name_(name),
        final_(final_path(name)),
        temporary_(temporary_path(name)),
        content_(create()),
        listed_(temporary_, content_.identity()) {}
  pending_file(const pending_file&) = delete;
  pending_file& operator=(const pending_file&) = delete;
  ~pending_file() {
    if (is_in_place(content_)) unlink(temporary_.c_str());
  }

  static std::filesystem::path temporary_path(const std::string& name) {
    const std::filesystem::path target = final_path(name);
    std::string stem = target.filename();
    if (stem.size() > 200) stem = fmt::format("{:016x}", detail::stable_hash(stem));
    return target.parent_path() / ("." + stem + ".wharf-part");
  }

  const file& content() const { return content_; }
  const std::filesystem::path& path() const { return temporary_; }

  /// Syncs the file, renames it and syncs the folder.
  void commit() {
    require_no_writer();
    if (struct stat older{}; stat(final_.c_str(), &older) == 0) inherit_from(older);
    content_.sync();
    if (!is_in_place(content_)) fail("{} was removed by another program", temporary_.string());
    if (rename(temporary_.c_str(), final_.c_str()) != 0) fail_errno("cannot write {}", name_);
    // The new file is whole and in place, so a folder that cannot be synced is no failure.
    const int folder = open(final_.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0) fsync(file(folder, name_).descriptor());
  }

 private:
  static std::filesystem::path final_path(const std::string& name) {
    if (name.empty()) fail("the output has no name");
    std::filesystem::path path = std::filesystem::absolute(name);
    std::error_code not_a_link;
    for (int depth = 0; std::filesystem::is_symlink(path, not_a_link); ++depth) {
      if (depth == 40) fail("cannot write {}: it is a loop of symbolic links", name);
      path = path.parent_path() / std::filesystem::read_symlink(path);
    }
    return path;
  }

  bool is_in_place(const file& opened) const noexcept {
    struct stat status{};
    return fstat(opened.descriptor(), &status) == 0 &&
           names_file(temporary_.c_str(), identity_of(status));
  }

  enum class lock_result : std::uint8_t { taken, busy, unsupported };

  /// Not flock(), which libhdf5 uses on the same file.
  static lock_result try_lock(const file& opened) {
    struct flock whole{};
    whole.l_type = F_WRLCK;
    if (fcntl(opened.descriptor(), F_OFD_SETLK, &whole) == 0) return lock_result::taken;
    return errno == EAGAIN || errno == EACCES ? lock_result::busy : lock_result::unsupported;
  }

  /// libhdf5 locks a file that it writes. Replacing that would lose whatever it wrote next.
  void require_no_writer() const {
    const int older = open(final_.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (older < 0) return;
    const file opened(older, name_);
    if (flock(older, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK)
      fail("{} is open for writing in another program", name_);
  }

  file create() const {
    struct stat older{};
    const bool replaces = stat(final_.c_str(), &older) == 0;
    if (replaces && !S_ISREG(older.st_mode))
      fail("cannot write {}: it is not a regular file", name_);
    if (replaces && access(final_.c_str(), W_OK) != 0) fail_errno("cannot write {}", name_);
    require_no_writer();
    for (int attempt = 0; attempt < 100; ++attempt) {
      const int made =
          open(temporary_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, replaces ? 0600 : 0666);
      if (made < 0 && errno != EEXIST) fail_errno("cannot write {}", name_);
      if (made < 0) {
        clear_leftover();
        continue;
      }
      file content(made, name_);
      // Another run may have taken it for a leftover before it was locked.
      if (try_lock(content) != lock_result::busy && is_in_place(content)) return content;
    }
    fail("another run is writing {}", name_);
  }

  void clear_leftover() const {
    const int found = open(temporary_.c_str(), O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (found < 0 && errno == ENOENT) return;
    const file leftover(found, temporary_);
    const lock_result lock = try_lock(leftover);
    if (lock == lock_result::busy) fail("another run is writing {}", name_);
    if (lock == lock_result::unsupported)
      fail("another run may be writing {}; if none is, remove {}", name_, temporary_.string());
    if (is_in_place(leftover) && unlink(temporary_.c_str()) != 0)
      fail_errno("cannot remove {}", temporary_.string());
  }

  /// The owner, mode and extended attributes, access lists among them, as far as is allowed.
  void inherit_from(const struct stat& older) const {
    const int descriptor = content_.descriptor();
    const bool same_group = fchown(descriptor, older.st_uid, older.st_gid) == 0 ||
                            fchown(descriptor, ~uid_t{0}, older.st_gid) == 0;
    fremovexattr(descriptor, "system.posix_acl_access");  // One that came from the folder.
    std::string names(64 * kib, '\0');
    std::string value(64 * kib, '\0');
    const ssize_t length = listxattr(final_.c_str(), names.data(), names.size());
    for (const char* name = names.data(); name < names.data() + length;
         name += std::strlen(name) + 1)
      if (const ssize_t size = getxattr(final_.c_str(), name, value.data(), value.size());
          size >= 0)
        fsetxattr(descriptor, name, value.data(), static_cast<std::size_t>(size), 0);
    mode_t mode = older.st_mode & 07777;
    if (!same_group)
      mode &= ~mode_t{S_IRWXG} | (mode & S_IRWXO) << 3;  // Another group gains nothing.
    // A file system that has no modes refuses this, and has nothing to lose by it.
    if (fchmod(descriptor, mode) != 0 && errno != EPERM && errno != EOPNOTSUPP)
      fail_errno("cannot set the permissions of {}", name_);
  }

  std::string name_;
  std::filesystem::path final_;
  std::filesystem::path temporary_;
  file content_;
  unfinished_file listed_;
};

}  // namespace wharf
