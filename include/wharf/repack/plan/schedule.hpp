#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <wharf/repack/copy/filter_codecs.hpp>
#include <wharf/repack/partitioner.hpp>
#include <wharf/repack/plan/tiling.hpp>

namespace wharf::detail {

/// Some of one dataset: a range of its stored chunks, or one cell if it has a tiling.
struct part {
  index dataset = 0;
  std::uint32_t count = 1;
  hsize_t first = 0;
};

/// What a task needs.
struct job_size {
  std::uint64_t bytes = 0;  ///< Of data, as a measure of work.
  std::size_t output = 0;   ///< The most that it can produce.
  std::size_t workspace = 0;

  void add(const job_size& more) {
    bytes += more.bytes;
    output += more.output;
    workspace = std::max(workspace, more.workspace);
  }
};

/// The parts that one task copies, or one staged cell.
struct job {
  std::size_t first_part = 0;
  std::size_t parts = 0;
  job_size size{};
};

/// The room for decoding one chunk of a dataset and encoding one.
inline std::size_t chunk_workspace(const dataset& d, const storage& source, const storage& target) {
  const auto size = [](const storage& form) { return form.is_chunked() ? form.chunk_bytes() : 0; };
  const std::size_t copies =
      d.route == route::libhdf5_filters || source.type != target.type ? 7 : 3;
  return copies * std::max(size(source), size(target));
}

/// The size of a task that encodes `area`, which starts on a chunk boundary.
inline job_size size_of_area(const dataset& d, const storage& source, const storage& target,
                             const box& area) {
  const std::uint64_t bytes = volume(area.size, target.element_size);
  const std::size_t output = target.is_chunked()
                                 ? tile_range(area, target.chunk).count() *
                                       encoded_bound(target.filters, target.chunk_bytes())
                                 : bytes;
  const std::size_t dense = volume(area.size, std::max(source.element_size, target.element_size));
  const bool one_chunk = target.is_chunked() && dense <= target.chunk_bytes();
  return {bytes, output,
          (one_chunk && !source.is_chunked() ? 0 : dense) + chunk_workspace(d, source, target)};
}

/// Divides the workers' share of a plan into jobs, and those into units. Every rank gets the same.
class schedule {
 public:
  struct job_range {
    std::size_t first = 0;
    std::size_t end = 0;
  };

  schedule(const dataset_table& table, const work_limits& given, std::uint64_t split_elements)
      : limits(given), tilings(table.datasets.size()), table_(table) {
    std::uint64_t total = 0;
    for (const dataset& d : table.datasets) total += work_in(d);
    // Enough jobs to keep every thread busy, and not so many that listing them is a burden.
    const std::uint64_t shared = total / (std::uint64_t{8} * limits.threads * limits.ranks);
    limits.job_bytes = std::min<std::uint64_t>(
        std::max<std::uint64_t>(std::clamp<std::uint64_t>(shared, 64 * kib, mib), total >> 18),
        limits.memory / 32);

    for (const bool direct : {false, true}) {
      for (index place = 0; place < table.datasets.size(); ++place) {
        const dataset& d = table.datasets[place];
        if ((d.found_in == whereabouts::input) == direct && work_in(d) > 0)
          add_dataset(place, d.space.elements() > split_elements);
      }
      if (!direct) {
        rank_0_jobs.end = jobs.size();
        units.clear();
        unit_jobs.clear();
        open_ = false;
      }
    }
    for (const job& each : jobs) total_bytes += each.size.bytes;
  }

  std::span<const part> parts_of(const job& each) const {
    return std::span(parts).subspan(each.first_part, each.parts);
  }

  /// The cell that a part of a tiled dataset stands for.
  box cell_of(const part& each) const {
    const box all = whole(table_.datasets[each.dataset].space.extent);
    return intersection(tile_range(all, tilings[each.dataset]->cell)[each.first], all);
  }

  bool is_staged(const part& each) const {
    return tilings[each.dataset] && tilings[each.dataset]->stage != staging::none;
  }

  work_limits limits;
  std::vector<std::optional<tiling>> tilings;  ///< By dataset; none if chunks map to chunks.
  std::vector<part> parts;
  std::vector<job> jobs;
  std::vector<work_unit> units;
  std::vector<job_range> unit_jobs;
  job_range rank_0_jobs;  ///< In no unit: only rank 0 can read their input.
  std::uint64_t total_bytes = 0;

 private:
  /// What a part counts as in a job, however small it is.
  static constexpr std::uint64_t least_part = 4 * kib;

  std::uint64_t work_in(const dataset& d) const {
    if (d.route == route::no_data || d.route == route::libhdf5) return 0;
    if (d.route == route::stored_bytes) return d.stored_bytes;
    const storage& source = table_.source(d);
    const bool holes_stay = !source.chunk.empty() && table_.target(d).is_chunked();
    return holes_stay ? d.chunks.size() * source.chunk_bytes()
                      : d.space.elements() * source.element_size;
  }

  void add_dataset(index place, bool large) {
    const dataset& d = table_.datasets[place];
    if (filled_ + work_in(d) > limits.job_bytes) open_ = false;
    const std::size_t first_job = jobs.size();
    const auto add = [&](const part& each, const job_size& size) {
      add_part(each, size, large || jobs.size() == first_job);
    };
    if (table_.source(d).is_chunked() && table_.source(d).chunk == table_.target(d).chunk)
      add_chunks(place, add);
    else
      add_cells(place, add);
    if (jobs.size() > first_job + 1) open_ = false;
  }

  template <class Add>
  void add_chunks(index place, const Add& add) const {
    const dataset& d = table_.datasets[place];
    const storage& source = table_.source(d);
    const storage& target = table_.target(d);
    const bool as_stored = d.route == route::stored_bytes;
    const job_size encoded{source.chunk_bytes(),
                           encoded_bound(target.filters, target.chunk_bytes()),
                           chunk_workspace(d, source, target)};
    constexpr std::uint32_t most_chunks = 4096;
    for (std::size_t first = 0; first < d.chunks.size();) {
      part each{place, 0, first};
      job_size size;
      for (; first < d.chunks.size() && each.count < most_chunks; ++first, ++each.count) {
        const job_size more =
            as_stored ? job_size{d.chunks[first].size, d.chunks[first].size} : encoded;
        if (each.count > 0 && size.bytes + more.bytes > limits.job_bytes) break;
        size.add(more);
      }
      add(each, size);
    }
  }

  template <class Add>
  void add_cells(index place, const Add& add) {
    const dataset& d = table_.datasets[place];
    const storage& source = table_.source(d);
    const storage& target = table_.target(d);
    const bool tiny = source.chunk.empty() && work_in(d) <= limits.job_bytes &&
                      (!target.is_chunked() || target.chunk == d.space.extent);
    tilings[place] = tiny ? tiling{d.space.extent} : tiler(d, source, target, limits).choose();
    const box all = whole(d.space.extent);
    const tile_range cells(all, tilings[place]->cell);
    const auto add_cell = [&](hsize_t number) {
      const part each{place, 1, number};
      job_size size = size_of_area(d, source, target, intersection(cells[number], all));
      if (is_staged(each)) size.bytes *= 2;  // Once to load it, once to encode it.
      add(each, size);
    };
    if (!target.is_chunked() || is_dense(d, source)) {
      for (hsize_t number = 0; number < cells.count(); ++number) add_cell(number);
      return;
    }
    std::vector<hsize_t> occupied;
    const tile_range chunks(all, source.chunk);
    for (const stored_chunk& chunk : d.chunks) {
      const tile_range touched(intersection(chunks[chunk.number], all), tilings[place]->cell);
      for (hsize_t i = 0; i < touched.count(); ++i)
        occupied.push_back(cells.place_of(touched[i].start));
    }
    std::ranges::sort(occupied);
    occupied.erase(std::ranges::unique(occupied).begin(), occupied.end());
    for (const hsize_t number : occupied) add_cell(number);
  }

  void add_part(const part& each, const job_size& size, bool may_start_unit) {
    const std::uint64_t weight = std::max({size.bytes, std::uint64_t{size.output / 2}, least_part});
    if (!open_ || is_staged(each) || filled_ + weight > limits.job_bytes) {
      if (may_start_unit) {
        units.emplace_back();
        unit_jobs.push_back({jobs.size(), jobs.size()});
      }
      jobs.push_back({parts.size()});
      ++unit_jobs.back().end;
      filled_ = 0;
    }
    open_ = !is_staged(each);
    filled_ += weight;
    parts.push_back(each);
    ++jobs.back().parts;
    jobs.back().size.add(size);
    units.back().bytes += size.bytes;
  }

  const dataset_table& table_;
  bool open_ = false;  // The last job can take more parts.
  std::uint64_t filled_ = 0;
};

}  // namespace wharf::detail
