#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <wharf/core/file.hpp>
#include <wharf/repack/copy/chunk_coder.hpp>
#include <wharf/repack/copy/fetched_input.hpp>
#include <wharf/repack/copy/library_source.hpp>

namespace wharf::detail {

/// What the tasks of one rank share.
struct copy_context {
  const dataset_table& table;
  const file& input;
  library_source* library;  ///< Only on rank 0.
  scratch_file& scratch;
  buffer_pool& memory;
  std::atomic<std::uint64_t> chunks_decoded = 0;
};

/// Runs `action`, and names the chunk in any error.
template <class Action>
auto about_chunk(const coords& extent, const coords& shape, hsize_t number, const Action& action) {
  try {
    return action();
  } catch (const error& cause) {
    fail("the chunk at ({}): {}", joined(tile_range(whole(extent), shape)[number].start, ", "),
         cause.what());
  }
}

/// The stored chunks that overlap `area`.
inline std::vector<stored_chunk> chunks_in(const dataset& d, const tile_range& grid,
                                           const box& area) {
  std::vector<stored_chunk> found;
  grid.for_each_stored(d.chunks, area, [&](std::span<const stored_chunk> run) {
    found.insert(found.end(), run.begin(), run.end());
  });
  return found;
}

/// Calls `visit(extent, place)` for each run of contiguous data in `area`, with its place there.
template <class Visit>
void for_each_run(const dataset& d, const storage& source, const box& area, const Visit& visit) {
  const common_runs runs(whole(d.space.extent), area, d.space.extent, source.element_size);
  runs.for_each([&](std::uint64_t from, std::uint64_t to) {
    visit(extent{d.offset + from, runs.length}, to);
  });
}

/// These two list what a loader will read, in its order.
inline void list_reads(std::span<const stored_chunk> chunks, extent_list& reads) {
  for (const stored_chunk& chunk : chunks) add_extent(reads, {chunk.offset, chunk.size});
}

inline void list_reads(const dataset& d, const storage& source, const box& area,
                       extent_list& reads) {
  if (source.is_chunked())
    return list_reads(chunks_in(d, tile_range(whole(d.space.extent), source.chunk), area), reads);
  for_each_run(d, source, area, [&](extent run, std::uint64_t) { add_extent(reads, run); });
}

/// Reads and decodes the input, for one task.
class loader {
 public:
  loader(copy_context& context, chunk_coder& coder)
      : context_(context), coder_(coder), stored_(context.memory) {}
  loader(const loader&) = delete;
  loader& operator=(const loader&) = delete;
  ~loader() { context_.chunks_decoded += decoded_; }

  /// Reads the stored bytes of `chunks`, neighbours in one call, and calls `visit(chunk, view)` for
  /// each. They go back to back into `out` if it is given.
  template <class Visit>
  void for_each_stored(const dataset& d, std::span<const stored_chunk> chunks, bytes out,
                       const Visit& visit) {
    const storage& source = context_.table.source(d);
    // Index nodes lie among the chunks.
    const std::uint64_t widest_gap = out.empty() && !fetched ? 8 * kib : 0;
    const bool located = d.found_in != whereabouts::library;
    while (!chunks.empty()) {
      const std::uint64_t start = chunks[0].offset;
      std::uint64_t end = start + chunks[0].size;
      std::size_t count = 1;
      for (; located && count < chunks.size() && chunks[count].offset - end <= widest_gap &&
             chunks[count].offset + chunks[count].size - start <= longest_read;
           ++count)
        end = chunks[count].offset + chunks[count].size;

      const bytes run = out.empty() ? stored_.resize(end - start) : out.first(end - start);
      if (!out.empty()) out = out.subspan(run.size());
      if (located) read_input(d, start, run);
      for (const stored_chunk& chunk : chunks.first(count)) {
        about_chunk(d.space.extent, source.chunk, chunk.number, [&] {
          const std::uint32_t skipped =
              located ? chunk.skipped
                      : context_.library->read_chunk(d, chunk_box(d, chunk).start, run);
          visit(chunk, chunk_view{run.subspan(chunk.offset - start, chunk.size), skipped});
        });
      }
      chunks = chunks.subspan(count);
    }
  }

  /// Decodes a chunk down to filter `first`, into the output's type. See `chunk_coder::decode`.
  const_bytes decode(const dataset& d, const stored_chunk& chunk, chunk_view stored,
                     std::size_t first, bytes hint) {
    const storage& source = context_.table.source(d);
    const storage& target = context_.table.target(d);
    if (source.unfiltered_edges) {  // Their mask does not say so.
      const box area = chunk_box(d, chunk);
      if (intersection(area, whole(d.space.extent)) != area) stored.skipped = ~std::uint32_t{0};
    }
    ++decoded_;
    return coder_.convert(
        source, target,
        coder_.decode(source, stored, first, source.type == target.type ? hint : bytes()));
  }

  /// Fills `out` with the values of `area`, in the output's type.
  void load(const dataset& d, const box& area, bytes out) {
    const storage& source = context_.table.source(d);
    const storage& target = context_.table.target(d);
    if (source.is_chunked()) return load_chunks(d, area, out);
    const bytes read =
        source.type == target.type ? out : stored_.resize(volume(area.size, source.element_size));
    if (d.found_in != whereabouts::library) {
      for_each_run(d, source, area, [&](extent run, std::uint64_t to) {
        read_input(d, run.offset, read.subspan(to, run.size));
      });
    } else {
      fill_with(read, source.background());
      context_.library->read_values(d, area, read.data());
    }
    if (read.data() != out.data()) copy_bytes(coder_.convert(source, target, read), out.data());
  }

  fetched_input* fetched = nullptr;  ///< Stands in for the input file.

 private:
  static constexpr std::uint64_t longest_read = mib;

  void read_input(const dataset& d, std::uint64_t offset, bytes out) {
    if (d.found_in == whereabouts::merged_file)
      return context_.library->read_merged(d, offset, out, merged_);
    fetched ? fetched->read(offset, out) : context_.input.read(offset, out);
  }

  box chunk_box(const dataset& d, const stored_chunk& chunk) const {
    return tile_range(whole(d.space.extent), context_.table.source(d).chunk)[chunk.number];
  }

  void load_chunks(const dataset& d, const box& area, bytes out) {
    const storage& source = context_.table.source(d);
    const storage& target = context_.table.target(d);
    const tile_range grid(whole(d.space.extent), source.chunk);
    const std::vector<stored_chunk> found = chunks_in(d, grid, area);
    if (found.size() < tile_range(area, source.chunk).count()) fill_with(out, target.background());
    box place;
    for_each_stored(d, found, {}, [&](const stored_chunk& chunk, chunk_view stored) {
      grid.get(chunk.number, place);
      const const_bytes plain = decode(d, chunk, stored, 0, place == area ? out : bytes());
      if (plain.data() != out.data())
        common_runs(place, area, d.space.extent, target.element_size)
            .copy(plain.data(), out.data());
    });
  }

  copy_context& context_;
  chunk_coder& coder_;
  buffer stored_;
  file merged_;
  std::uint64_t decoded_ = 0;
};

/// Whether any stored chunk overlaps `area`. `grid` is the source's.
inline bool holds_values(const dataset& d, const tile_range& grid, const box& area) {
  bool found = false;
  grid.for_each_stored(d.chunks, area, [&](std::span<const stored_chunk>) { found = true; });
  return found;
}

}  // namespace wharf::detail
