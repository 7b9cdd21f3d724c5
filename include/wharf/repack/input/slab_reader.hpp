#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <wharf/hdf5/values.hpp>
#include <wharf/repack/input/catalog.hpp>

namespace wharf::detail {

/// The dataspaces that move `area` of a dataset to or from a buffer of just that shape.
struct selection {
  selection(hid_t open_dataset, const box& area)
      : in_file(H5Dget_space(open_dataset), "examine a dataset"),
        in_memory(hdf5::make_space(area.size)) {
    if (area.rank() > 0)
      check(H5Sselect_hyperslab(in_file, H5S_SELECT_SET, area.start.data(), nullptr,
                                area.size.data(), nullptr),
            "select a slab");
  }

  handle in_file;
  handle in_memory;
};

/// Goes through a dataset's values by way of libhdf5, a bounded slab at a time.
class slab_reader {
 public:
  struct slab {
    box area;
    hdf5::values data;
  };

  /// Slabs are made of whole `tile`s where memory allows. With `only`, they are those tiles alone.
  slab_reader(handle open_dataset, const type_entry& type, const coords& extent, const coords& tile,
              std::optional<std::span<const stored_chunk>> only, std::size_t memory)
      : dataset_(std::move(open_dataset)),
        type_(type),
        all_(whole(extent)),
        memory_(memory),
        most_elements_(std::max<hsize_t>(1, memory / type.layout.size)),
        only_(only),
        tiles_(all_,
               only ? tile
                    : grown(tile, extent, std::min<hsize_t>(most_elements_, usual_elements()))) {}

  /// The slab's strings and sequences last until the next call.
  std::optional<slab> next() {
    for (;;) {
      if (waiting_.empty()) {
        if (place_ == (only_ ? only_->size() : tiles_.count())) return std::nullopt;
        waiting_.push_back(intersection(tiles_[only_ ? (*only_)[place_].number : place_], all_));
        ++place_;
      }
      box area = std::move(waiting_.back());
      waiting_.pop_back();
      const hsize_t count = volume(area.size);
      if (count <= most_elements_) {
        if (auto data = try_read(area, count)) return slab{std::move(area), std::move(*data)};
        most_elements_ = count / 2;
      }
      split(std::move(area));
    }
  }

 private:
  /// Enough to hide the cost of a call, and few enough to stay in the caches.
  hsize_t usual_elements() const {
    return (type_.layout.self_contained() ? 4 * mib : 64 * kib) / type_.layout.size;
  }

  std::optional<hdf5::values> try_read(const box& area, hsize_t count) {
    hdf5::values data(type_.layout, count, true);
    const hid_t transfer =
        pool_.restart(count > 1 ? memory_ : std::numeric_limits<std::size_t>::max());
    const selection spaces(dataset_, area);
    if (H5Dread(dataset_, type_.id, spaces.in_memory, spaces.in_file, transfer, data.data()) >= 0)
      return data;
    data.forget();
    if (!pool_.exhausted()) check(-1, "read its values");
    return std::nullopt;
  }

  void split(box first) {
    std::size_t axis = 0;
    while (first.size[axis] == 1) ++axis;
    box second = first;
    first.size[axis] /= 2;
    second.start[axis] += first.size[axis];
    second.size[axis] -= first.size[axis];
    waiting_.push_back(std::move(second));
    waiting_.push_back(std::move(first));
  }

  handle dataset_;
  const type_entry& type_;
  box all_;
  std::size_t memory_;
  hsize_t most_elements_;
  std::optional<std::span<const stored_chunk>> only_;
  tile_range tiles_;
  hsize_t place_ = 0;
  std::vector<box> waiting_;  // The next one last.
  hdf5::value_pool pool_;
};

/// Opens a dataset with a chunk cache of `cache_bytes`.
inline handle open_cached(hid_t file, haddr_t address, std::size_t cache_bytes) {
  const handle access = hdf5::new_list(H5P_DATASET_ACCESS);
  check(H5Pset_chunk_cache(access, 1021, cache_bytes, 1.0), "set the chunk cache");
  // A reference is the only way to open by address with an access list.
  return {H5Rdereference2(file, access, H5R_OBJECT, &address), "open a dataset"};
}

/// A cache in which libhdf5 decodes a chunk once, though it is read in several slabs.
inline std::size_t cache_for(const storage& form, std::size_t memory) {
  return std::max(memory, 2 * form.chunk_bytes());  // On disk, a pointer takes twice the room.
}

/// Reads the values of `d` in the output's type. With `holes`, chunks never written are read too.
inline slab_reader read_slabs(const catalog& input, const dataset& d, bool holes,
                              std::size_t memory) {
  const storage& source = input.table.source(d);
  const object& about = input.objects[d.object];
  const coords& extent = d.space.extent;
  const bool sparse = !holes && !is_dense(d, source);
  return {open_cached(input.files.id(about.file), about.address, cache_for(source, memory)),
          input.types[input.table.target(d).type],
          extent,
          source.chunk.empty() ? coords(extent.size(), 1) : source.chunk,
          sparse ? std::optional(std::span(d.chunks)) : std::nullopt,
          memory};
}

}  // namespace wharf::detail
