#pragma once

#include <cstddef>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include <wharf/hdf5/chunk_index.hpp>
#include <wharf/hdf5/objects.hpp>
#include <wharf/repack/dataset.hpp>

namespace wharf::detail {

/// Throws unless `path` is still the file, with the content, that `before` describes.
inline void require_unchanged(const std::string& path, const struct stat& before) {
  struct stat now{};
  if (stat(path.c_str(), &now) != 0 || identity_of(now) != identity_of(before) ||
      now.st_size != before.st_size || now.st_mtim.tv_sec != before.st_mtim.tv_sec ||
      now.st_mtim.tv_nsec != before.st_mtim.tv_nsec)
    fail("{} changed while it was being read", path);
}

/// The input, which is file 0, and the files that merged links lead to. An open file costs libhdf5
/// half a megabyte and a descriptor, so only the last few of those stay open: what `id` and `image`
/// return is good until other files are asked for. Use it under the library lock.
class file_table {
 public:
  index size() const { return static_cast<index>(files_.size()); }
  const std::string& name(index place) const { return files_[place].name; }

  /// The place of the file that an open object is in, or `no_index`.
  index find(hid_t object) const {
    const auto numbered = by_number_.find(hdf5::key_of(object).file);
    if (numbered != by_number_.end()) return numbered->second;
    struct stat status{};  // libhdf5 numbers a file anew when it is reopened.
    if (stat(hdf5::file_name_of(object).c_str(), &status) != 0) return no_index;
    const auto found = by_identity_.find(identity_of(status));
    return found == by_identity_.end() ? no_index : found->second;
  }

  /// The same, but a new file is added.
  index place_of(hid_t object) {
    if (const index known = find(object); known != no_index) return known;
    const index place = size();
    member& added = files_.emplace_back(hdf5::file_name_of(object));
    added.id = handle(H5Iget_file_id(object), "examine a file");
    added.image = hdf5::image_of(added.id);
    by_number_[hdf5::key_of(object).file] = place;
    if (!added.image) return place;
    added.status = added.image->source.status();
    by_identity_[identity_of(*added.status)] = place;
    if (place != 0) close_later(place);
    return place;
  }

  hid_t id(index place) const {
    member& each = files_[place];
    if (each.id.valid()) return each.id;
    each.id = handle(H5Fopen(each.name.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT), "open " + each.name);
    require_unchanged(place);
    close_later(place);
    return each.id;
  }

  /// Its bytes, if it is one plain file. Those of file 0 may be used without the lock.
  const std::optional<hdf5::format::image>& image(index place) const {
    member& each = files_[place];
    if (each.status && !each.image) each.image = hdf5::image_of(id(place));
    return each.image;
  }

  /// For a plain file. Once all files are added, this and `name` need no lock.
  void require_unchanged(index place) const {
    detail::require_unchanged(files_[place].name, *files_[place].status);
  }

 private:
  static constexpr std::size_t most_open = 8;

  struct member {
    std::string name;
    std::optional<struct stat> status{};  // Of a plain file, which alone can be found again.
    handle id{};
    std::optional<hdf5::format::image> image{};
  };

  void close_later(index place) const {
    closable_.push_back(place);
    if (closable_.size() <= most_open) return;
    files_[closable_.front()].id = {};
    files_[closable_.front()].image.reset();
    closable_.pop_front();
  }

  mutable std::deque<member> files_;
  mutable std::deque<index> closable_;
  std::map<unsigned long, index> by_number_;
  std::map<file_identity, index> by_identity_;
};

}  // namespace wharf::detail
