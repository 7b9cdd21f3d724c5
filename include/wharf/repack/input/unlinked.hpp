#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>

#include <wharf/repack/copy/lent_filters.hpp>
#include <wharf/repack/input/describe.hpp>
#include <wharf/repack/input/references.hpp>
#include <wharf/repack/input/slab_reader.hpp>

namespace wharf::detail {

/// The addresses, not in the catalog, that an object's references name. Each maps to whether
/// anything names it but a dimension scale's list of its users.
inline std::map<haddr_t, bool> unlinked_targets(const catalog& input, index place,
                                                std::size_t memory, hdf5::class_registry& classes,
                                                const std::function<void()>& tick) {
  const object& about = input.objects[place];
  std::map<haddr_t, bool> found;
  const auto search = [&](hdf5::values&& data, bool is_needed) {
    for_each_local_reference(data, input.files.id(about.file), [&](const reference& each) {
      const std::optional<haddr_t> address = each.target();
      if (address && input.find(about.file, *address) == no_index) found[*address] |= is_needed;
    });
  };
  for (const attribute& each : about.attributes)
    if (const type_entry& type = input.types[each.type]; type.layout.has_references)
      search(read_values(open_attribute(input.open(place), each.name), each, type),
             each.name != "REFERENCE_LIST");
  if (about.kind != H5O_TYPE_DATASET) return found;

  const dataset& d = input.table.datasets[about.detail];
  const storage& source = input.table.source(d);
  if (!input.types[source.type].layout.has_references) return found;
  load_filters(classes, source.filters);
  search(read_fill(input.open(place), source, input.types[source.type]), true);
  if (!has_values(d, source) || source.layout == layout_kind::virtual_) return found;
  for (slab_reader slabs = read_slabs(input, d, false, memory); auto slab = slabs.next(); tick())
    search(std::move(slab->data), true);
  return found;
}

}  // namespace wharf::detail
