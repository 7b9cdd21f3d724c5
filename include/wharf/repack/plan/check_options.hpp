#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include <wharf/repack/copy/lent_filters.hpp>
#include <wharf/repack/input/source.hpp>
#include <wharf/repack/output/file_settings.hpp>
#include <wharf/repack/plan/filter_specs.hpp>
#include <wharf/repack/plan/requests.hpp>

namespace wharf::detail {

inline constexpr std::size_t least_memory = 4 * mib;

/// Throws for options that no input could satisfy.
inline void check_options(const repack_options& options, hdf5::class_registry& classes) {
  if (options.memory < least_memory)
    fail("the memory budget must be at least {} MiB", least_memory / mib);
  check_format(options.format);
  const auto check_request = [&](const std::vector<filter>& filters, const layout& wanted) {
    check_layout(wanted);
    for (const filter_spec& spec : specs_of(filters)) {
      unsigned abilities = 0;
      if (spec.id == H5Z_FILTER_SHUFFLE || has_codec(spec)) continue;
      if (!load_filter(classes, spec.id))
        fail("filter {} is not installed; put its plugin on HDF5_PLUGIN_PATH", spec.id);
      if (H5Zget_filter_info(spec.id, &abilities) < 0 ||
          (abilities & H5Z_FILTER_CONFIG_ENCODE_ENABLED) == 0)
        fail("filter {} is installed without its encoder", spec.id);
    }
  };
  check_request(options.filters, options.layout);
  for (const object_request& each : options.objects) check_request(each.filters, each.layout);

  if (!is_native(options.source.connector) || !is_native(options.destination.connector))
    fail("only the native VOL connector can be used: {}",
         H5_VERSION_GE(1, 12, 0) ? "the workers need the bytes of a file"
                                 : "libhdf5 " H5_PACKAGE_VERSION " has no others");
  const plugin_choice& driver = options.destination.driver;
  const std::string name =
      driver.name.empty() && !driver.value ? "sec2" : source_driver("", driver);
  if (name != "sec2" && name != "core" && name != "stdio" && name != "log" && name != "direct")
    fail(
        "the output is always one plain file, which the file driver {} does not write; h5repart "
        "can split it",
        name.empty() ? std::to_string(*driver.value) : name);
}

}  // namespace wharf::detail
