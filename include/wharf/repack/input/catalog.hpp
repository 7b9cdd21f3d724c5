#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <wharf/hdf5/chunk_probe.hpp>
#include <wharf/hdf5/objects.hpp>
#include <wharf/hdf5/values.hpp>
#include <wharf/repack/dataset.hpp>
#include <wharf/repack/input/file_table.hpp>
#include <wharf/repack/input/type_table.hpp>

namespace wharf::detail {

/// The creation properties that are not about storage.
struct object_settings {
  unsigned attribute_order = 0;
  unsigned max_compact_attributes = 8;
  unsigned min_dense_attributes = 6;
  unsigned link_order = 0;
  unsigned max_compact_links = 8;
  unsigned min_dense_links = 6;
  bool track_times = false;
  /// It has an attribute that the earliest format cannot hold.
  bool needs_new_header = false;

  bool operator==(const object_settings&) const = default;
};

struct attribute {
  std::string name;
  H5T_cset_t encoding = H5T_CSET_ASCII;
  index type = 0;
  index committed_type = no_index;  ///< An object.
  hdf5::shape space;
  /// In the output's type. Absent if it is large or holds references: then it is read when needed.
  std::optional<hdf5::values> data;
};

struct object {
  H5O_type_t kind = H5O_TYPE_GROUP;
  index file = 0;
  haddr_t address = HADDR_UNDEF;
  index entry = no_index;  ///< The first that leads to it.
  index detail =
      no_index;  ///< Of a dataset, its place in the table; of a committed type, the type.
  index committed_type = no_index;  ///< The object that is this dataset's type.
  object_settings settings{};
  std::string comment{};
  std::vector<attribute> attributes{};
};

/// A link of the output.
struct entry {
  /// A group. An entry with none stands for an object that only references lead to.
  index parent = no_index;
  index object = no_index;  ///< Of a hard link.
  H5L_type_t type = H5L_TYPE_HARD;
  H5T_cset_t encoding = H5T_CSET_ASCII;
  std::string name{};
  std::string value{};  ///< Of any other link, as stored.
};

/// Everything that the output will hold but the datasets' values. Object 0 is the root group.
struct catalog {
  explicit catalog(bool native_types) : types(native_types) {}

  file_table files;
  type_table types;
  std::vector<object> objects;
  std::vector<entry>
      entries;  ///< Depth first: a group's entries follow the first that leads to it.
  std::map<std::pair<index, haddr_t>, index> places;  ///< By file and address.
  dataset_table table;
  std::uint64_t header_bytes = 0;  ///< About what its objects take in a file, less chunk indexes.

  index find(index file, haddr_t address) const {
    const auto found = places.find({file, address});
    return found == places.end() ? no_index : found->second;
  }

  /// How far the lists have got.
  struct mark {
    std::size_t objects, entries, datasets;
  };
  mark here() const { return {objects.size(), entries.size(), table.datasets.size()}; }

  /// Forgets what was added after `point`.
  void roll_back(const mark& point) {
    for (; objects.size() > point.objects; objects.pop_back())
      places.erase({objects.back().file, objects.back().address});
    for (; entries.size() > point.entries; entries.pop_back())
      if (const index target = entries.back().object;
          target < objects.size() && objects[target].entry == entries.size() - 1)
        objects[target].entry = no_index;
    table.datasets.resize(point.datasets);
  }

  handle open(index place) const {
    return hdf5::open_object(files.id(objects[place].file), objects[place].address);
  }

  std::string path_of_entry(index place) const {
    std::vector<const std::string*> names;
    index group = 0;
    for (; place != no_index && entries[place].parent != no_index; place = objects[group].entry) {
      names.push_back(&entries[place].name);
      group = entries[place].parent;
    }
    std::string path = group == 0 ? "" : unnamed(group);
    for (; !names.empty(); names.pop_back()) path += "/" + *names.back();
    return path;
  }

  std::string path_of(index place) const {
    const index first = objects[place].entry;
    if (first != no_index && entries[first].parent != no_index) return path_of_entry(first);
    return place == 0 ? "/" : unnamed(place);
  }

  /// Runs `action`, and puts the object's path in front of any error.
  template <class Action>
  auto about(index place, const Action& action) const {
    try {
      return action();
    } catch (const repack_cancelled&) {
      throw;
    } catch (const error& cause) {
      fail("{}: {}", path_of(place), cause.what());
    }
  }

 private:
  std::string unnamed(index place) const {
    return fmt::format("(unnamed object at {})", objects[place].address);
  }
};

/// Reads an attribute's values in `type`.
inline hdf5::values read_values(hid_t open_attribute, const attribute& about,
                                const type_entry& type) {
  hdf5::values data(type.layout, about.space.elements());
  if (!data.empty() && H5Aread(open_attribute, type.id, data.data()) < 0) {
    data.forget();
    check(-1, fmt::format("read attribute {}", about.name));
  }
  return data;
}

inline handle open_attribute(hid_t owner, const std::string& name) {
  const hid_t id = H5Aopen(owner, name.c_str(), H5P_DEFAULT);
  return {id, id < 0 ? fmt::format("open attribute {}", name) : ""};
}

}  // namespace wharf::detail
