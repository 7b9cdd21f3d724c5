#pragma once

// Lists a dataset's stored chunks in time proportional to their number. libhdf5 cannot: its
// queries walk the whole index on each call, or visit every chunk that might exist, and give wrong
// coordinates for some extensible arrays.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include <wharf/hdf5/format/arrays.hpp>
#include <wharf/hdf5/format/btrees.hpp>
#include <wharf/hdf5/format/layout_message.hpp>
#include <wharf/hdf5/objects.hpp>

namespace wharf::hdf5 {

/// Opens the bytes behind an open HDF5 file. Returns nothing if they are not one plain file with
/// all its metadata in place, as under another driver or with a cache image.
inline std::optional<format::image> image_of(hid_t open_file) {
  const handle access(H5Fget_access_plist(open_file), "examine a file");
  const handle creation(H5Fget_create_plist(open_file), "examine a file");
  haddr_t cache_image = HADDR_UNDEF;
  hsize_t cache_image_size = 0;
  check(H5Fget_mdc_image_info(open_file, &cache_image, &cache_image_size), "examine a file");
  if (H5Pget_driver(access) != H5FD_SEC2 || cache_image_size > 0) return std::nullopt;

  format::image image;
  hsize_t user_block = 0;
  check(H5Pget_userblock(creation, &user_block), "examine a file");
  check(H5Pget_sizes(creation, &image.address_size, &image.length_size), "examine a file");
  if (image.address_size > 8 || image.length_size > 8) return std::nullopt;
  check(H5Fflush(open_file, H5F_SCOPE_LOCAL), "flush a file");  // The caller may be writing it.
  void* descriptor = nullptr;
  check(H5Fget_vfd_handle(open_file, access, &descriptor), "examine a file");
  // Opened anew: a duplicate would hold libhdf5's lock on the file.
  image.source = file(file_name_of(open_file), O_RDONLY);
  struct stat status{};
  if (fstat(*static_cast<int*>(descriptor), &status) != 0 ||
      identity_of(status) != image.source.identity())
    return std::nullopt;
  image.size = image.source.size();
  image.base = user_block;
  return image;
}

/// Reads the index of the chunked dataset whose object header is at `header`. Returns nothing for
/// a format newer than this code.
inline std::optional<std::vector<stored_chunk>> read_chunk_index(const format::image& file,
                                                                 haddr_t header,
                                                                 const chunk_grid& grid) {
  using format::index_kind;
  format::block_reader blocks(file);
  const std::optional<format::index_root> root = format::find_index(blocks, header);
  if (!root) return std::nullopt;
  if (root->address == format::no_address || grid.space.elements() == 0)
    return std::vector<stored_chunk>();
  const bool has_slots = root->kind >= index_kind::implicit && root->kind != index_kind::btree2;
  if (has_slots && !std::ranges::equal(grid.space.extent, grid.space.limit, std::less_equal()))
    format::damaged("the extent is larger than its maximum");
  format::chunk_list chunks(file, grid);
  switch (root->kind) {
    case index_kind::btree1:
      format::read_btree1(blocks, root->address, chunks);
      break;
    case index_kind::single:
      chunks.add({root->address, root->single_size.value_or(grid.chunk_bytes), root->single_mask});
      break;
    case index_kind::implicit:
      for (hsize_t slot = 0, slots = volume(tile_counts(grid.space.limit, grid.chunk));
           slot < slots; ++slot) {
        if (!file.holds(root->address, (slot + 1) * grid.chunk_bytes))
          format::damaged("a chunk lies outside the file");
        chunks.add_slot(slot, {root->address + slot * grid.chunk_bytes, grid.chunk_bytes});
      }
      break;
    case index_kind::fixed_array:
      format::array_reader(blocks, chunks).read_fixed(root->address);
      break;
    case index_kind::extensible_array:
      format::array_reader(blocks, chunks).read_extensible(root->address);
      break;
    case index_kind::btree2:
      format::btree2_reader(blocks, chunks).read(root->address);
      break;
  }
  return std::move(chunks).sorted();
}

}  // namespace wharf::hdf5
