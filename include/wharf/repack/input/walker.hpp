#pragma once

#include <cstddef>
#include <functional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <wharf/hdf5/class_registry.hpp>
#include <wharf/repack/copy/lent_filters.hpp>
#include <wharf/repack/input/object_reader.hpp>
#include <wharf/repack/input/references.hpp>
#include <wharf/repack/input/slab_reader.hpp>
#include <wharf/repack/input/source.hpp>

namespace wharf::detail {

/// Builds the catalog by following links, without recursion, and then references.
class walker {
 public:
  /// `tick` is called for each link, and may throw to stop the walk.
  walker(catalog& input, const repack_options& options, hdf5::class_registry& classes,
         std::function<void()> tick)
      : input_(input),
        options_(options),
        classes_(classes),
        reader_(input, options),
        tick_(std::move(tick)) {}

  void follow_links() {
    const handle root(H5Gopen2(input_.files[0].id, "/", H5P_DEFAULT), "open the root group");
    descend(reader_.add(0, hdf5::key_of(root).address));
    walk();
  }

  /// Adds the objects that references lead to and links do not.
  void follow_references() {
    for (index place = 0; place < input_.objects.size(); ++place) {
      const index file = input_.objects[place].file;
      for (const haddr_t address : input_.about(place, [&] { return strangers(place); })) {
        if (input_.find({input_.files[file].number, address}) != no_index ||
            !handle::adopt(H5Oopen_by_addr(input_.files[file].id, address)).valid())
          continue;
        link_to({}, file, address);
        walk();
      }
    }
  }

 private:
  struct open_group {
    index place;
    handle id;
    std::vector<hdf5::link> links;
    std::size_t next = 0;
  };

  void walk() {
    while (!path_.empty()) {
      open_group& group = path_.back();
      if (group.next == group.links.size()) {
        path_.pop_back();
        continue;
      }
      tick_();
      hdf5::link& link = group.links[group.next++];
      entry added{group.place, no_index, link.type, link.encoding, std::move(link.name)};
      if (link.type == H5L_TYPE_HARD)
        link_to(std::move(added), input_.objects[group.place].file, link.address);
      else
        add_symbolic(std::move(added), group.id);
    }
  }

  void link_to(entry added, index file, haddr_t address) {
    added.type = H5L_TYPE_HARD;
    added.object = input_.find({input_.files[file].number, address});
    const bool is_new = added.object == no_index;
    if (is_new) added.object = reader_.add(file, address);
    index& first = input_.objects[added.object].entry;
    if (first == no_index && added.object != 0) first = static_cast<index>(input_.entries.size());
    input_.entries.push_back(std::move(added));
    if (is_new) descend(input_.entries.back().object);
  }

  void descend(index place) {
    input_.about(place, [&] {
      try {
        handle id = input_.open(place);
        reader_.read(place, id);
        if (input_.objects[place].kind != H5O_TYPE_GROUP) return;
        const auto [key, direction] =
            visiting_order(options_, input_.objects[place].settings.link_order);
        std::vector<hdf5::link> links = hdf5::links_of(id, key, direction);
        path_.push_back({place, std::move(id), std::move(links)});
      } catch (const error& cause) {
        if (!std::string_view(cause.what()).ends_with("version number for datatype message")) throw;
        fail(
            "{}; it is damaged, or needs a libhdf5 newer than {} (1.12 for new references, 2.0 "
            "for complex numbers)",
            cause.what(), H5_PACKAGE_VERSION);
      }
    });
  }

  void add_symbolic(entry added, hid_t group) {
    const bool standard = added.type == H5L_TYPE_SOFT || added.type == H5L_TYPE_EXTERNAL;
    if (standard && (options_.merge || options_.prune)) {
      const bool follow = options_.merge || added.type == H5L_TYPE_SOFT;
      const handle target = follow ? resolve(group, added.name) : handle();
      if (target.valid() && options_.merge) {
        link_to(std::move(added), file_of(target), hdf5::key_of(target).address);
        return;
      }
      const bool inside = target.valid() && hdf5::key_of(target).file == input_.files[0].number &&
                          !leaves_the_file(group, added.name);
      if (options_.prune && !inside) return;
    }
    classes_.load_link_class(added.type);
    added.value = input_.about(added.parent, [&] { return hdf5::link_value(group, added.name); });
    input_.entries.push_back(std::move(added));
  }

  /// Empty if the link dangles.
  static handle resolve(hid_t group, const std::string& name) {
    const handle file_access = hdf5::new_list(H5P_FILE_ACCESS);
    const handle link_access = hdf5::new_list(H5P_LINK_ACCESS);
    check(H5Pset_elink_fapl(link_access, file_access), "set the link access");
    check(H5Pset_elink_acc_flags(link_access, H5F_ACC_RDONLY), "set the link access");
    return handle::adopt(H5Oopen(group, name.c_str(), link_access));
  }

  /// Whether a soft link passes through an external one, though it may end in this file.
  static bool leaves_the_file(hid_t group, const std::string& name) {
    const handle link_access = hdf5::new_list(H5P_LINK_ACCESS);
    const auto refuse = [](const char*, const char*, const char*, const char*, unsigned*, hid_t,
                           void*) -> herr_t { return -1; };
    check(H5Pset_elink_cb(link_access, refuse, nullptr), "set the link access");
    return !handle::adopt(H5Oopen(group, name.c_str(), link_access)).valid();
  }

  index file_of(hid_t target) {
    const unsigned long number = hdf5::key_of(target).file;
    for (index place = 0; place < input_.files.size(); ++place)
      if (input_.files[place].number == number) return place;
    input_.files.push_back(describe_file({H5Iget_file_id(target), "examine a linked file"}));
    return static_cast<index>(input_.files.size() - 1);
  }

  /// The addresses, not yet in the catalog, that an object's references name.
  std::set<haddr_t> strangers(index place) {
    const object& about = input_.objects[place];
    const source_file& file = input_.files[about.file];
    std::set<haddr_t> found;
    const auto search = [&](hdf5::values& data) {
      for_each_local_reference(data, file.id, [&](const reference& each) {
        const std::optional<haddr_t> address = each.target();
        if (address && input_.find({file.number, *address}) == no_index) found.insert(*address);
      });
    };
    for (const attribute& each : about.attributes) {
      if (!input_.types[each.type].layout.has_references) continue;
      hdf5::values data =
          read_values(open_attribute(input_.open(place), each.name), each, input_.types[each.type]);
      search(data);
    }
    if (about.kind != H5O_TYPE_DATASET) return found;
    const dataset& d = input_.table.datasets[about.detail];
    const storage& source = input_.table.source(d);
    if (!input_.types[source.type].layout.has_references) return found;
    load_filters(classes_, source.filters);
    hdf5::values fill = read_fill(input_.open(place), source, input_.types[source.type]);
    search(fill);
    if (!has_values(d, source) || source.layout == layout_kind::virtual_) return found;
    for (slab_reader slabs = read_slabs(input_, d, false, options_.memory / 16);
         auto slab = slabs.next(); tick_())
      search(slab->data);
    return found;
  }

  catalog& input_;
  const repack_options& options_;
  hdf5::class_registry& classes_;
  object_reader reader_;
  std::function<void()> tick_;
  std::vector<open_group> path_;
};

inline void read_catalog(catalog& input, source_file file, const repack_options& options,
                         hdf5::class_registry& classes, std::function<void()> tick) {
  input.files.push_back(std::move(file));
  walker reader(input, options, classes, std::move(tick));
  reader.follow_links();
  reader.follow_references();
}

}  // namespace wharf::detail
