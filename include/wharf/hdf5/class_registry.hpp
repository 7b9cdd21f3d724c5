#pragma once

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <map>
#include <string>
#include <system_error>
#include <vector>

#include <dlfcn.h>

#include <wharf/core/handle.hpp>
#include <wharf/hdf5/array_conversion.hpp>
#include <wharf/hdf5/library.hpp>

namespace wharf::hdf5 {

/// One stage of a dataset's filter pipeline, as it is stored.
struct filter_spec {
  H5Z_filter_t id = 0;
  unsigned flags = H5Z_FLAG_OPTIONAL;
  std::vector<unsigned> values{};
  std::string name{};

  /// Whether both turn the same bytes into the same bytes.
  bool operator==(const filter_spec& other) const {
    return id == other.id && values == other.values;
  }
  friend void serialize(auto& archive, filter_spec& self) {
    archive(self.id, self.flags, self.values, self.name);
  }
};

inline std::vector<filter_spec> filters_of(hid_t creation_list) {
  std::vector<filter_spec> filters(
      static_cast<std::size_t>(check(H5Pget_nfilters(creation_list), "list the filters")));
  for (unsigned place = 0; filter_spec & filter : filters) {
    std::size_t count = 256;  // The most that libhdf5 hands out.
    filter.values.resize(count);
    filter.name.resize(256);
    filter.id =
        check(H5Pget_filter2(creation_list, place++, &filter.flags, &count, filter.values.data(),
                             filter.name.size(), filter.name.data(), nullptr),
              "examine a filter");
    if (count > filter.values.size()) fail("filter {} has over 256 parameters", filter.id);
    filter.values.resize(count);
    filter.name.resize(filter.name.find('\0'));
  }
  return filters;
}

/// Adds filters, link classes and a type conversion to libhdf5 for the length of a job, and takes
/// them out again when the last registry in the process goes. Use it under the library lock.
class class_registry {
 public:
  class_registry() {
    const library_lock lock;
    ++shared().users;
  }
  class_registry(const class_registry&) = delete;
  class_registry& operator=(const class_registry&) = delete;
  ~class_registry() {
    const library_lock lock;
    state& all = shared();
    if (--all.users > 0) return;
    for (const auto& [id, filter] : all.filters)
      if (filter.added) H5Zunregister(id);
    for (const H5L_type_t type : all.link_types) H5Lunregister(type);
    if (all.converts_arrays)
      H5Tunregister(H5T_PERS_SOFT, nullptr, H5I_INVALID_HID, H5I_INVALID_HID, convert_arrays);
    all = {};
  }

  /// Whether libhdf5 can run the filter. If it has no plugin for it, `fallback` is registered.
  bool load(H5Z_filter_t id, const H5Z_class2_t* fallback = nullptr) {
    const auto [place, is_new] = state_.filters.try_emplace(id);
    known_filter& filter = place->second;
    if (!is_new) return filter.runs;
    filter.runs = H5Zfilter_avail(id) > 0;
    if (filter.runs || id < H5Z_FILTER_RESERVED) return filter.runs;
    // One plugin that fails to load ends libhdf5's own search.
    const void* found = find_plugin(id);
    if (!found) found = fallback;
    if (found) filter.runs = filter.added = H5Zregister(found) >= 0;
    return filter.runs;
  }

  /// Lets datasets be created with a filter that `load` did not find.
  void stand_in_for(const filter_spec& missing) {
    known_filter& filter = state_.filters[missing.id];
    if (filter.runs || filter.added || missing.id < H5Z_FILTER_RESERVED) return;
    filter.name = missing.name;
    register_inert(missing.id, filter.name);
    filter.added = true;
  }

  /// Calls `create` while the plugins among `filters` cannot rewrite their parameters, which some
  /// do each time a dataset is created. `create` must not encode any data.
  template <class Create>
  handle with_parameters_pinned(const std::vector<filter_spec>& filters, Create create) {
    std::vector<const void*> swapped;
    const wharf::detail::on_exit restore([&] {
      for (const void* real : swapped) H5Zregister(real);
    });
    for (const filter_spec& spec : filters) {
      if (spec.id < H5Z_FILTER_RESERVED || !load(spec.id)) continue;
      known_filter& filter = state_.filters[spec.id];
      if (!filter.plugin) filter.plugin = find_plugin(spec.id);
      if (!filter.plugin) continue;
      swapped.push_back(filter.plugin);
      register_inert(spec.id, spec.name);
    }
    return create();
  }

  /// Whether a plugin works out some of its parameters from the dataset.
  static bool sets_parameters(H5Z_filter_t id) {
    const auto* const plugin =
        static_cast<const H5Z_class2_t*>(id < H5Z_FILTER_RESERVED ? nullptr : find_plugin(id));
    return plugin != nullptr && plugin->set_local != nullptr;
  }

  /// Lets links of a user-defined class be read and created, though not followed.
  void load_link_class(H5L_type_t type) {
    if (type < H5L_TYPE_UD_MIN || H5Lis_registered(type) > 0) return;
    H5L_class_t inert{};
    inert.version = H5L_LINK_CLASS_T_VERS;
    inert.id = type;
    inert.trav_func = [](const char*, hid_t, const void*, std::size_t, hid_t, hid_t) -> hid_t {
      return H5I_INVALID_HID;
    };
    inert.query_func = [](const char*, const void* value, std::size_t size, void* out,
                          std::size_t room) {
      if (out && size > 0) std::memcpy(out, value, std::min(size, room));
      return static_cast<ssize_t>(size);
    };
    check(H5Lregister(&inert), "register a link class");
    state_.link_types.push_back(type);
  }

  /// Lets values of this layout be written without harm.
  void load_conversions(const element_layout& layout) {
    if (state_.converts_arrays || !needs_array_conversion(layout)) return;
    const hsize_t one = 1;
    const handle any_array(H5Tarray_create2(H5T_NATIVE_INT, 1, &one), "make a type");
    check(H5Tregister(H5T_PERS_SOFT, "wharf arrays", any_array, any_array, convert_arrays),
          "register a conversion");
    state_.converts_arrays = true;
    // Compounds still point at the array conversions just replaced, until something is
    // unregistered.
    check(H5Tunregister(H5T_PERS_SOFT, "wharf nothing", H5I_INVALID_HID, H5I_INVALID_HID, nullptr),
          "register a conversion");
  }

 private:
  struct known_filter {
    bool runs = false;
    bool added = false;
    const void* plugin = nullptr;
    std::string name;
  };
  struct state {
    int users = 0;
    std::map<H5Z_filter_t, known_filter> filters;
    std::vector<H5L_type_t> link_types;
    bool converts_arrays = false;
  };

  static state& shared() {
    static state instance;
    return instance;
  }

  static void register_inert(H5Z_filter_t id, const std::string& name) {
    const auto refuse = [](unsigned, std::size_t, const unsigned*, std::size_t, std::size_t*,
                           void**) { return std::size_t{0}; };
    const H5Z_class2_t inert{
        H5Z_CLASS_T_VERS, id,      1,     1, name.empty() ? nullptr : name.c_str(),
        nullptr,          nullptr, refuse};
    check(H5Zregister(&inert), "register a filter");
  }

  /// The filter's class, from a library on libhdf5's plugin path. The library stays loaded.
  static const void* find_plugin(H5Z_filter_t id) {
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
        if (!name.starts_with("lib") || name.find(".so") == std::string::npos) continue;
        void* const library = dlopen(entry.path().c_str(), RTLD_LAZY);
        if (!library) continue;
        const auto type =
            reinterpret_cast<H5PL_type_t (*)()>(dlsym(library, "H5PLget_plugin_type"));
        const auto info =
            reinterpret_cast<const void* (*)()>(dlsym(library, "H5PLget_plugin_info"));
        if (type && info && type() == H5PL_TYPE_FILTER && info() &&
            static_cast<const H5Z_class2_t*>(info())->id == id)
          return info();
        dlclose(library);
      }
    }
    return nullptr;
  }

  state& state_ = shared();
};

}  // namespace wharf::hdf5
