#pragma once

#include <algorithm>
#include <cerrno>
#include <compare>
#include <cstdint>
#include <string>
#include <utility>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <wharf/core/bytes.hpp>
#include <wharf/core/error.hpp>

namespace wharf {

/// Tells files apart on one host, whatever their names.
struct file_identity {
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  auto operator<=>(const file_identity&) const = default;
};

inline file_identity identity_of(const struct stat& status) {
  return {status.st_dev, status.st_ino};
}

/// Whether `path` leads to that file. Safe in a signal handler.
inline bool names_file(const char* path, file_identity identity) {
  struct stat status{};
  return stat(path, &status) == 0 && identity_of(status) == identity;
}

namespace detail {

/// Repeats a system call for as long as a signal interrupts it.
template <class Call>
auto uninterrupted(const Call& call) {
  for (;;)
    if (const auto result = call(); result >= 0 || errno != EINTR) return result;
}

}  // namespace detail

/// An open file. Reads and writes are whole or throw, and any thread may make them.
class file {
 public:
  file() = default;
  /// Takes over `descriptor`, the result of a call such as open(). Errors cite `name`.
  file(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {
    if (descriptor_ < 0) fail_errno("cannot open {}", name_);
  }
  /// With O_CREAT, the mode is whatever the umask allows.
  file(const std::string& path, int flags) : name_(path) {
    descriptor_ =
        detail::uninterrupted([&] { return open(path.c_str(), flags | O_CLOEXEC, 0666); });
    if (descriptor_ < 0) fail_errno("cannot open {}", name_);
  }
  file(file&& other) noexcept
      : descriptor_(std::exchange(other.descriptor_, -1)), name_(std::move(other.name_)) {}
  file& operator=(file&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    std::swap(name_, other.name_);
    return *this;
  }
  ~file() {
    if (descriptor_ >= 0) close(descriptor_);
  }

  explicit operator bool() const { return descriptor_ >= 0; }
  int descriptor() const { return descriptor_; }
  const std::string& name() const { return name_; }

  struct stat status() const {
    struct stat status{};
    if (fstat(descriptor_, &status) != 0) fail_errno("cannot examine {}", name_);
    return status;
  }
  std::uint64_t size() const { return static_cast<std::uint64_t>(status().st_size); }
  file_identity identity() const { return identity_of(status()); }

  /// Returns the count read, which is short only at the end of the file.
  std::size_t read_some(std::uint64_t offset, bytes out) const {
    std::size_t done = 0;
    while (done < out.size()) {
      const ssize_t count = detail::uninterrupted([&] {
        return pread(descriptor_, &out[done], out.size() - done, static_cast<off_t>(offset + done));
      });
      if (count == 0) break;
      if (count < 0) fail_errno("cannot read {}", name_);
      done += static_cast<std::size_t>(count);
    }
    return done;
  }

  void read(std::uint64_t offset, bytes out) const {
    if (read_some(offset, out) != out.size())
      fail("{} is truncated: it ends before byte {}", name_, offset + out.size());
  }

  /// Reads zeros past the end of the file.
  void read_padded(std::uint64_t offset, bytes out) const {
    std::ranges::fill(out.subspan(read_some(offset, out)), std::byte{});
  }

  void write(std::uint64_t offset, const_bytes in) const {
    for (std::size_t done = 0; done < in.size();) {
      const ssize_t count = detail::uninterrupted([&] {
        return pwrite(descriptor_, &in[done], in.size() - done, static_cast<off_t>(offset + done));
      });
      if (count == 0) fail("cannot write {}: it takes no more bytes", name_);
      if (count < 0) fail_errno("cannot write {}", name_);
      done += static_cast<std::size_t>(count);
    }
  }

  void resize(std::uint64_t size) const {
    if (detail::uninterrupted([&] { return ftruncate(descriptor_, static_cast<off_t>(size)); }) !=
        0)
      fail_errno("cannot write {}", name_);
  }

  /// Finds disk blocks for a range, which makes writing it cheaper. Only a hint. `resize` frees
  /// those past the end.
  void preallocate(std::uint64_t offset, std::uint64_t size) const {
    fallocate(descriptor_, FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset),
              static_cast<off_t>(size));
  }

  /// Starts writing a range to the disk, so that `sync` has less to wait for. Only a hint.
  void start_sync(std::uint64_t offset, std::uint64_t size) const {
    sync_file_range(descriptor_, static_cast<off_t>(offset), static_cast<off_t>(size),
                    SYNC_FILE_RANGE_WRITE);
  }

  /// Lets the page cache reuse what it holds of a range that is on the disk. Only a hint.
  void release_cache(std::uint64_t offset, std::uint64_t size) const {
    posix_fadvise(descriptor_, static_cast<off_t>(offset), static_cast<off_t>(size),
                  POSIX_FADV_DONTNEED);
  }

  void sync() const {
    if (detail::uninterrupted([&] { return fsync(descriptor_); }) != 0)
      fail_errno("cannot write {}", name_);
  }

 private:
  int descriptor_ = -1;
  std::string name_;
};

}  // namespace wharf
