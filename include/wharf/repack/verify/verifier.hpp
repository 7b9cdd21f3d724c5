#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <wharf/repack/input/walker.hpp>
#include <wharf/repack/plan/filter_specs.hpp>
#include <wharf/repack/verify/digest.hpp>
#include <wharf/repack/warnings.hpp>

namespace wharf::detail {

/// Reads a finished output as any program would, and compares it with the input. Values on both
/// sides go through libhdf5 and its own filters. Throws at the first difference.
class verifier {
 public:
  /// `addresses` has the output's address for each object of `input`.
  verifier(const catalog& input, const std::string& output_path,
           const std::vector<haddr_t>& addresses, const repack_options& options,
           hdf5::class_registry& classes, warning_list& warnings, const std::function<void()>& tick)
      : input_(input),
        output_(false),
        classes_(classes),
        warnings_(warnings),
        before_(input, std::identity(), options.memory / 32, tick),
        after_(
            output_, [this](index place) { return originals_[place]; }, options.memory / 32, tick) {
    const handle access = hdf5::new_list(H5P_FILE_ACCESS);
    hdf5::limit_metadata_cache(access);
    check(H5Pset_file_locking(access, false, true), "set file locking");  // It is locked already.
    repack_options plain;
    plain.memory = options.memory / 4;
    read_catalog(output_,
                 handle(H5Fopen(output_path.c_str(), H5F_ACC_RDONLY, access), "open the output"),
                 plain, classes, tick);
    originals_.resize(output_.objects.size(), no_index);
    for (index place = 0; place < addresses.size(); ++place) {
      copies_.push_back(output_.find(0, addresses[place]));
      input_.about(place, [&] { require(copies_.back() != no_index, "presence"); });
      originals_[copies_.back()] = place;
    }
  }

  void run() {
    compare_links();
    for (index place = 0; place < input_.objects.size(); ++place)
      input_.about(place, [&] { compare_object(place); });
  }

 private:
  static void require(bool same, std::string_view what) {
    if (!same) fail("verification failed: the copy differs in its {}", what);
  }

  index original(index copy) const { return copy == no_index ? no_index : originals_[copy]; }

  void compare_links() const {
    std::map<std::pair<index, std::string_view>, const entry*> copied;
    for (const entry& link : output_.entries)
      if (link.parent != no_index) copied[{original(link.parent), link.name}] = &link;
    for (const entry& link : input_.entries) {
      if (link.parent == no_index) continue;
      const auto found = copied.extract({link.parent, link.name});
      const entry* const copy = found ? found.mapped() : nullptr;
      input_.about(link.parent, [&] {
        require(copy != nullptr && copy->type == link.type && copy->value == link.value &&
                    original(copy->object) == link.object,
                "link " + link.name);
      });
    }
    require(copied.empty(), "links");
  }

  bool same_type(index before, index after) const {
    return H5Tequal(input_.types.target(before).id, output_.types[after].id) > 0;
  }

  void compare_object(index place) {
    const object& before = input_.objects[place];
    const object& after = output_.objects[copies_[place]];
    require(before.kind == after.kind, "kind");
    require(before.comment == after.comment, "comment");
    require(before.committed_type == original(after.committed_type), "committed type");
    // Sharing attribute messages turns tracking on.
    require((before.settings.attribute_order & ~after.settings.attribute_order) == 0 &&
                before.settings.link_order == after.settings.link_order,
            "creation order");
    if (before.kind == H5O_TYPE_NAMED_DATATYPE)
      require(same_type(before.detail, after.detail), "type");
    if (before.kind == H5O_TYPE_DATASET)
      compare_dataset(input_.table.datasets[before.detail], output_.table.datasets[after.detail]);

    require(before.attributes.size() == after.attributes.size(), "attributes");
    std::map<std::string_view, const attribute*> copied;
    for (const attribute& each : after.attributes) copied[each.name] = &each;
    for (const attribute& each : before.attributes) {
      const attribute* const copy = copied[each.name];
      require(copy != nullptr && same_type(each.type, copy->type) &&
                  each.committed_type == original(copy->committed_type) &&
                  each.space == copy->space &&
                  before_.of_attribute(place, each) == after_.of_attribute(copies_[place], *copy),
              "attribute " + each.name);
    }
  }

  void compare_dataset(const dataset& before, const dataset& after) {
    const storage& source = input_.table.source(before);
    const storage& planned = input_.table.target(before);
    const storage& target = output_.table.source(after);
    require(H5Tequal(input_.types[planned.type].id, output_.types[target.type].id) > 0, "type");
    require(before.space.kind == after.space.kind && before.space.extent == after.space.extent,
            "extent");
    require(!target.is_chunked() || before.space.limit == after.space.limit, "maximum extent");
    require(planned.layout == target.layout && planned.chunk == target.chunk, "layout");
    require(
        std::ranges::equal(planned.filters, target.filters, {}, &filter_spec::id, &filter_spec::id),
        "filters");
    require(
        source.fill_state == target.fill_state && before_.of_fill(before) == after_.of_fill(after),
        "fill value");
    if (target.is_elsewhere()) return;
    if (source.is_chunked() &&
        hdf5::count_chunks(input_.open(before.object)) != before.chunks.size())
      fail("verification failed: libhdf5 finds another number of chunks in the input");

    const auto runs = [&](const filter_spec& filter) { return load_filter(classes_, filter.id); };
    if (before.route == route::stored_bytes && !std::ranges::all_of(source.filters, runs))
      return require(before_.of_stored_bytes(before) == after_.of_stored_bytes(after),
                     "stored chunks");
    // Equal bytes decode alike, so the copy then only has to be readable.
    const bool same_bytes =
        !source.filters.empty() && before.route == route::stored_bytes &&
        source.filters == target.filters && source.unfiltered_edges == target.unfiltered_edges &&
        source.fill_time == target.fill_time && before.chunks.size() == after.chunks.size() &&
        before_.of_stored_bytes(before) == after_.of_stored_bytes(after);
    const std::uint64_t values = after_.of_values(after);
    if (same_bytes || values == before_.of_values(before)) return;
    const auto may_lose = [](const filter_spec& filter) {
      return !has_codec(filter) && filter.id != H5Z_FILTER_SZIP;
    };
    require(before.route == route::libhdf5_filters && !before.check_round_trip &&
                std::ranges::any_of(planned.filters, may_lose),
            "values");
    warnings_.add(fmt::format("{} has changed values", describe(planned.filters)),
                  [&] { return input_.path_of(before.object); });
  }

  const catalog& input_;
  catalog output_;
  hdf5::class_registry& classes_;
  warning_list& warnings_;
  std::vector<index> copies_;     // By object of the input.
  std::vector<index> originals_;  // By object of the output.
  digester before_;
  digester after_;
};

}  // namespace wharf::detail
