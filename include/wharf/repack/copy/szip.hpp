#pragma once

// SZIP as libhdf5 frames it, by the libaec that libhdf5 has loaded, but on any thread.

#include <cstddef>
#include <cstdint>
#include <cstring>

#include <dlfcn.h>

#include <wharf/core/bytes.hpp>
#include <wharf/core/handle.hpp>
#include <wharf/hdf5/datatype.hpp>
#include <wharf/hdf5/filter_spec.hpp>

namespace wharf::detail {

class szip_coder {
 public:
  static constexpr std::size_t header_size = 4;

  /// `filter` must have the values that libhdf5 stores, not only the two that a user gives.
  static bool can_run(const hdf5::filter_spec& filter) {
    const auto within = [&](std::size_t place, unsigned most) {
      return filter.values[place] > 0 && filter.values[place] <= most;
    };
    return filter.id == H5Z_FILTER_SZIP && filter.values.size() == 4 && within(1, 32) &&
           within(2, 64) && within(3, 4096) && library().compress != nullptr &&
           library().decompress != nullptr;
  }

  explicit szip_coder(const hdf5::filter_spec& filter)
      : settings_{static_cast<int>(filter.values[0]), static_cast<int>(filter.values[2]),
                  static_cast<int>(filter.values[1]), static_cast<int>(filter.values[3])} {}

  /// `out` has room for `in` and the header. Returns the size written, or 0 if it would need more.
  std::size_t compress(const_bytes in, bytes out) {
    const auto plain = static_cast<std::uint32_t>(in.size());
    std::memcpy(out.data(), &plain, header_size);
    std::size_t size = in.size();
    const int status =
        library().compress(out.data() + header_size, &size, in.data(), in.size(), &settings_);
    return status == 0 ? header_size + size : 0;
  }

  std::size_t decompress(const_bytes in, bytes out) {
    std::size_t size = in.size() < header_size ? SIZE_MAX : hdf5::load<std::uint32_t>(in.data());
    if (size > out.size() || library().decompress(out.data(), &size, in.data() + header_size,
                                                  in.size() - header_size, &settings_) != 0)
      fail("its SZIP data is damaged");
    return size;
  }

 private:
  /// SZ_com_t
  struct settings {
    int options, bits_per_pixel, pixels_per_block, pixels_per_scanline;
  };
  using function = int (*)(void*, std::size_t*, const void*, std::size_t, settings*);
  struct functions {
    function compress;
    function decompress;
  };

  static const functions& library() {
    static const functions found{find("SZ_BufftoBuffCompress"), find("SZ_BufftoBuffDecompress")};
    return found;
  }

  /// The original SZIP library has the same functions, and keeps its state in globals.
  static function find(const char* name) {
    void* const found = dlsym(RTLD_DEFAULT, name);
    Dl_info home{};
    if (!found || dladdr(found, &home) == 0) return nullptr;
    const unique_handle<void, dlclose> owner(dlopen(home.dli_fname, RTLD_LAZY | RTLD_NOLOAD));
    return owner && dlsym(owner.get(), "aec_buffer_encode") ? reinterpret_cast<function>(found)
                                                            : nullptr;
  }

  settings settings_;
};

}  // namespace wharf::detail
