#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>

#include <wharf/hdf5/address_driver.hpp>
#include <wharf/repack/copy/exchange.hpp>
#include <wharf/repack/output/object_writer.hpp>

namespace wharf::detail {

/// Rank 0's side of the output: all that goes through libhdf5. It works in short steps, so that no
/// worker waits long for its addresses. Use it under the library lock.
class output_writer {
 public:
  /// `index_room` is the space to keep for chunk indexes in front of the data, if not 0.
  output_writer(const catalog& input, const file& target, const file_settings& settings,
                const repack_options& options, std::uint64_t index_room,
                hdf5::class_registry& classes, warning_list& warnings)
      : input_(input), driver_(target), values_(input, map, options.memory, warnings) {
    const handle access = settings.access();
    driver_.install(access);
    file_ = handle(H5Fcreate(target.name().c_str(), H5F_ACC_TRUNC, settings.creation, access),
                   "create " + target.name());
    map.file = file_;
    map.addresses.resize(input.objects.size(), HADDR_UNDEF);
    map.stored_bytes.resize(input.table.datasets.size());
    objects_.emplace(input, map, settings, options.format, classes, values_);
    if (index_room == 0) return;
    while (objects_->create_next() || values_.write_next_attribute()) driver_.throw_if_failed();
    driver_.set_aside_for_metadata(index_room);
  }
  output_writer(const output_writer&) = delete;
  output_writer& operator=(const output_writer&) = delete;
  ~output_writer() { driver_.abandon(); }

  /// Answers the reservations whose datasets exist, then creates or writes a little. Returns
  /// whether there was anything to do.
  bool step(basic_port& port, exchange& mail) {
    bool worked = false;
    for (auto waiting = mail.reservations.begin(); waiting != mail.reservations.end();) {
      if (!place_pieces(*waiting)) {
        ++waiting;
        continue;
      }
      port.post<&exchange::place>(waiting->rank, waiting->ticket, waiting->offsets);
      waiting = mail.reservations.erase(waiting);
      worked = true;
    }
    int created = 0;
    while (created < links_per_step && (objects_->create_next() || values_.write_next_attribute()))
      ++created;
    worked = created > 0 || values_.write_next_slab() || worked;
    driver_.throw_if_failed();
    return worked;
  }

  std::uint64_t bytes_done() const { return values_.bytes_done; }

  /// Every worker must have finished writing.
  void close() {
    objects_.reset();
    check(H5Fflush(file_, H5F_SCOPE_LOCAL), "write the metadata");
    if (H5Fget_obj_count(file_, H5F_OBJ_ALL | H5F_OBJ_LOCAL) != 1)
      fail("an object of the output is still open");
    file_.close("close the output");
    driver_.throw_if_failed();
  }

  output_map map;

 private:
  static constexpr int links_per_step = 32;

  /// Returns whether every piece now has its offset.
  bool place_pieces(exchange::reservation& asked) {
    while (asked.offsets.size() < asked.pieces.size()) {
      const index place = asked.pieces[asked.offsets.size()].dataset;
      const dataset& d = input_.table.datasets.at(place);
      if (!map.has(d.object)) return false;
      input_.about(d.object, [&] { place_run(place, asked); });
    }
    return true;
  }

  /// Places the next pieces, as long as they belong to one dataset.
  void place_run(index place, exchange::reservation& asked) {
    const dataset& d = input_.table.datasets[place];
    const storage& target = input_.table.target(d);
    const coords counts =
        target.is_chunked() ? hdf5::tile_counts(d.space.extent, target.chunk) : coords();
    // Such a chunk exists already, and keeps its old mask unless its size changes.
    const bool preallocated =
        !target.filters.empty() && (target.allocation_time == H5D_ALLOC_TIME_EARLY ||
                                    target.allocation_time == H5D_ALLOC_TIME_LATE);
    coords origin;
    for (std::size_t i = asked.offsets.size();
         i < asked.pieces.size() && asked.pieces[i].dataset == place; ++i) {
      const piece& each = asked.pieces[i];
      map.stored_bytes[place] += each.size;
      if (!target.is_chunked()) {
        asked.offsets.push_back(contiguous_start(place) + each.place);
        if (map.stored_bytes[place] == d.space.elements() * target.element_size)
          starts_.erase(place);
        continue;
      }
      hdf5::tile_origin(each.place, counts, target.chunk, origin);
      const hid_t id = objects_->open_dataset(place);
      if (preallocated)
        driver_.reserve_chunk(id, origin.data(), each.skipped, hdf5::stored_size(each.size + 1));
      asked.offsets.push_back(
          driver_.reserve_chunk(id, origin.data(), each.skipped, hdf5::stored_size(each.size)));
    }
  }

  std::uint64_t contiguous_start(index place) {
    const auto [found, is_new] = starts_.try_emplace(place);
    if (is_new) {
      const dataset& d = input_.table.datasets[place];
      const storage& target = input_.table.target(d);
      found->second =
          driver_.reserve_contiguous(objects_->open_dataset(place), input_.types[target.type].id,
                                     d.space.elements() * target.element_size);
    }
    return found->second;
  }

  const catalog& input_;
  hdf5::address_driver driver_;
  handle file_;
  value_writer values_;
  std::optional<object_writer> objects_;
  std::map<index, std::uint64_t> starts_;  // Of the contiguous datasets under way.
};

}  // namespace wharf::detail
