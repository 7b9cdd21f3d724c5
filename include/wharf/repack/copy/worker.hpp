#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <optional>
#include <span>
#include <vector>

#include <wharf/repack/copy/batch.hpp>
#include <wharf/repack/copy/gathered_chunks.hpp>
#include <wharf/repack/copy/loader.hpp>
#include <wharf/repack/plan/schedule.hpp>

namespace wharf::detail {

/// Turns parts of the input into a batch of pieces. It serves one task, and holds its buffers.
class worker {
 public:
  /// With `may_share`, the deflating of a huge chunk that is the task's only one is left in slices
  /// for `encode_slice` and `join_slices`. With `slot`, the chunks that a device can encode are
  /// left there for `finish_gathered`.
  worker(copy_context& context, batch& made, bool may_share, device_slot* slot = nullptr)
      : context_(context),
        made_(made),
        may_share_(may_share),
        slot_(slot),
        coder_(context.memory, context.scratch),
        loader_(context, coder_),
        dense_(context.memory),
        plain_(context.memory) {}

  /// The dataset that was last worked on.
  index current() const { return current_; }

  void read_from(fetched_input* input) { loader_.fetched = input; }

  /// Copies a range of chunks that keep their shape.
  void copy_chunks(const part& each) {
    const dataset& d = begin(each.dataset);
    const storage& source = context_.table.source(d);
    const storage& target = context_.table.target(d);
    const std::span chunks = std::span(d.chunks).subspan(each.first, each.count);
    if (d.route == route::stored_bytes) return copy_stored(d, chunks);

    may_share_ = may_share_ && chunks.size() == 1;
    const bool keeps_shuffle =
        d.route == route::codecs && source.type == target.type && !source.unfiltered_edges &&
        !source.filters.empty() && !target.filters.empty() &&
        source.filters[0].id == H5Z_FILTER_SHUFFLE && source.filters[0] == target.filters[0];
    loader_.for_each_stored(d, chunks, {}, [&](const stored_chunk& chunk, chunk_view stored) {
      const std::size_t shared = keeps_shuffle && !is_skipped(stored.skipped, 0) ? 1 : 0;
      const bytes hint = target.filters.empty() ? made_.room(target.chunk_bytes()) : bytes();
      emit_chunk(d, chunk.number, loader_.decode(d, chunk, stored, shared, hint), shared);
    });
  }

  void copy_cell(index place, const box& area) {
    const bytes values = room_for(place, area);
    load(place, area, values);
    emit(place, area, values);
  }

  void load(index place, const box& area, bytes out) { loader_.load(begin(place), area, out); }

  /// Where to put the values of `area` so that `emit` copies least.
  bytes room_for(index place, const box& area) {
    const storage& target = context_.table.target(begin(place));
    const std::size_t size = volume(area.size, target.element_size);
    const bool as_is =
        !target.is_chunked() || (target.filters.empty() && area.size == target.chunk);
    return as_is ? made_.room(size) : dense_.resize(size);
  }

  /// Encodes `area`, which is made of whole output chunks but for the dataset's edges.
  void emit(index place, const box& area, const_bytes values) {
    const dataset& d = begin(place);
    const storage& source = context_.table.source(d);
    const storage& target = context_.table.target(d);
    const box all = whole(d.space.extent);
    if (!target.is_chunked()) {
      const common_runs runs(area, all, d.space.extent, target.element_size);
      runs.for_each(
          [&](std::uint64_t, std::uint64_t to) { made_.commit({place, 0, to, runs.length}); });
      return;
    }
    const tile_range chunks(area, target.chunk);
    const tile_range grid(all, target.chunk);
    const std::optional source_grid =
        is_dense(d, source) ? std::nullopt : std::optional(tile_range(all, source.chunk));
    const hsize_t count = chunks.count();
    may_share_ = may_share_ && count == 1;
    box chunk;
    for (hsize_t i = 0; i < count; ++i) {
      chunks.get(i, chunk);
      if (source_grid && !holds_values(d, *source_grid, intersection(chunk, all))) continue;
      const hsize_t number = grid.place_of(chunk.start);
      about_chunk(d.space.extent, target.chunk, number, [&] {
        emit_chunk(d, number, chunk == area ? values : cut(d, area, values, chunk), 0);
      });
    }
  }

  gathered_chunks::outcome finish_gathered(bool kernels_ran) {
    return slot_->chunks.finish(kernels_ran, context_.table, coder_, made_, current_);
  }

  /// Follows the slot's task, given what that threw. Unless the devices are forced, the host makes
  /// up for one that has failed.
  void release_slot(const std::exception_ptr& thrown) {
    if (thrown && slot_->forced) std::rethrow_exception(thrown);
    slot_->failure = thrown;
    slot_->outcome = finish_gathered(!thrown);
    slot_->busy = false;
  }

  std::size_t slices() const { return shared_ ? shared_->encoded.size() : 0; }

  /// May run on several threads at once.
  void encode_slice(std::size_t slice) {
    const storage& target = context_.table.target(context_.table.datasets[current_]);
    const std::size_t offset = slice * slice_size;
    const std::size_t room = codec::deflater::bound(slice_size);
    shared_->encoded[slice] = thread_coders::get().deflater.compress_piece(
        shared_->input.data, offset, std::min(slice_size, shared_->input.data.size() - offset),
        shared_->room.subspan(slice * room, room),
        deflate_settings(target.filters, shared_->filter, target.element_size));
  }

  void join_slices() {
    const storage& target = context_.table.target(context_.table.datasets[current_]);
    const bool is_last = shared_->filter + 1 == target.filters.size();
    const bytes out = is_last ? made_.room(shared_->room.size())
                              : coder_.spare(shared_->room, shared_->room.size());
    const chunk_view joined{out.first(codec::join_pieces(shared_->encoded, out)),
                            shared_->input.skipped};
    const chunk_view encoded =
        coder_.encode(target, joined, shared_->filter + 1, target.filters.size());
    made_.append(current_, shared_->number, encoded.data, encoded.skipped);
  }

 private:
  static constexpr std::size_t slice_size = 2 * mib;

  struct shared_chunk {
    hsize_t number;
    std::size_t filter;  // The place of deflate in the pipeline.
    chunk_view input;
    bytes room;
    std::vector<codec::deflate_piece> encoded;
  };

  const dataset& begin(index place) { return context_.table.datasets[current_ = place]; }

  void copy_stored(const dataset& d, std::span<const stored_chunk> chunks) {
    const storage& source = context_.table.source(d);
    const std::size_t last = source.filters.size() - 1;
    const bool check_sums = d.check_sums && !source.unfiltered_edges && !source.filters.empty() &&
                            source.filters[last].id == H5Z_FILTER_FLETCHER32;
    std::size_t size = 0;
    for (const stored_chunk& chunk : chunks) size += chunk.size;
    loader_.for_each_stored(
        d, chunks, made_.room(size), [&](const stored_chunk& chunk, chunk_view stored) {
          if (source.filters.empty() && chunk.size != source.chunk_bytes())
            fail("it has {} bytes in place of {}", chunk.size, source.chunk_bytes());
          if (check_sums && !is_skipped(stored.skipped, last)) without_checksum(stored.data);
          made_.commit({current_, stored.skipped, chunk.number, chunk.size});
        });
  }

  /// An edge chunk is padded with the fill value, which becomes data if the dataset grows.
  const_bytes cut(const dataset& d, const box& area, const_bytes values, const box& chunk) {
    const storage& target = context_.table.target(d);
    const bytes out = target.filters.empty() ? made_.room(target.chunk_bytes())
                                             : plain_.resize(target.chunk_bytes());
    for (std::size_t axis = 0; axis < chunk.rank(); ++axis) {
      if (chunk.end(axis) <= d.space.extent[axis]) continue;
      fill_with(out, target.background());
      break;
    }
    common_runs(area, chunk, d.space.extent, target.element_size).copy(values.data(), out.data());
    return out;
  }

  /// `data` has been through the filters before `first`.
  void emit_chunk(const dataset& d, hsize_t number, const_bytes data, std::size_t first) {
    const storage& target = context_.table.target(d);
    if (slot_ && d.route == route::codecs &&
        slot_->chunks.add(coder_, target, current_, number, data, first))
      return;
    const std::span filters(target.filters);
    if (may_share_ && data.size() >= 4 * slice_size && has_codecs(filters)) {
      const auto place = static_cast<std::size_t>(
          std::ranges::find(filters, H5Z_FILTER_DEFLATE, &filter_spec::id) - filters.begin());
      if (place < filters.size()) {
        const chunk_view input = coder_.encode(target, {data}, first, place);
        const std::size_t count = ceil_div(input.data.size(), slice_size);
        shared_ = {number, place, input,
                   coder_.spare(input.data, count * codec::deflater::bound(slice_size)),
                   std::vector<codec::deflate_piece>(count)};
        return;
      }
    }
    const bytes hint =
        first < filters.size() ? made_.room(encoded_bound(filters, data.size())) : bytes();
    const chunk_view encoded = coder_.encode(target, {data}, first, filters.size(), hint);
    if (d.check_round_trip) coder_.require_round_trip(target, data, encoded);
    made_.append(current_, number, encoded.data, encoded.skipped);
  }

  copy_context& context_;
  batch& made_;
  bool may_share_;
  device_slot* slot_;
  index current_ = no_index;
  chunk_coder coder_;
  loader loader_;
  buffer dense_;
  buffer plain_;
  std::optional<shared_chunk> shared_;
};

}  // namespace wharf::detail
