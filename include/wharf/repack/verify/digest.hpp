#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <vector>

#include <wharf/core/hash.hpp>
#include <wharf/repack/input/describe.hpp>
#include <wharf/repack/input/references.hpp>
#include <wharf/repack/input/slab_reader.hpp>

namespace wharf::detail {

/// Sums a 64-bit hash of every element's value and position. The sum does not depend on the order
/// of reading, so each of two files can be read chunk by chunk in its own tiling, once. Gaps in
/// compounds do not count, and a reference counts as its target.
class digester {
 public:
  /// `identity` gives the objects of `file` numbers that both files agree on.
  digester(const catalog& file, std::function<index(index)> identity, std::size_t memory,
           std::function<void()> tick)
      : file_(file), identity_(std::move(identity)), memory_(memory), tick_(std::move(tick)) {}

  std::uint64_t of_attribute(index owner, const attribute& about) {
    const type_entry& type = file_.types.target(about.type);
    source_ = file_.objects[owner].file;
    hdf5::values data = read_values(open_attribute(file_.open(owner), about.name), about, type);
    return of_elements(type.layout, data.data(), data.count());
  }

  std::uint64_t of_fill(const dataset& d) {
    const storage& form = file_.table.source(d);
    const type_entry& type = file_.types[file_.table.target(d).type];
    source_ = file_.objects[d.object].file;
    return of_element(type.layout, read_fill(file_.open(d.object), form, type).data());
  }

  /// An element that reads as if it had never been written counts as nothing.
  std::uint64_t of_values(const dataset& d) {
    const storage& form = file_.table.source(d);
    const hdf5::element_layout& layout = file_.types[file_.table.target(d).type].layout;
    const std::uint64_t background = form.fill_time == H5D_FILL_TIME_NEVER
                                         ? of_element(layout, hdf5::values(layout, 1).data())
                                         : of_fill(d);
    std::uint64_t sum = 0;
    if (!has_values(d, form)) return sum;
    for (slab_reader slabs = read_slabs(file_, d, false, memory_); auto slab = slabs.next();
         tick_()) {
      const common_runs runs(slab->area, whole(d.space.extent), d.space.extent, 1);
      runs.for_each([&](std::uint64_t from, std::uint64_t position) {
        sum += of_run(layout, slab->data.data() + from * layout.size, runs.length, position,
                      background);
      });
    }
    return sum;
  }

  /// For chunks that cannot be decoded.
  std::uint64_t of_stored_bytes(const dataset& d) {
    const handle opened = file_.open(d.object);
    const tile_range grid(whole(d.space.extent), file_.table.source(d).chunk);
    std::uint64_t sum = 0;
    std::vector<std::byte> stored;
    for (const stored_chunk& chunk : d.chunks) {
      tick_();
      const coords origin = grid[chunk.number].start;
      hsize_t size = 0;
      check(H5Dget_chunk_storage_size(opened, origin.data(), &size), "find a chunk");
      stored.resize(size);
      const std::uint32_t skipped = hdf5::read_stored_chunk(opened, origin.data(), stored);
      sum += fold(chain(of_bytes(stored.data(), size), skipped), weight(chunk.number));
    }
    return sum;
  }

 private:
  static std::uint64_t fold(std::uint64_t a, std::uint64_t b) {
    const auto product = static_cast<__uint128_t>(a) * b;
    return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64);
  }
  static std::uint64_t weight(std::uint64_t position) {
    return fold(position ^ 0x2d358dccaa6c78a5, 0x9e3779b97f4a7c15) | 1;
  }
  static std::uint64_t chain(std::uint64_t hash, std::uint64_t more) {
    return fold(hash ^ 0x8bb84b93962eacc9, 0x4b33a62ed433d4a3) + more;
  }

  static std::uint64_t of_bytes(const std::byte* data, std::size_t size) {
    std::uint64_t hash = size;
    for (; size >= 8; data += 8, size -= 8) hash = chain(hash, hdf5::load<std::uint64_t>(data));
    std::uint64_t rest = 0;
    if (size > 0) std::memcpy(&rest, data, size);
    return chain(hash, rest);
  }

  std::uint64_t of_run(const hdf5::element_layout& layout, std::byte* data, std::uint64_t count,
                       std::uint64_t position, std::uint64_t background) {
    const auto sum_with = [&](const auto& hash) {
      std::uint64_t sum = 0;
      for (std::uint64_t i = 0; i < count; ++i)
        sum += fold(hash(data + i * layout.size) - background, weight(position + i));
      return sum;
    };
    switch (layout.gapless() ? layout.size : 0) {
      case 1:
        return sum_with([](const std::byte* at) { return hdf5::load<std::uint8_t>(at); });
      case 2:
        return sum_with([](const std::byte* at) { return hdf5::load<std::uint16_t>(at); });
      case 4:
        return sum_with([](const std::byte* at) { return hdf5::load<std::uint32_t>(at); });
      case 8:
        return sum_with([](const std::byte* at) { return hdf5::load<std::uint64_t>(at); });
      default:
        return sum_with([&](std::byte* at) { return of_element(layout, at); });
    }
  }

  std::uint64_t of_elements(const hdf5::element_layout& layout, std::byte* data,
                            std::size_t count) {
    if (layout.gapless()) return of_bytes(data, count * layout.size);
    std::uint64_t hash = count;
    for (std::size_t i = 0; i < count; ++i)
      hash = chain(hash, of_element(layout, data + i * layout.size));
    return hash;
  }

  std::uint64_t of_element(const hdf5::element_layout& layout, std::byte* element) {
    std::uint64_t hash = 0;
    if (layout.gapless() && layout.size <= sizeof hash) {  // As in of_run.
      std::memcpy(&hash, element, layout.size);
      return hash;
    }
    for (const auto& field : layout.fields)
      hash = chain(hash, of_field(field, element + field.offset));
    return hash;
  }

  std::uint64_t of_field(const hdf5::element_layout::field& field, std::byte* place) {
    switch (field.kind) {
      case field_kind::plain:
        return of_bytes(place, field.size);
      case field_kind::array:
        return of_elements(field.inner[0], place, field.size / field.inner[0].size);
      case field_kind::string: {
        const char* const text = hdf5::load<const char*>(place);
        return text ? stable_hash(std::string_view(text)) : 0;
      }
      case field_kind::sequence: {
        const auto items = hdf5::load<hvl_t>(place);
        return of_elements(field.inner[0], static_cast<std::byte*>(items.p), items.len);
      }
      default:
        return of_reference(reference(field.kind, place, file_.files.id(source_), targets_));
    }
  }

  std::uint64_t of_reference(const reference& each) const {
    const index target = each.is_local() ? each.find_in(file_, source_) : no_index;
    if (target == no_index) return 0;
    const std::uint64_t hash = chain(identity_(target), stable_hash(each.attribute_name()));
    const handle region = each.region();
    if (!region.valid()) return hash;
    const auto rank =
        static_cast<std::size_t>(check(H5Sget_simple_extent_ndims(region), "read a region"));
    const H5S_sel_type kind = H5Sget_select_type(region);
    coords corners;
    if (kind == H5S_SEL_POINTS) {
      const auto count =
          static_cast<hsize_t>(check(H5Sget_select_elem_npoints(region), "read a region"));
      corners.resize(count * rank);
      check(H5Sget_select_elem_pointlist(region, 0, count, corners.data()), "read a region");
    } else if (kind == H5S_SEL_HYPERSLABS && H5Sget_select_npoints(region) > 0) {
      corners.resize(2 * rank);  // The same region can be listed as different blocks.
      check(H5Sget_select_bounds(region, corners.data(), &corners[rank]), "read a region");
    }
    corners.push_back(static_cast<hsize_t>(H5Sget_select_npoints(region)));
    return chain(hash, stable_hash(std::as_bytes(std::span(corners))));
  }

  const catalog& file_;
  std::function<index(index)> identity_;
  std::size_t memory_;
  std::function<void()> tick_;
  open_targets targets_;
  index source_ = 0;  // The file that the values being hashed came from.
};

}  // namespace wharf::detail
