#pragma once

#include <compare>
#include <cstddef>
#include <utility>

#include <wharf/core/file.hpp>
#include <wharf/hdf5/driver_class.hpp>
#include <wharf/hdf5/library.hpp>

namespace wharf::hdf5 {

/// A file driver that never locks or changes a file, even one that libhdf5 opens for writing. It
/// does that to follow an external reference, and then rewrites the superblock.
class read_only_driver {
 public:
  static handle new_access_list() {
    H5FD_class_t c = new_driver_class("wharf-read-only", 488);
    c.open = [](const char* name, unsigned, hid_t, haddr_t) {
      open_file* opened = nullptr;
      status_of([&] { opened = new open_file(file(name, O_RDONLY)); });
      return static_cast<H5FD_t*>(opened);
    };
    c.close = [](H5FD_t* each) -> herr_t {
      delete &self(each);
      return 0;
    };
    c.cmp = [](const H5FD_t* a, const H5FD_t* b) {
      const auto order = identity_of(self(a).status) <=> identity_of(self(b).status);
      return static_cast<int>(std::is_gt(order)) - static_cast<int>(std::is_lt(order));
    };
    c.get_eoa = [](const H5FD_t* each, H5FD_mem_t) { return self(each).end_of_allocation; };
    c.set_eoa = [](H5FD_t* each, H5FD_mem_t, haddr_t end) -> herr_t {
      static_cast<open_file*>(each)->end_of_allocation = end;
      return 0;
    };
    c.get_eof = [](const H5FD_t* each, H5FD_mem_t) {
      return static_cast<haddr_t>(self(each).status.st_size);
    };
    c.read = [](H5FD_t* each, H5FD_mem_t, hid_t, haddr_t offset, std::size_t size, void* data) {
      const bytes out(static_cast<std::byte*>(data), size);
      return status_of([&] { self(each).source.read_padded(offset, out); });
    };
    c.write = [](H5FD_t*, H5FD_mem_t, hid_t, haddr_t, std::size_t, const void*) { return 0; };

    handle list = new_list(H5P_FILE_ACCESS);
    check(H5Pset_driver(list, handle(H5FDregister(&c), "register a file driver"), nullptr),
          "choose a file driver");
    return list;
  }

 private:
  struct open_file : H5FD_t {
    explicit open_file(file opened)
        : H5FD_t(), source(std::move(opened)), status(source.status()) {}

    file source;
    struct stat status;
    haddr_t end_of_allocation = 0;
  };

  static const open_file& self(const H5FD_t* each) { return *static_cast<const open_file*>(each); }
};

}  // namespace wharf::hdf5
