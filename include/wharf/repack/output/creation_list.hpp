#pragma once

#include <cstddef>
#include <vector>

#include <wharf/repack/copy/lent_filters.hpp>
#include <wharf/repack/dataset.hpp>

namespace wharf::detail {

inline void apply_fill_settings(hid_t list, const storage& form, hid_t type) {
  check(H5Pset_alloc_time(list, form.allocation_time), "set the allocation time");
  check(H5Pset_fill_time(list, form.fill_time), "set the fill time");
  if (!form.fill.empty() || form.fill_state == H5D_FILL_VALUE_UNDEFINED)
    check(H5Pset_fill_value(list, type, form.fill.empty() ? nullptr : form.fill.data()),
          "set the fill value");
}

/// The dataset creation list for a form whose values are in the file.
inline handle creation_list(const storage& form, hid_t type) {
  handle list = hdf5::new_list(H5P_DATASET_CREATE);
  if (form.is_chunked())
    check(H5Pset_chunk(list, static_cast<int>(form.chunk.size()), form.chunk.data()),
          "set the chunk shape");
  else if (form.layout == layout_kind::compact)
    check(H5Pset_layout(list, H5D_COMPACT), "set the layout");
  if (form.unfiltered_edges)
    check(H5Pset_chunk_opts(list, H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS), "set the chunk options");
  for (const filter_spec& filter : form.filters) {
    const std::vector<unsigned>& values = filter.given ? *filter.given : filter.values;
    check(H5Pset_filter(list, filter.id, filter.flags, values.size(), values.data()),
          "set a filter");
  }
  apply_fill_settings(list, form, type);
  return list;
}

/// The same for a virtual or external dataset, with the sources of `original`.
inline handle creation_list_like(hid_t original, const storage& form, hid_t type) {
  handle list(H5Dget_create_plist(original), "read its storage settings");
  // Its fill settings may point at a shared header message of the input. No setter clears that.
  std::size_t size = 0;
  check(H5Pget_size(list, "fill_value", &size), "reset the fill value");
  std::vector<std::byte> defaults(size);
  check(H5Pget(hdf5::new_list(H5P_DATASET_CREATE), "fill_value", defaults.data()),
        "reset the fill value");
  check(H5Pset(list, "fill_value", defaults.data()), "reset the fill value");
  apply_fill_settings(list, form, type);
  return list;
}

/// Calls `create`, which makes a dataset of this form, so that it gets the form's filters.
template <class Create>
handle create_with_filters(hdf5::class_registry& classes, const storage& form,
                           const Create& create) {
  load_filters(classes, form.filters);
  if (!form.pinned) return create();
  handle made = classes.with_parameters_pinned(form.filters, create);
  if (hdf5::filters_of(handle(H5Dget_create_plist(made), "examine a dataset")) != form.filters)
    fail("a filter's parameters cannot be kept, as it is not on libhdf5's plugin path");
  return made;
}

}  // namespace wharf::detail
