#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include <wharf/repack/output/creation_list.hpp>
#include <wharf/repack/output/file_settings.hpp>
#include <wharf/repack/output/value_writer.hpp>

namespace wharf::detail {

/// Creates the catalog's groups, types, links, attributes and dataset containers, in its order and
/// one link at a time.
class object_writer {
 public:
  object_writer(const catalog& input, output_map& output, const file_settings& settings,
                const file_format& format, hdf5::class_registry& classes, value_writer& values)
      : input_(input),
        output_(output),
        settings_(settings),
        format_(format),
        classes_(classes),
        values_(values) {
    for (const H5T_cset_t encoding : {H5T_CSET_ASCII, H5T_CSET_UTF8}) {
      const auto place = static_cast<std::size_t>(encoding);
      link_lists_[place] = hdf5::new_list(H5P_LINK_CREATE);
      attribute_lists_[place] = hdf5::new_list(H5P_ATTRIBUTE_CREATE);
      check(H5Pset_char_encoding(link_lists_[place], encoding), "set an encoding");
      check(H5Pset_char_encoding(attribute_lists_[place], encoding), "set an encoding");
    }
    output_.addresses[0] = hdf5::key_of(output_.file).address;
    groups_.emplace_back(0, output_.open(0));
    input_.about(0, [&] { decorate(0, groups_[0].second); });
    decorate_types();
  }

  /// Returns false if nothing is left to create.
  bool create_next() {
    if (next_entry_ == input_.entries.size()) return false;
    const entry& link = input_.entries[next_entry_++];
    while (link.parent != no_index && groups_.back().first != link.parent) groups_.pop_back();
    if (link.object == no_index)
      input_.about(link.parent, [&] { create_symbolic(link); });
    else
      input_.about(link.object, [&] { create_hard(next_entry_ - 1); });
    decorate_types();
    return true;
  }

  /// A dataset that has been created. It stays open until the next call here or of `create_next`.
  hid_t open_dataset(index place) {
    const auto found = datasets_.find(place);
    return found != datasets_.end()
               ? found->second
               : keep_open(place, output_.open(input_.table.datasets[place].object));
  }

 private:
  static constexpr std::size_t most_open = 64;

  hid_t keep_open(index place, handle id) {
    if (datasets_.size() == most_open)
      datasets_.extract(datasets_.begin()).mapped().close("close a dataset");
    return datasets_[place] = std::move(id);
  }

  hid_t link_list(const entry& link) const {
    return link_lists_[link.encoding == H5T_CSET_UTF8 ? 1 : 0];
  }

  void create_symbolic(const entry& link) const {
    const hid_t parent = groups_.back().second;
    check(link.type == H5L_TYPE_SOFT
              ? H5Lcreate_soft(link.value.c_str(), parent, link.name.c_str(), link_list(link),
                               H5P_DEFAULT)
              : H5Lcreate_ud(parent, link.name.c_str(), link.type, link.value.data(),
                             link.value.size(), link_list(link), H5P_DEFAULT),
          "create a link");
  }

  void create_hard(index place) {
    const entry& link = input_.entries[place];
    const object& about = input_.objects[link.object];
    handle id;
    if (about.kind == H5O_TYPE_NAMED_DATATYPE) {
      attach(committed(link.object), link);
    } else if (output_.has(link.object)) {
      attach(id = output_.open(link.object), link);
      unlinked_.erase(link.object);
    } else {
      id = create(link.object, link);
      if (link.parent == no_index) attach(id, link);
    }
    if (about.entry != place) return;
    if (about.kind == H5O_TYPE_GROUP) {
      groups_.emplace_back(link.object, std::move(id));
    } else if (about.kind == H5O_TYPE_DATASET) {
      const route way = input_.table.datasets[about.detail].route;
      if (way == route::libhdf5)
        values_.copy_dataset(about.detail, id, !format_.cloud);
      else if (way != route::no_data)
        keep_open(about.detail, std::move(id));
    }
  }

  /// Creates a group or dataset, under `link` if that has a parent.
  handle create(index place, const entry& link) {
    const object& about = input_.objects[place];
    handle made =
        about.kind == H5O_TYPE_GROUP ? create_group(about, link) : create_dataset(about, link);
    output_.addresses[place] = hdf5::key_of(made).address;
    decorate(place, made);
    return made;
  }

  /// A fill value cannot be changed later, so what it refers to is created ahead of its link.
  hdf5::values fill_with_pointers(const dataset& d) {
    const storage& target = input_.table.target(d);
    const index file = input_.objects[d.object].file;
    hdf5::values fill = read_fill(input_.open(d.object), target, input_.types[target.type]);
    if (++fills_under_way_ > 100)
      fail("its fill value refers to itself, or to over 100 others in turn");
    for_each_local_reference(fill, input_.files.id(file), [&](const reference& each) {
      const index place = each.find_in(input_, file);
      if (place == no_index || output_.has(place)) return;
      if (input_.objects[place].kind == H5O_TYPE_NAMED_DATATYPE)
        committed(place);
      else
        unlinked_[place] = create(place, {});
    });
    --fills_under_way_;
    values_.redirect(d.object, fill);
    return fill;
  }

  void attach(hid_t id, const entry& link) const {
    check(link.parent == no_index
              ? H5Oincr_refcount(id)
              : H5Olink(id, groups_.back().second, link.name.c_str(), link_list(link), H5P_DEFAULT),
          "create a link");
  }

  /// Calls `create` under a low bound that suits the object. That of 1.8 is the only one that gives
  /// both a header for large attributes and a B-tree as the chunk index.
  template <class Create>
  handle with_header_for(const object& about, const Create& create) const {
    const bool btree =
        about.kind == H5O_TYPE_DATASET && input_.table.datasets[about.detail].needs_btree;
    if (settings_.low == H5F_LIBVER_EARLIEST ? !about.settings.needs_new_header : !btree)
      return create();
    check(H5Fset_libver_bounds(output_.file, H5F_LIBVER_V18, settings_.high),
          "set the format bounds");
    handle made = create();
    check(H5Fset_libver_bounds(output_.file, settings_.low, settings_.high),
          "set the format bounds");
    return made;
  }

  handle create_group(const object& about, const entry& link) {
    if (group_settings_ != about.settings) {
      group_list_ = hdf5::new_list(H5P_GROUP_CREATE);
      apply_settings(group_list_, *(group_settings_ = about.settings), true, format_);
    }
    return with_header_for(about, [&] {
      return handle(link.parent == no_index ? H5Gcreate_anon(output_.file, group_list_, H5P_DEFAULT)
                                            : H5Gcreate2(groups_.back().second, link.name.c_str(),
                                                         link_list(link), group_list_, H5P_DEFAULT),
                    "create it");
    });
  }

  handle create_dataset(const object& about, const entry& link) {
    const dataset& d = input_.table.datasets[about.detail];
    const storage& target = input_.table.target(d);
    const hid_t type = about.committed_type != no_index ? committed(about.committed_type)
                                                        : input_.types[target.type].id;
    const hid_t list = dataset_list(d);

    hdf5::shape space = d.space;
    if (!target.is_chunked() && !target.is_elsewhere()) space.limit = space.extent;
    for (std::size_t axis = 0; axis < target.chunk.size(); ++axis)
      if (target.chunk[axis] > space.limit[axis])
        space.extent[axis] = 0;  // Allowed only while empty.
    const handle space_id = hdf5::make_space(space);
    handle made = with_header_for(about, [&] {
      return create_with_filters(classes_, target, [&] {
        return handle(link.parent == no_index
                          ? H5Dcreate_anon(output_.file, type, space_id, list, H5P_DEFAULT)
                          : H5Dcreate2(groups_.back().second, link.name.c_str(), type, space_id,
                                       link_list(link), list, H5P_DEFAULT),
                      "create it");
      });
    });
    if (space.extent != d.space.extent)
      check(H5Dset_extent(made, d.space.extent.data()), "extend it");
    return made;
  }

  /// Neighbours are often alike, so the last list is kept.
  hid_t dataset_list(const dataset& d) {
    const storage& target = input_.table.target(d);
    const type_entry& type = input_.types[target.type];
    const object_settings& settings = input_.objects[d.object].settings;
    if (dataset_key_ == std::pair(d.target, settings)) return dataset_list_;
    const bool fill_has_pointers =
        target.fill_state == H5D_FILL_VALUE_USER_DEFINED && target.fill.empty();
    const hdf5::values fill = fill_has_pointers ? fill_with_pointers(d) : hdf5::values();
    dataset_key_.reset();
    // Nothing is ever written through the copy of a virtual or external dataset.
    dataset_list_ = target.is_elsewhere()
                        ? creation_list_like(input_.open(d.object), target, type.id)
                        : creation_list(target, type.id);
    if (fill_has_pointers)
      check(H5Pset_fill_value(dataset_list_, type.id, fill.data()), "set the fill value");
    else if (!target.is_elsewhere())
      dataset_key_.emplace(d.target, settings);
    apply_settings(dataset_list_, settings, false, format_);
    return dataset_list_;
  }

  /// A type is committed when it is first needed, which may be before its link. It stays open:
  /// closing it before its first use would delete it.
  hid_t committed(index place) {
    handle& type = types_[place];
    if (type.valid()) return type;
    const object& about = input_.objects[place];
    const handle list = hdf5::new_list(H5P_DATATYPE_CREATE);
    apply_settings(list, about.settings, false, format_);
    type = with_header_for(about, [&] {
      handle copy(H5Tcopy(input_.types.target(about.detail).id), "copy a type");
      check(H5Tcommit_anon(output_.file, copy, list, H5P_DEFAULT), "commit a type");
      return copy;
    });
    output_.addresses[place] = hdf5::key_of(type).address;
    bare_types_.push_back(place);
    return type;
  }

  void decorate_types() {
    while (!bare_types_.empty()) {
      const index place = bare_types_.back();
      bare_types_.pop_back();
      input_.about(place, [&] { decorate(place, types_[place]); });
    }
  }

  /// Adds the comment and the attributes.
  void decorate(index place, hid_t id) {
    const object& about = input_.objects[place];
    if (!about.comment.empty())
      check(H5Oset_comment(id, about.comment.c_str()), "write its comment");
    for (const attribute& each : about.attributes) {
      const hid_t type = each.committed_type != no_index ? committed(each.committed_type)
                                                         : input_.types.target(each.type).id;
      if (attribute_shape_ != each.space)
        attribute_space_ = hdf5::make_space(*(attribute_shape_ = each.space));
      const hid_t made =
          H5Acreate2(id, each.name.c_str(), type, attribute_space_,
                     attribute_lists_[each.encoding == H5T_CSET_UTF8 ? 1 : 0], H5P_DEFAULT);
      values_.copy_attribute(place, each,
                             handle(made, made < 0 ? "create attribute " + each.name : ""));
    }
  }

  const catalog& input_;
  output_map& output_;
  const file_settings& settings_;
  const file_format& format_;
  hdf5::class_registry& classes_;
  value_writer& values_;

  index next_entry_ = 0;
  int fills_under_way_ = 0;
  std::vector<std::pair<index, handle>> groups_;  // From the root to the last one created.
  std::map<index, handle> datasets_;
  std::map<index, handle> types_;
  std::map<index, handle> unlinked_;  // Closing one would delete it.
  std::vector<index> bare_types_;     // Committed, but not yet decorated.

  std::array<handle, 2> link_lists_;
  std::array<handle, 2> attribute_lists_;
  std::optional<object_settings> group_settings_;
  handle group_list_;
  std::optional<std::pair<index, object_settings>> dataset_key_;
  handle dataset_list_;
  std::optional<hdf5::shape> attribute_shape_;
  handle attribute_space_;
};

}  // namespace wharf::detail
