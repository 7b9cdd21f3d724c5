#pragma once

// Turns libhdf5's property lists into the catalog's values. The output gets new lists: the input's
// carry its heap addresses, layout version and external files.

#include <algorithm>
#include <cstdint>
#include <utility>

#include <wharf/repack/input/catalog.hpp>

namespace wharf::detail {

inline void read_attribute_settings(hid_t creation_list, object_settings& settings) {
  check(H5Pget_attr_creation_order(creation_list, &settings.attribute_order), "read a setting");
  check(H5Pget_attr_phase_change(creation_list, &settings.max_compact_attributes,
                                 &settings.min_dense_attributes),
        "read a setting");
}

inline void read_link_settings(hid_t creation_list, object_settings& settings) {
  check(H5Pget_link_creation_order(creation_list, &settings.link_order), "read a setting");
  check(H5Pget_link_phase_change(creation_list, &settings.max_compact_links,
                                 &settings.min_dense_links),
        "read a setting");
}

inline layout_kind layout_of(hid_t creation_list) {
  switch (check(H5Pget_layout(creation_list), "read the layout")) {
    case H5D_COMPACT:
      return layout_kind::compact;
    case H5D_CONTIGUOUS:
      return check(H5Pget_external_count(creation_list), "read the layout") > 0
                 ? layout_kind::external
                 : layout_kind::contiguous;
    case H5D_CHUNKED:
      return layout_kind::chunked;
    case H5D_VIRTUAL:
      return layout_kind::virtual_;
    default:
      fail("its layout is unknown");
  }
}

inline storage storage_of(hid_t creation_list, const type_table& types, index type) {
  storage form;
  form.type = type;
  form.encoded_type = types[type].encoded;
  form.element_size = types[type].layout.size;
  form.layout = layout_of(creation_list);
  if (form.is_chunked()) {
    form.chunk.resize(H5S_MAX_RANK);
    const int rank =
        check(H5Pget_chunk(creation_list, H5S_MAX_RANK, form.chunk.data()), "read the chunk shape");
    form.chunk.resize(static_cast<std::size_t>(rank));
    form.filters = hdf5::filters_of(creation_list);
    unsigned chunk_options = 0;
    check(H5Pget_chunk_opts(creation_list, &chunk_options), "read the chunk options");
    form.unfiltered_edges = (chunk_options & H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS) != 0;
  }
  check(H5Pget_alloc_time(creation_list, &form.allocation_time), "read the allocation time");
  check(H5Pget_fill_time(creation_list, &form.fill_time), "read the fill time");
  check(H5Pfill_value_defined(creation_list, &form.fill_state), "read the fill value");
  if (form.fill_state == H5D_FILL_VALUE_USER_DEFINED && types[type].layout.self_contained()) {
    form.fill.resize(form.element_size);
    check(H5Pget_fill_value(creation_list, types[type].id, form.fill.data()),
          "read the fill value");
  }
  return form;
}

/// The fill value of any type, as the only element. It is zeros if the user defined none.
inline hdf5::values read_fill(hid_t open_dataset, const storage& form, const type_entry& type) {
  hdf5::values fill(type.layout, 1);
  if (form.fill_state == H5D_FILL_VALUE_USER_DEFINED)
    check(H5Pget_fill_value(handle(H5Dget_create_plist(open_dataset), "read its storage settings"),
                            type.id, fill.data()),
          "read the fill value");
  return fill;
}

/// Fills in where the values of an open dataset are stored. `d.space` is already set. Returns
/// whether they can be read from `image`.
inline bool locate_values(hid_t open_dataset, haddr_t header,
                          const std::optional<hdf5::format::image>& image, const storage& form,
                          dataset& d) {
  const std::uint64_t logical_bytes = volume({d.space.elements()}, form.element_size);
  if (form.is_chunked()) {
    if (form.chunk.size() != d.space.extent.size() || form.chunk_bytes() == 0)
      fail("its chunk shape does not fit its extent");
    const hdf5::chunk_grid grid{d.space, form.chunk, form.chunk_bytes()};
    auto listed = image ? hdf5::read_chunk_index(*image, header, grid) : std::nullopt;
    d.chunks = listed ? std::move(*listed) : hdf5::probe_chunks(open_dataset, grid);
    for (const stored_chunk& chunk : d.chunks) d.stored_bytes += chunk.size;
    return listed.has_value();
  }
  if (form.is_elsewhere()) return false;
  d.stored_bytes = H5Dget_storage_size(open_dataset);
  if (form.layout != layout_kind::contiguous || !image || d.stored_bytes != logical_bytes)
    return false;
  if (d.stored_bytes > 0) d.offset = H5Dget_offset(open_dataset);
  return true;
}

/// Whether there is anything to read.
inline bool has_values(const dataset& d, const storage& source) {
  return d.space.elements() > 0 && (d.stored_bytes > 0 || source.is_elsewhere());
}

}  // namespace wharf::detail
