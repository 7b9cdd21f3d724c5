#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <wharf/repack/input/catalog.hpp>
#include <wharf/repack/input/describe.hpp>
#include <wharf/repack/options.hpp>

namespace wharf::detail {

/// The order in which to copy links or attributes. `tracked` is their creation order setting.
inline std::pair<H5_index_t, H5_iter_order_t> visiting_order(const repack_options& options,
                                                             unsigned tracked) {
  const bool by_name = options.sort_by == sort_key::name;
  const H5_iter_order_t direction = options.descending ? H5_ITER_DEC : H5_ITER_INC;
  if (!by_name && (tracked & H5P_CRT_ORDER_TRACKED) != 0) return {H5_INDEX_CRT_ORDER, direction};
  return {H5_INDEX_NAME, by_name || options.descending ? direction : H5_ITER_NATIVE};
}

/// Adds objects to a catalog, each with all that it holds but links.
class object_reader {
 public:
  object_reader(catalog& input, const repack_options& options)
      : input_(input), options_(options), room_for_values_(options.memory / 8) {}

  /// Gives an object its place, before it is read.
  index add(index file, haddr_t address) {
    if (input_.objects.size() == no_index) fail("the file has over {} objects", no_index - 1);
    const auto place = static_cast<index>(input_.objects.size());
    input_.objects.push_back({.file = file, .address = address});
    input_.places.emplace(std::pair(file, address), place);
    return place;
  }

  /// Adds a dataset that holds nothing, in place of whatever is at `address`.
  index add_empty(index file, haddr_t address) {
    dataset d;
    d.object = add(file, address);
    d.space.kind = H5S_NULL;
    d.source = d.target = input_.table.intern(storage_of(
        hdf5::new_list(H5P_DATASET_CREATE), input_.types, input_.types.intern(H5T_NATIVE_UCHAR)));
    input_.objects.back().kind = H5O_TYPE_DATASET;
    input_.objects.back().detail = static_cast<index>(input_.table.datasets.size());
    input_.table.datasets.push_back(d);
    return d.object;
  }

  /// Reads an object, and the committed types that it is the first to use.
  void read(index place, hid_t id) {
    unread_types_.clear();
    read_one(place, id);
    while (!unread_types_.empty()) {
      const auto [type, type_id] = std::move(unread_types_.back());
      unread_types_.pop_back();
      read_one(type, type_id);
    }
  }

 private:
  void read_one(index place, hid_t id) {
    const object& known = input_.objects[place];  // Until the list grows.
    object about{.file = known.file, .address = known.address, .entry = known.entry};
    const auto info =
        hdf5::info_of(id, H5O_INFO_BASIC | H5O_INFO_TIME | H5O_INFO_NUM_ATTRS | H5O_INFO_HDR);
    const auto has_message = [&](unsigned type) {
      return (info.hdr.mesg.present >> type & 1) != 0;
    };
    about.kind = info.type;
    input_.header_bytes += info.hdr.space.total + (has_message(symbol_table_message) ? kib : 0);
    about.settings.track_times = info.ctime != 0;
    if (has_message(comment_message))
      about.comment = hdf5::read_text(
          [&](char* text, std::size_t size) { return H5Oget_comment(id, text, size); },
          "read its comment");

    if (info.type == H5O_TYPE_DATASET) {
      read_dataset(place, id, about);
    } else if (info.type == H5O_TYPE_NAMED_DATATYPE) {
      about.detail = input_.types.intern(id);
      read_attribute_settings(handle(H5Tget_create_plist(id), "examine a type"), about.settings);
    } else if (info.hdr.version > 1 || !has_message(symbol_table_message)) {
      const handle creation_list(H5Gget_create_plist(id), "examine a group");
      read_attribute_settings(creation_list, about.settings);
      read_link_settings(creation_list, about.settings);
    }
    if (info.num_attrs > 0) read_attributes(id, about, info.hdr.version > 1);
    input_.objects[place] = std::move(about);
  }

  void read_dataset(index place, hid_t id, object& about) {
    const handle type(H5Dget_type(id), "read its type");
    const handle creation_list(H5Dget_create_plist(id), "read its storage settings");
    about.committed_type = committed(type, about.file);
    read_attribute_settings(creation_list, about.settings);
    dataset d;
    d.object = place;
    d.space = hdf5::shape_of(handle(H5Dget_space(id), "read its extent"));
    d.source = d.target =
        input_.table.intern(storage_of(creation_list, input_.types, input_.types.intern(type)));
    if (locate_values(id, about.address, input_.files.image(about.file), input_.table.source(d), d))
      d.found_in = about.file == 0 ? whereabouts::input : whereabouts::merged_file;
    about.detail = static_cast<index>(input_.table.datasets.size());
    input_.table.datasets.push_back(std::move(d));
  }

  std::vector<attribute> list_attributes(hid_t id, unsigned tracked) const {
    using listed = std::vector<std::tuple<H5O_msg_crt_idx_t, std::string, H5T_cset_t>>;
    const auto add = [](hid_t, const char* name, const H5A_info_t* info, void* list) -> herr_t {
      return hdf5::status_of(
          [&] { static_cast<listed*>(list)->emplace_back(info->corder, name, info->cset); });
    };
    const auto [key, direction] = visiting_order(options_, tracked);
    listed found;
    check(H5Aiterate2(id, key, direction, nullptr, add, &found), "list its attributes");
    if (key == H5_INDEX_CRT_ORDER) {  // Some writers give several attributes one number.
      std::ranges::sort(found);
      if (direction == H5_ITER_DEC) std::ranges::reverse(found);
    }
    std::vector<attribute> attributes(found.size());
    for (std::size_t i = 0; i < found.size(); ++i)
      std::tie(std::ignore, attributes[i].name, attributes[i].encoding) = std::move(found[i]);
    return attributes;
  }

  void read_attributes(hid_t id, object& about, bool new_header) {
    about.attributes = list_attributes(id, about.settings.attribute_order);
    for (attribute& each : about.attributes) {
      const handle opened = open_attribute(id, each.name);
      const handle type(H5Aget_type(opened), "read an attribute's type");
      each.type = input_.types.intern(type);
      each.committed_type = committed(type, about.file);
      each.space = hdf5::shape_of(handle(H5Aget_space(opened), "read an attribute's extent"));

      const type_entry& target = input_.types.target(each.type);
      const std::size_t size = volume({each.space.elements()}, target.layout.size);
      const std::size_t on_disk = target.layout.has_variable_length ? 2 * size : size;
      if (on_disk + target.encoded.size() + each.name.size() > largest_message &&
          (new_header || options_.native_types))
        about.settings.needs_new_header = true;
      if (on_disk > largest_message) input_.header_bytes += on_disk;
      if (target.layout.has_references || size > room_for_values_) continue;
      each.data = read_values(opened, each, target);
      room_for_values_ -= std::min(room_for_values_, size + heap_bytes(*each.data, target));
    }
  }

  static std::size_t heap_bytes(hdf5::values& data, const type_entry& type) {
    std::size_t total = 0;
    data.for_each_pointer([&](hdf5::field_kind kind, const std::byte* place) {
      if (kind == hdf5::field_kind::sequence)
        total += hdf5::load<hvl_t>(place).len * type.layout.size;  // About right.
      else if (const char* const text = hdf5::load<char*>(place))
        total += std::strlen(text);
    });
    return total;
  }

  /// The object that `type` is, if it is committed. It need not have a link.
  index committed(hid_t type, index file) {
    if (check(H5Tcommitted(type), "examine a type") == 0) return no_index;
    const haddr_t address = hdf5::key_of(type).address;
    if (const index known = input_.find(file, address); known != no_index) return known;
    const index place = add(file, address);
    unread_types_.emplace_back(place, input_.open(place));
    return place;
  }

  static constexpr unsigned comment_message = 0x0d;
  static constexpr unsigned symbol_table_message = 0x11;
  static constexpr std::size_t largest_message = 63 * kib;

  catalog& input_;
  const repack_options& options_;
  std::size_t room_for_values_;
  std::vector<std::pair<index, handle>> unread_types_;
};

}  // namespace wharf::detail
