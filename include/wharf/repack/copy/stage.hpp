#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <wharf/repack/copy/worker.hpp>

namespace wharf::detail {

/// A file that has no name, and so cannot be left behind.
inline file open_nameless(const std::filesystem::path& folder) {
  const std::string name = "a scratch file in " + folder.string();
  const int descriptor = open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
  if (descriptor >= 0 || (errno != EOPNOTSUPP && errno != EISDIR)) return {descriptor, name};
  std::string pattern = folder / ".wharf-scratch-XXXXXX";  // NFS and Lustre have no O_TMPFILE.
  file made(mkostemp(pattern.data(), O_CLOEXEC), name);
  unlink(pattern.c_str());
  return made;
}

/// Holds a cell that is too big for one task between the tasks that decode it and those that
/// encode it, so that each input chunk is decoded once. The cell lies load group by load group. In
/// a file, each of those lies emit group by emit group, so that every transfer is one long run.
class stage {
 public:
  stage(copy_context& context, index place, box cell, const tiling& shape,
        const std::filesystem::path& scratch_folder)
      : context_(context),
        place_(place),
        dataset_(context.table.datasets[place]),
        element_size_(context.table.target(dataset_).element_size),
        cell_(std::move(cell)),
        shape_(shape),
        loads_(cell_, shape.load_group),
        emits_(cell_, shape.emit_group),
        memory_(context.memory) {
    if (const storage& source = context.table.source(dataset_); !is_dense(dataset_, source))
      sparse_grid_.emplace(whole(dataset_.space.extent), source.chunk);
    if (shape.stage == staging::memory) memory_.resize(volume(cell_.size, element_size_));
    while (shape.stage == staging::file && scratch_.size() < scratch_files)
      scratch_.push_back(open_nameless(scratch_folder));
  }

  hsize_t loads() const { return loads_.count(); }
  hsize_t emits() const { return emits_.count(); }
  box load_area(hsize_t group) const { return intersection(loads_[group], cell_); }
  box emit_area(hsize_t group) const { return intersection(emits_[group], cell_); }
  bool in_file() const { return !scratch_.empty(); }

  /// Thread-safe. Every load comes before any emit.
  void load(worker& hands, const box& area) {
    if (!holds_any(area)) return;
    const std::size_t size = volume(area.size, element_size_);
    const std::uint64_t offset = tiled_offset(cell_, area) * element_size_;
    if (!in_file()) return hands.load(place_, area, {memory_.data() + offset, size});

    buffer dense(context_.memory);
    buffer sorted(context_.memory);
    hands.load(place_, area, dense.resize(size));
    sorted.resize(size);
    const tile_range readers(area, shape_.emit_group);
    for (hsize_t i = 0; i < readers.count(); ++i) {
      const box common = intersection(readers[i], area);
      copy(area, dense.data(), common, sorted.data() + tiled_offset(area, common) * element_size_);
    }
    file_for(area).write(offset, {sorted.data(), size});
  }

  /// Thread-safe.
  void emit(worker& hands, const box& area) {
    const storage& target = context_.table.target(dataset_);
    if (target.is_chunked() && !holds_any(area)) return;
    const bytes values = hands.room_for(place_, area);
    if (sparse_grid_) fill_with(values, target.background());
    buffer read(context_.memory);
    const tile_range writers(area, shape_.load_group);
    for (hsize_t i = 0; i < writers.count(); ++i) {
      const box loaded = intersection(writers[i], cell_);
      if (!holds_any(loaded)) continue;
      const std::uint64_t offset = tiled_offset(cell_, loaded) * element_size_;
      if (in_file()) {
        const box common = intersection(loaded, area);
        file_for(loaded).read(offset + tiled_offset(loaded, common) * element_size_,
                              read.resize(volume(common.size, element_size_)));
        copy(common, read.data(), area, values.data());
      } else {
        copy(loaded, memory_.data() + offset, area, values.data());
      }
    }
    hands.emit(place_, area, values);
  }

 private:
  /// Linux lets one thread at a time write to a file, so neighbouring groups go to different ones.
  /// Each is sparse.
  static constexpr std::size_t scratch_files = 8;

  const file& file_for(const box& loaded) const {
    return scratch_[loads_.place_of(loaded.start) % scratch_files];
  }

  bool holds_any(const box& area) const {
    return !sparse_grid_ || holds_values(dataset_, *sparse_grid_, area);
  }

  void copy(const box& from, const std::byte* in, const box& to, std::byte* out) const {
    common_runs(from, to, dataset_.space.extent, element_size_).copy(in, out);
  }

  copy_context& context_;
  index place_;
  const dataset& dataset_;
  std::size_t element_size_;
  box cell_;
  const tiling& shape_;
  tile_range loads_;
  tile_range emits_;
  std::optional<tile_range> sparse_grid_;
  buffer memory_;
  std::vector<file> scratch_;
};

}  // namespace wharf::detail
