#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include <sys/mman.h>
#include <sys/resource.h>

#include <wharf/core/file.hpp>

namespace wharf {

/// Zeroed memory that other processes of this user and host can map. It has no name in any file
/// system, so it goes with the last process that maps it, however that ends. Pages are taken as
/// they are touched.
class shared_segment {
 public:
  /// What another process needs in order to map it. It can travel in a parcel.
  struct handle {
    pid_t process = 0;
    int descriptor = -1;
    file_identity identity;
    std::size_t size = 0;

    std::string path() const { return fmt::format("/proc/{}/fd/{}", process, descriptor); }
    /// Whether the segment's maker is alive and has not destroyed it.
    bool is_held() const { return names_file(path().c_str(), identity); }
  };

  shared_segment() = default;

  explicit shared_segment(std::size_t size)
      : file_(memfd_create("wharf", MFD_CLOEXEC), "shared memory") {
    // Going over the limit would raise SIGXFSZ.
    if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < size)
      fail("{} bytes of shared memory are over this process's limit on file sizes", size);
    file_.resize(size);
    handle_ = {getpid(), file_.descriptor(), file_.identity(), size};
    map(file_);
  }

  /// Maps another process's, which must still hold it.
  explicit shared_segment(const handle& theirs) : handle_(theirs) {
    if (!theirs.is_held())
      fail("cannot share memory with process {}: it has ended, or is of another user or container",
           theirs.process);
    map(file(theirs.path(), O_RDWR));
  }

  explicit operator bool() const { return data_ != nullptr; }
  std::byte* data() const { return data_.get(); }
  const handle& origin() const { return handle_; }

 private:
  struct unmap {
    std::size_t size;
    void operator()(std::byte* data) const { munmap(data, size); }
  };

  void map(const file& source) {
    void* const data = mmap(nullptr, handle_.size, PROT_READ | PROT_WRITE,
                            MAP_SHARED | MAP_NORESERVE, source.descriptor(), 0);
    if (data == MAP_FAILED) fail_errno("cannot map {} bytes of shared memory", handle_.size);
    data_ = {static_cast<std::byte*>(data), unmap{handle_.size}};
  }

  file file_;
  handle handle_;
  std::unique_ptr<std::byte, unmap> data_{nullptr, unmap{0}};
};

}  // namespace wharf
