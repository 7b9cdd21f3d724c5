#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <wharf/core/buffer_pool.hpp>
#include <wharf/hdf5/datatype.hpp>
#include <wharf/hdf5/objects.hpp>
#include <wharf/repack/input/type_table.hpp>
#include <wharf/repack/output/creation_list.hpp>

namespace wharf::detail {

/// An HDF5 file in memory, on which libhdf5 runs the filters that wharf has no codec for, one chunk
/// at a time. Thread-safe: each call takes the library lock.
class scratch_file {
 public:
  explicit scratch_file(hdf5::class_registry& classes) : classes_(classes) {}

  /// The filters that a dataset of this form ends up with. Throws if libhdf5 refuses to create it.
  std::vector<filter_spec> try_creating(const storage& form, hid_t type, const hdf5::shape& space) {
    const hdf5::library_lock lock;
    const handle made = create(form, type, hdf5::make_space(space));
    return hdf5::filters_of(handle(H5Dget_create_plist(made), "examine a dataset"));
  }

  void decode(const storage& form, const_bytes stored, std::uint32_t skipped, bytes out) {
    const hdf5::library_lock lock;
    // Storing a chunk of the same size keeps the old mask, so each mask has a dataset.
    bench& place = bench_for(form, skipped);
    check(H5Dwrite_chunk(place.dataset, H5P_DEFAULT, skipped, origin.data(), stored.size(),
                         stored.data()),
          "decode it");
    // Until it is reopened, libhdf5 can read with the mask that it had cached.
    const haddr_t address = hdf5::key_of(place.dataset).address;
    place.dataset = {};
    place.dataset = hdf5::open_object(file_, address);
    check(H5Dread(place.dataset, place.type, H5S_ALL, H5S_ALL, H5P_DEFAULT, out.data()),
          "decode it");
  }

  /// Runs the filters before `library_end`. Returns their result, in `out`, and its filter mask.
  std::pair<const_bytes, std::uint32_t> encode(const storage& form, const_bytes plain,
                                               buffer& out) {
    const hdf5::library_lock lock;
    const bench& place = bench_for(form, std::nullopt);
    check(H5Dwrite(place.dataset, place.type, H5S_ALL, H5S_ALL, H5P_DEFAULT, plain.data()),
          "encode it (a filter with flag 1 is skipped where it fails)");
    hsize_t size = 0;
    check(H5Dget_chunk_storage_size(place.dataset, origin.data(), &size), "encode it");
    const bytes stored = out.resize(size);
    return {stored, hdf5::read_stored_chunk(place.dataset, origin.data(), stored)};
  }

  /// Converts elements in place. `data` has room for them in the larger of the two types.
  void convert(const storage& from, const storage& to, std::size_t count, std::byte* data) {
    const hdf5::library_lock lock;
    convert_elements(type_of(from), type_of(to), count, data);
  }

 private:
  struct bench {
    hid_t type;
    handle dataset;
  };

  static constexpr std::array<hsize_t, H5S_MAX_RANK + 1> origin{};
  static constexpr std::size_t most_benches = 8;

  hid_t type_of(const storage& form) {
    handle& type = types_[form.type];
    if (!type.valid()) type = hdf5::decode_type(form.encoded_type);
    return type;
  }

  /// The dataset goes when it is closed.
  handle create(storage form, hid_t type, hid_t space) {
    if (!file_.valid()) {
      const handle access = hdf5::new_list(H5P_FILE_ACCESS);
      check(H5Pset_fapl_core(access, 256 * kib, false), "make a scratch file");
      check(H5Pset_cache(access, 0, 1, 0, 1.0), "make a scratch file");
      const std::string name = fmt::format("/wharf/scratch/{}", static_cast<const void*>(this));
      file_ = handle(H5Fcreate(name.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access),
                     "make a scratch file");
    }
    form.allocation_time = H5D_ALLOC_TIME_DEFAULT;
    form.unfiltered_edges = false;
    const handle list = creation_list(form, type);
    return create_with_filters(classes_, form, [&] {
      return handle(H5Dcreate_anon(file_, type, space, list, H5P_DEFAULT), "create it");
    });
  }

  /// Forms must not move while they are in use here.
  bench& bench_for(const storage& form, std::optional<std::uint32_t> skipped) {
    const std::pair key(&form, skipped);
    if (const auto found = benches_.find(key); found != benches_.end()) return found->second;
    if (benches_.size() == most_benches) {
      benches_.clear();
      file_ = {};
    }
    const hid_t type = type_of(form);
    storage used = form;
    if (!skipped) used.filters.resize(library_end(form.filters));
    handle made = create(std::move(used), type, hdf5::make_space(form.chunk));
    check(H5Oincr_refcount(made), "keep a scratch dataset");
    return benches_[key] = {type, std::move(made)};
  }

  hdf5::class_registry& classes_;
  handle file_;
  std::map<index, handle> types_;
  std::map<std::pair<const storage*, std::optional<std::uint32_t>>, bench> benches_;
};

}  // namespace wharf::detail
