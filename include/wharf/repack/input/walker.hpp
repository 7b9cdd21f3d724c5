#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include <wharf/hdf5/class_registry.hpp>
#include <wharf/repack/input/companions.hpp>
#include <wharf/repack/input/object_reader.hpp>
#include <wharf/repack/input/source.hpp>
#include <wharf/repack/input/unlinked.hpp>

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
    const handle root(H5Gopen2(input_.files.id(0), "/", H5P_DEFAULT), "open the root group");
    descend(reader_.add(0, hdf5::key_of(root).address));
    walk();
  }

  /// Adds the objects that references lead to and links do not. A deleted object's header usually
  /// stays in the file, and cannot be told from one that was kept without a link on purpose.
  void follow_references() {
    std::vector<std::pair<index, haddr_t>> scale_users;
    for (index place = 0; place < input_.objects.size(); ++place) {
      const index file = input_.objects[place].file;
      for (const auto& [address, is_needed] : input_.about(place, [&] {
             return unlinked_targets(input_, place, options_.memory / 16, classes_, tick_);
           })) {
        if (is_needed)
          adopt(file, address);
        else
          scale_users.emplace_back(file, address);
      }
    }
    // A dimension scale lists the datasets that use it, even deleted ones, but does not own them.
    for (const auto& [file, address] : scale_users) {
      if (!is_unlisted_object(file, address)) continue;
      input_.entries.push_back({.object = reader_.add_empty(file, address)});
      input_.objects.back().entry = static_cast<index>(input_.entries.size() - 1);
    }
  }

 private:
  bool is_unlisted_object(index file, haddr_t address) const {
    return input_.find(file, address) == no_index &&
           handle::adopt(H5Rdereference2(input_.files.id(file), H5P_DEFAULT, H5R_OBJECT, &address))
               .valid();
  }

  /// What cannot be read whole was deleted, and partly overwritten.
  void adopt(index file, haddr_t address) {
    if (!is_unlisted_object(file, address)) return;
    const catalog::mark before = input_.here();
    try {
      link_to({}, file, address);
      walk();
    } catch (const repack_cancelled&) {
      throw;
    } catch (const error&) {
      if (file != 0) throw;  // In a merged file, it may well have a link.
      path_.clear();
      input_.roll_back(before);
    }
  }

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
    added.object = input_.find(file, address);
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
      const handle target = !follow ? handle() : input_.about(added.parent, [&] {
        return follow_link(group, added.name, options_.merge);
      });
      if (target.valid() && options_.merge) {
        link_to(std::move(added), input_.files.place_of(target), hdf5::key_of(target).address);
        return;
      }
      const bool inside = target.valid() &&
                          hdf5::key_of(target).file == hdf5::key_of(input_.files.id(0)).file &&
                          !leaves_the_file(group, added.name);
      if (options_.prune && !inside) return;
    }
    classes_.load_link_class(added.type);
    added.value = input_.about(added.parent, [&] { return hdf5::link_value(group, added.name); });
    if (input_.objects[added.parent].file != 0 && added.type == H5L_TYPE_SOFT &&
        added.value.starts_with('/')) {
      added.type = H5L_TYPE_EXTERNAL;  // It dangles in its own file, and might not in this one.
      added.value = '\0' + hdf5::file_name_of(group) + '\0' + added.value;
    }
    input_.entries.push_back(std::move(added));
  }

  catalog& input_;
  const repack_options& options_;
  hdf5::class_registry& classes_;
  object_reader reader_;
  std::function<void()> tick_;
  std::vector<open_group> path_;
};

inline void read_catalog(catalog& input, hid_t file, const repack_options& options,
                         hdf5::class_registry& classes, std::function<void()> tick) {
  input.files.place_of(file);
  walker reader(input, options, classes, std::move(tick));
  reader.follow_links();
  reader.follow_references();
}

}  // namespace wharf::detail
