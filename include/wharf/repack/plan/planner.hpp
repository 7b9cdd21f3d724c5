#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <variant>
#include <vector>

#include <wharf/repack/input/describe.hpp>
#include <wharf/repack/input/value_sources.hpp>
#include <wharf/repack/plan/filter_planner.hpp>
#include <wharf/repack/plan/requests.hpp>

namespace wharf::detail {

/// Decides each dataset's storage in the output, and the cheapest route there.
class planner {
 public:
  /// `moves` says that the output is in another folder than the input.
  planner(catalog& input, const repack_options& options, bool moves, hdf5::class_registry& classes,
          scratch_file& scratch, warning_list& warnings)
      : input_(input),
        options_(options),
        moves_(moves),
        classes_(classes),
        scratch_(scratch),
        warnings_(warnings),
        requests_(input, options, warnings),
        filters_(scratch, input.types) {}

  void plan(dataset& d) {
    storage source = input_.table.source(d);
    const request nothing;
    const bool big_enough = d.space.elements() * source.element_size >= options_.minimum_size;
    const request& asked = big_enough ? requests_[d.object] : nothing;
    d.check_sums = asked.closest() != closeness::none;
    load_filters(classes_, source.filters);
    source.pinned = filters_.would_drift(source);

    storage target = source;
    if (can_change(d, source, asked)) {
      choose_type(d, target);
      choose_layout(d, source, asked, target);
      choose_filters(d, source, asked, target);
      if (source.layout == layout_kind::virtual_) note_mapped_chunks(d, source, target);
    } else if (input_.types[source.type].target != source.type) {
      warn(d, "its values are not being read, so it keeps its type");
      input_.objects[d.object].committed_type = no_index;  // That one becomes native.
    }
    if (target.layout != source.layout || (target.is_chunked() && !can_encode_fill(target)))
      target.allocation_time = H5D_ALLOC_TIME_DEFAULT;
    if (target.is_chunked()) choose_index(d, source, asked, target);

    d.source = input_.table.intern(source);
    d.target = input_.table.intern(target);
    d.route = choose_route(d, source, target);
  }

 private:
  static constexpr std::size_t usual_chunk = mib;
  static constexpr std::size_t largest_compact = 63 * kib;

  void warn(const dataset& d, const std::string& text) {
    warnings_.add(text, [&] { return input_.path_of(d.object); });
  }

  bool is_self_contained(const storage& form) const {
    return input_.types[form.type].layout.self_contained();
  }

  /// Whether the values can be read, and so stored in another way.
  bool can_change(const dataset& d, const storage& source, const request& asked) {
    if (source.is_elsewhere()) return pulls_in(d, source, asked);
    for (std::size_t place = 0; place < source.filters.size(); ++place) {
      const filter_spec& filter = source.filters[place];
      const auto skips = [&](const stored_chunk& chunk) {
        return is_skipped(chunk.skipped, place);
      };
      if (load_filter(classes_, filter.id) || std::ranges::all_of(d.chunks, skips)) continue;
      const std::string cause = not_installed(filter);
      if (asked.closest() == closeness::name || !is_self_contained(source))
        fail("{}, so its values cannot be read; put its plugin on HDF5_PLUGIN_PATH", cause);
      warn(d, cause + ", so the chunks are copied as they are");
      return false;
    }
    return true;
  }

  bool pulls_in(const dataset& d, const storage& source, const request& asked) {
    const bool is_virtual = source.layout == layout_kind::virtual_;
    const bool is_asked = asked.closest() != closeness::none;
    if (is_virtual && input_.types[source.type].layout.has_references) {
      if (is_asked) warn(d, "its references belong to other files, so it stays virtual");
      return false;
    }
    // An external file may hold addresses in the input; a merged mapping is relative to its file.
    bool must = is_virtual ? input_.objects[d.object].file != 0 : !is_self_contained(source);
    if (!must && !is_asked && !(is_virtual && (moves_ || options_.prune))) return false;

    const value_sources sources(input_.open(d.object), classes_);
    must = must || (sources.through_links && options_.prune && !options_.merge);
    if (!must && !is_asked) {
      if (moves_ && sources.relative)
        warn(d, "it finds its sources by relative paths, and the output is in another folder");
      return false;
    }
    if (!sources.problem.empty())
      warn(d, sources.problem + ", so it is left as it is");
    else if (!is_asked)
      warn(d, "its values depend on the file that it is in, so they are pulled in");
    return sources.problem.empty();
  }

  /// What no mapping reaches stays unwritten, and so has to read as the fill value.
  void note_mapped_chunks(dataset& d, storage& source, storage& target) const {
    source.fill_time = target.fill_time = H5D_FILL_TIME_IFSET;
    if (!target.is_chunked() || d.space.elements() == 0) return;
    source.chunk = target.chunk;
    d.chunks = mapped_chunks(input_.open(d.object), d.space.extent, target.chunk);
  }

  void choose_type(const dataset& d, storage& target) {
    const type_entry& from = input_.types[target.type];
    if (from.kept_foreign) warn(d, "no native type holds all its values, so it keeps its type");
    if (from.target == target.type) return;
    const type_entry& to = input_.types[from.target];
    if (!target.fill.empty()) {
      target.fill.resize(std::max(from.layout.size, to.layout.size));
      convert_elements(from.id, to.id, 1, target.fill.data());
      target.fill.resize(to.layout.size);
    }
    target.type = from.target;
    target.encoded_type = to.encoded;
    target.element_size = to.layout.size;
  }

  void choose_layout(const dataset& d, const storage& source, const request& asked,
                     storage& target) {
    const bool wants_filters = !asked.filters.empty();
    const bool unchunked = std::holds_alternative<contiguous>(asked.layout) ||
                           std::holds_alternative<compact>(asked.layout);
    if (source.is_elsewhere()) target.layout = layout_kind::contiguous;
    if (target.layout == layout_kind::compact && !fits_compact(d, target))
      target.layout = layout_kind::contiguous;

    if (const auto* const chunks = std::get_if<chunked>(&asked.layout)) {
      choose_chunk(d, {chunks->shape.begin(), chunks->shape.end()}, target);
    } else if (unchunked && (!wants_filters || asked.filters_from <= asked.layout_from)) {
      const bool wants_compact = std::holds_alternative<compact>(asked.layout);
      if (!wants_compact || fits_compact(d, target)) {
        if (wants_filters && asked.filters_from == asked.layout_from)
          warn(d, "only chunked data can be filtered, so the filters are left out");
        if (d.space.extent != d.space.limit) warn(d, "without chunks it can no longer grow");
        target.layout = wants_compact ? layout_kind::compact : layout_kind::contiguous;
        target.chunk.clear();
        return;
      }
      warn(d, "too big for the compact layout, which is left out");
    }

    if (target.is_chunked() || (!wants_filters && d.space.extent == d.space.limit)) return;
    if (d.space.kind == H5S_SIMPLE && (d.space.elements() > 0 || d.space.extent != d.space.limit)) {
      coords extent = d.space.extent;
      std::ranges::replace(extent, 0U, 1U);
      choose_chunk(d, grown(coords(extent.size(), 1), extent, usual_chunk / target.element_size),
                   target);
    } else {
      warn(d, "a scalar or empty dataset cannot be chunked, so the filters are left out");
    }
  }

  void choose_chunk(const dataset& d, coords chunk, storage& target) {
    if (chunk.size() != d.space.extent.size()) {
      warn(d, fmt::format("it does not have {} axes, so CHUNK={} is left out", chunk.size(),
                          joined(chunk, "x")));
      return;
    }
    if (chunk == target.chunk) return;
    double size = static_cast<double>(target.element_size) * (is_self_contained(target) ? 1 : 2);
    for (std::size_t axis = 0; axis < chunk.size(); ++axis) {
      chunk[axis] = std::min(chunk[axis], d.space.limit[axis]);
      size *= static_cast<double>(chunk[axis]);
    }
    if (size == 0 || size > 0.99 * UINT32_MAX) {  // A filter may add a little.
      warn(d, size == 0 ? "a dataset that can never hold values cannot be chunked"
                        : "a chunk must be under 4 GiB, so the chunk shape is left out");
      return;
    }
    target.layout = layout_kind::chunked;
    target.chunk = std::move(chunk);
  }

  bool fits_compact(const dataset& d, storage form) {
    const std::uint64_t size = d.space.elements() * form.element_size;
    if (size > 64 * kib) return false;
    if (size <= (is_self_contained(form) ? largest_compact : largest_compact / 2)) return true;
    form.layout = layout_kind::compact;
    form.filters.clear();
    try {
      scratch_.try_creating(form, input_.types[form.type].id,
                            {d.space.kind, d.space.extent, d.space.extent});
      return true;
    } catch (const error&) {
      return false;
    }
  }

  void choose_filters(dataset& d, const storage& source, const request& asked, storage& target) {
    const bool same_chunks = target.chunk == source.chunk && target.type == source.type;
    const bool inherited = asked.filters_from == closeness::none;
    if (target.is_chunked() && inherited && same_chunks) return;

    storage changed = target;
    changed.pinned = changed.unfiltered_edges = false;
    changed.filters.clear();
    if (target.is_chunked())
      changed.filters = inherited ? filter_planner::as_asked(source.filters) : asked.filters;
    const filter_planner::outcome& outcome = filters_.apply(changed);
    for (const std::string& refusal : outcome.refusals) {
      if (inherited && source.pinned && target.is_chunked())
        fail(
            "its filters ({}) cannot be set up for another chunk shape or type; name them, or "
            "others, with -f",
            describe(source.filters));
      warn(d, refusal);
    }
    if (target.is_chunked() && same_chunks && outcome.accepted == source.filters) return;
    changed.filters = outcome.accepted;
    target = std::move(changed);
    d.check_round_trip =
        !has_codecs(target.filters) && (inherited || filter_planner::is_risky(target.filters));
  }

  /// Early allocation encodes fill values at creation, when a plugin may be absent or held back.
  bool can_encode_fill(const storage& target) {
    return !target.pinned && std::ranges::all_of(target.filters, [&](const filter_spec& filter) {
      return load_filter(classes_, filter.id);
    });
  }

  void choose_index(dataset& d, const storage& source, const request& asked,
                    const storage& target) const {
    const auto had_btree = [&] {
      return hdf5::index_kind_of(input_.open(d.object)) == H5D_CHUNK_IDX_BTREE;
    };
    // As in h5repack, a dataset that is copied as it is must fit the format bounds as it is.
    if (asked.closest() == closeness::none && !options_.format.latest &&
        options_.format.high == int{H5F_LIBVER_V18} && source.is_chunked() && !had_btree())
      fail(
          "its chunk index is newer than --high=1 allows; any -f or -l for it builds an older one");
    d.needs_btree = has_values(d, source) && std::ranges::count(d.space.limit, H5S_UNLIMITED) < 2 &&
                    array_slots(d, target) >
                        1024 + 4 * static_cast<double>(expected_chunks(d, source, target)) &&
                    (!source.is_chunked() || source.chunk != target.chunk || had_btree());
  }

  route choose_route(const dataset& d, const storage& source, const storage& target) const {
    if (!has_values(d, source) || target.is_elsewhere()) return route::no_data;
    if (!is_self_contained(source) || source.layout == layout_kind::compact ||
        target.layout == layout_kind::compact)
      return route::libhdf5;
    const bool as_stored = source.layout == target.layout && source.type == target.type &&
                           source.chunk == target.chunk && source.filters == target.filters &&
                           source.unfiltered_edges == target.unfiltered_edges;
    if (as_stored) return route::stored_bytes;
    return has_codecs(source.filters) && has_codecs(target.filters) ? route::codecs
                                                                    : route::libhdf5_filters;
  }

  catalog& input_;
  const repack_options& options_;
  bool moves_;
  hdf5::class_registry& classes_;
  scratch_file& scratch_;
  warning_list& warnings_;
  request_table requests_;
  filter_planner filters_;
};

}  // namespace wharf::detail
