#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <system_error>

#include <dlfcn.h>

#include <wharf/hdf5/library.hpp>

namespace wharf::hdf5 {

/// The filter's class, from a library on libhdf5's plugin path. Libraries stay loaded.
inline const H5Z_class2_t* find_plugin(H5Z_filter_t id) {
  unsigned enabled = 0;
  unsigned folders = 0;
  check(H5PLget_loading_state(&enabled), "examine the plugin path");
  if ((enabled & H5PL_FILTER_PLUGIN) != 0) check(H5PLsize(&folders), "examine the plugin path");
  for (unsigned folder = 0; folder < folders; ++folder) {
    const std::string path =
        read_text([&](char* text, std::size_t size) { return H5PLget(folder, text, size); },
                  "examine the plugin path");
    std::error_code unreadable;
    for (const auto& entry : std::filesystem::directory_iterator(path, unreadable)) {
      const std::string name = entry.path().filename();
      if (!name.starts_with("lib") || !name.contains(".so")) continue;
      // None is closed: some bring OpenMP's runtime, which leaks each time that it is loaded.
      void* const library = dlopen(entry.path().c_str(), RTLD_LAZY);
      if (!library) continue;
      const auto type = reinterpret_cast<H5PL_type_t (*)()>(dlsym(library, "H5PLget_plugin_type"));
      const auto info = reinterpret_cast<const void* (*)()>(dlsym(library, "H5PLget_plugin_info"));
      if (type && info && type() == H5PL_TYPE_FILTER) {
        const auto* const filter = static_cast<const H5Z_class2_t*>(info());
        if (filter && filter->id == id) return filter;
      }
    }
  }
  return nullptr;
}

}  // namespace wharf::hdf5
