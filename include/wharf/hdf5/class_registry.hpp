#pragma once

#include <algorithm>
#include <cstring>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include <wharf/core/handle.hpp>
#include <wharf/hdf5/array_conversion.hpp>
#include <wharf/hdf5/filter_spec.hpp>
#include <wharf/hdf5/library.hpp>
#include <wharf/hdf5/plugin_search.hpp>

namespace wharf::hdf5 {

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
    // libhdf5 keeps a filter that an open dataset uses, and points at its name: try again next
    // time.
    std::erase_if(all.filters, [](const auto& each) {
      return !each.second.added || H5Zunregister(each.first) >= 0;
    });
    for (const H5L_type_t type : all.link_types) H5Lunregister(type);
    if (all.converts_arrays)
      H5Tunregister(H5T_PERS_SOFT, nullptr, H5I_INVALID_HID, H5I_INVALID_HID, convert_arrays);
    all = {.filters = std::move(all.filters)};
  }

  /// Whether libhdf5 can run the filter. If it has no plugin for it, `fallback` is registered.
  bool load(H5Z_filter_t id, const H5Z_class2_t* fallback = nullptr) {
    const auto [place, is_new] = state_.filters.try_emplace(id);
    known_filter& filter = place->second;
    if (!is_new) return filter.runs;
    filter.runs = H5Zfilter_avail(id) > 0;
    if (filter.runs || id < H5Z_FILTER_RESERVED) return filter.runs;
    // One plugin that fails to load ends libhdf5's own search.
    const H5Z_class2_t* found = plugin_for(id);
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
    std::vector<const H5Z_class2_t*> swapped;
    const wharf::detail::on_exit restore([&] {
      for (const H5Z_class2_t* real : swapped) H5Zregister(real);
    });
    for (const filter_spec& spec : filters) {
      const H5Z_class2_t* const plugin = load(spec.id) ? plugin_for(spec.id) : nullptr;
      if (!plugin) continue;
      swapped.push_back(plugin);
      register_inert(spec.id, spec.name);
    }
    return create();
  }

  /// Whether a plugin works out some of its parameters from the dataset. A registry must exist.
  static bool sets_parameters(H5Z_filter_t id) {
    const H5Z_class2_t* const plugin = plugin_for(id);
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
    std::string name;
  };
  struct state {
    int users = 0;
    std::map<H5Z_filter_t, known_filter> filters{};
    std::map<H5Z_filter_t, const H5Z_class2_t*> plugins{};  // Null where the search found none.
    std::vector<H5L_type_t> link_types{};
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

  static const H5Z_class2_t* plugin_for(H5Z_filter_t id) {
    if (id < H5Z_FILTER_RESERVED) return nullptr;
    auto& plugins = shared().plugins;
    const auto found = plugins.find(id);
    return found != plugins.end() ? found->second : plugins[id] = find_plugin(id);
  }

  state& state_ = shared();
};

}  // namespace wharf::hdf5
