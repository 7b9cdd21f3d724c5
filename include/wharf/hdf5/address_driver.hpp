#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <exception>
#include <string>
#include <utility>
#include <vector>

#include <sys/mman.h>

#include <wharf/core/file.hpp>
#include <wharf/hdf5/driver_class.hpp>
#include <wharf/hdf5/library.hpp>

namespace wharf::hdf5 {

/// A file driver that lets libhdf5 allocate space for data which other threads and processes then
/// write. Given a marker in place of a buffer, it notes the address and skips the transfer. It
/// serves one new file, and must outlive it. The result is an ordinary HDF5 file.
class address_driver {
 public:
  explicit address_driver(const file& target)
      : target_(target),
        // Unreadable, so that a libhdf5 that did touch it would crash rather than store rubbish.
        marker_(mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
    if (marker_ == MAP_FAILED) fail_errno("cannot map a page");
    const H5FD_class_t callbacks = driver_class();
    id_ = handle(H5FDregister(&callbacks), "register the address driver");
    transfer_ = new_list(H5P_DATASET_XFER);
    // Batches arrive slightly out of order, and the default would split B-tree nodes in halves.
    check(H5Pset_btree_ratios(transfer_, 0.1, 0.95, 0.95), "set the B-tree ratios");
  }
  address_driver(const address_driver&) = delete;
  address_driver& operator=(const address_driver&) = delete;
  ~address_driver() { munmap(marker_, 1); }

  void install(hid_t access_list) {
    const settings info{this};
    check(H5Pset_driver(access_list, id_, &info), "choose the address driver");
  }

  /// Enters a chunk in the index and returns its offset in the file. Reserving it again at
  /// another size frees that space for others.
  std::uint64_t reserve_chunk(hid_t dataset, const hsize_t* origin, std::uint32_t skipped,
                              std::uint64_t data_size) {
    check(H5Dwrite_chunk(dataset, transfer_, skipped, origin, data_size, marker_),
          "reserve a chunk");
    return noted(data_size);
  }

  /// Allocates the `size` bytes of a contiguous dataset and returns their offset in the file.
  std::uint64_t reserve_contiguous(hid_t dataset, hid_t own_type, std::uint64_t size) {
    check(H5Dwrite(dataset, own_type, H5S_ALL, H5S_ALL, H5P_DEFAULT, marker_), "reserve space");
    return noted(size);
  }

  /// Keeps the next `size` bytes of a paged file, a whole number of pages, for metadata.
  void set_aside_for_metadata(std::uint64_t size) {
    front_ = end_of_allocation_;
    front_end_ = end_of_allocation_ += size;
  }

  /// Throws if a write has failed. libhdf5 is never told: it cannot close a file after that, and
  /// crashes at exit. The bytes are kept in memory instead, so call this often.
  void throw_if_failed() const {
    if (failure_) std::rethrow_exception(failure_);
  }

  /// Drops the writes of a file that is being given up.
  void abandon() {
    if (!failure_) failure_ = std::make_exception_ptr(error("the file was abandoned"));
  }

 private:
  struct settings {
    address_driver* driver;
  };
  struct open_file {
    H5FD_t base;
    address_driver* driver;
  };

  static address_driver& self(const H5FD_t* file) {
    return *reinterpret_cast<const open_file*>(file)->driver;
  }

  static H5FD_class_t driver_class() {
    H5FD_class_t c = new_driver_class("wharf", 487);
    c.fapl_size = sizeof(settings);
    // The targets of external links and virtual datasets inherit the driver, and must not get it.
    c.open = [](const char*, unsigned, hid_t access, haddr_t) -> H5FD_t* {
      const auto* info = static_cast<const settings*>(H5Pget_driver_info(access));
      if (!info || info->driver->opened_.driver) return nullptr;
      return &(info->driver->opened_ = {{}, info->driver}).base;
    };
    c.close = [](H5FD_t* file) -> herr_t {
      self(file).opened_.driver = nullptr;
      return 0;
    };
    c.query = [](const H5FD_t*, unsigned long* flags) -> herr_t {  // A data sieve reads markers.
      *flags = H5FD_FEAT_AGGREGATE_METADATA | H5FD_FEAT_ACCUMULATE_METADATA |
               H5FD_FEAT_AGGREGATE_SMALLDATA | H5FD_FEAT_DEFAULT_VFD_COMPATIBLE;
      return 0;
    };
    c.alloc = [](H5FD_t* file, H5FD_mem_t type, hid_t, hsize_t size) {
      return self(file).allocate(type, size);
    };
    c.get_eoa = [](const H5FD_t* file, H5FD_mem_t) { return self(file).end_of_allocation_; };
    c.set_eoa = [](H5FD_t* file, H5FD_mem_t, haddr_t end) -> herr_t {
      self(file).end_of_allocation_ = end;
      return 0;
    };
    c.get_eof = [](const H5FD_t* file, H5FD_mem_t) { return self(file).end_of_file_; };
    c.read = [](H5FD_t* file, H5FD_mem_t, hid_t, haddr_t offset, std::size_t size, void* out) {
      return self(file).read(offset, {static_cast<std::byte*>(out), size});
    };
    c.write = [](H5FD_t* file, H5FD_mem_t, hid_t, haddr_t offset, std::size_t size,
                 const void* in) -> herr_t {
      return status_of(
          [&] { self(file).write(offset, {static_cast<const std::byte*>(in), size}); });
    };
    c.truncate = [](H5FD_t* file, hid_t, hbool_t closing) -> herr_t {
      address_driver& driver = self(file);
      if (!closing) return 0;
      driver.end_of_file_ = driver.end_of_allocation_;
      driver.attempt([&] { driver.target_.resize(driver.end_of_file_); });
      return 0;
    };
    return c;
  }

  haddr_t allocate(H5FD_mem_t type, hsize_t size) {
    const bool metadata = type != H5FD_MEM_DRAW && type != H5FD_MEM_GHEAP;
    haddr_t& next = metadata && size <= front_end_ - front_ ? front_ : end_of_allocation_;
    return std::exchange(next, next + size);
  }

  template <class Action>
  void attempt(Action action) noexcept {
    try {
      if (!failure_) action();
    } catch (...) {
      failure_ = std::current_exception();
    }
  }

  herr_t read(haddr_t offset, bytes out) noexcept {
    try {
      target_.read_padded(offset, out);
    } catch (...) {
      failure_ = std::current_exception();
      return -1;
    }
    for (const auto& [start, data] : unwritten_) {
      const haddr_t first = std::max(start, offset);
      const haddr_t last = std::min(start + data.size(), offset + out.size());
      if (first < last) std::memcpy(&out[first - offset], &data[first - start], last - first);
    }
    return 0;
  }

  void write(haddr_t offset, const_bytes in) {
    end_of_file_ = std::max(end_of_file_, offset + in.size());
    if (in.data() == marker_) {
      noted_ = {offset, in.size()};
      return;
    }
    attempt([&] { target_.write(offset, in); });
    unsynced_ += in.size();
    if (unsynced_ >= 4 * mib) {
      unsynced_ = 0;
      target_.start_sync(0, offset);
    }
    if (failure_) unwritten_.emplace_back(offset, std::vector<std::byte>(in.begin(), in.end()));
  }

  std::uint64_t noted(std::uint64_t size) {
    const auto [offset, noted_size] = std::exchange(noted_, {});
    if (noted_size != size) fail("libhdf5 reserved {} bytes in place of {}", noted_size, size);
    if (offset + size > preallocated_) {
      const std::uint64_t start = std::max(offset, preallocated_);
      preallocated_ = offset + size + std::clamp<std::uint64_t>(offset, 8 * mib, 64 * mib);
      target_.preallocate(start, preallocated_ - start);
    }
    return offset;
  }

  const file& target_;
  void* marker_;
  open_file opened_{};
  handle id_;
  handle transfer_;
  haddr_t end_of_allocation_ = 0;
  haddr_t end_of_file_ = 0;
  std::uint64_t preallocated_ = 256 * kib;  // A smaller file gains nothing.
  std::uint64_t unsynced_ = 0;
  haddr_t front_ = 0;
  haddr_t front_end_ = 0;
  std::pair<haddr_t, std::uint64_t> noted_;
  std::exception_ptr failure_;
  std::vector<std::pair<haddr_t, std::vector<std::byte>>> unwritten_;
};

}  // namespace wharf::hdf5
