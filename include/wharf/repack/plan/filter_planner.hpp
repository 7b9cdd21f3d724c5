#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <wharf/repack/copy/scratch_file.hpp>
#include <wharf/repack/plan/filter_specs.hpp>

namespace wharf::detail {

/// Works out what libhdf5 makes of a filter pipeline on a given type and chunk shape.
class filter_planner {
 public:
  struct outcome {
    std::vector<filter_spec> accepted;
    std::vector<std::string> refusals;
  };

  filter_planner(scratch_file& scratch, const type_table& types)
      : scratch_(scratch), types_(types) {}

  /// Applies `form.filters` as new settings, leaving out those that cannot suit the form.
  const outcome& apply(storage form) {
    const auto [place, is_new] = outcomes_.try_emplace(to_bytes(form));
    outcome& result = place->second;
    if (!is_new) return result;
    for (const filter_spec& wanted : std::exchange(form.filters, {})) {
      form.filters.push_back(wanted);
      try {
        result.accepted = settle(form);
      } catch (const error& cause) {
        result.refusals.push_back(
            fmt::format("{} is left out ({})", describe(wanted), cause.what()));
        form.filters.pop_back();
      }
    }
    for (std::size_t i = 0; i < result.accepted.size(); ++i)
      if (!has_codec(result.accepted[i])) result.accepted[i].given = form.filters[i].values;
    return result;
  }

  /// Whether a plugin would change the stored parameters of `form` if it were created again.
  bool would_drift(const storage& form) {
    const auto is_plugin = [](const filter_spec& filter) {
      return filter.id >= H5Z_FILTER_RESERVED;
    };
    if (std::ranges::none_of(form.filters, is_plugin)) return false;
    const auto [place, is_new] = drifts_.try_emplace(to_bytes(form), true);
    try {
      if (is_new) place->second = create(form) != form.filters;
    } catch (const error&) {  // It took its stored parameters for a user's, and refused them.
      return true;
    }
    return place->second;
  }

  /// The settings that a user would have given to get a stored pipeline. Throws if it is lossy
  /// whatever the values.
  static std::vector<filter_spec> as_asked(std::vector<filter_spec> filters) {
    // ZFP stores its version, then a header with the chunk shape.
    constexpr H5Z_filter_t zfp_id = 32013;
    for (filter_spec& filter : filters) {
      if (filter.id == bitshuffle_id && filter.values.size() >= 3)
        filter.values.erase(filter.values.begin(), filter.values.begin() + 3);
      if (filter.id != zfp_id) continue;
      constexpr unsigned reversible_in_header = 2176;
      constexpr unsigned reversible_setting = 5;
      if (filter.values.size() < 4 || filter.values[3] >> 20 != reversible_in_header)
        fail_as_lossy(filters);
      filter.values = {reversible_setting, 0, 0, 0};
    }
    return filters;
  }

  /// Whether a filter that may interpret elements comes after one that moves them.
  static bool is_risky(const std::vector<filter_spec>& filters) {
    return filters.size() > 1 && !has_codecs(std::span(filters).subspan(1));
  }

 private:
  std::vector<filter_spec> create(const storage& form) {
    return scratch_.try_creating(form, types_[form.type].id, {H5S_SIMPLE, form.chunk, form.chunk});
  }

  /// Completes the last filter of `form`, and returns the stored pipeline. Throws if it cannot
  /// suit.
  std::vector<filter_spec> settle(storage& form) {
    const type_entry& type = types_[form.type];
    filter_spec& last = form.filters.back();
    if (last.id == H5Z_FILTER_NBIT || last.id == H5Z_FILTER_SCALEOFFSET ||
        last.id == H5Z_FILTER_SZIP)
      require_suitable(form, type);
    if (type.layout.self_contained()) {
      if (last.id == H5Z_FILTER_SHUFFLE) last.values = {static_cast<unsigned>(form.element_size)};
      if (last.id == lzf_id) last.values = {4, 0x0105, static_cast<unsigned>(form.chunk_bytes())};
      if (has_codecs(form.filters)) return form.filters;
    } else if (!has_codec(last) && hdf5::class_registry::sets_parameters(last.id)) {
      fail("libhdf5 would not let it set its parameters for variable-length data or references");
    }
    return create(form);
  }

  /// libhdf5 accepts these filters in more cases than they work in.
  static void require_suitable(const storage& form, const type_entry& type) {
    const filter_spec& last = form.filters.back();
    const H5T_class_t type_class = H5Tget_class(type.id);
    if (!type.layout.self_contained())
      fail("it does not apply to variable-length data or references");
    if (last.id == H5Z_FILTER_SZIP) {
      if (type_class == H5T_COMPOUND || type_class == H5T_ARRAY || type_class == H5T_STRING ||
          type_class == H5T_OPAQUE)
        fail("it applies to numbers only");
    }
    if (last.id == H5Z_FILTER_SCALEOFFSET &&
        type_class != (last.values[0] == H5Z_SO_INT ? H5T_INTEGER : H5T_FLOAT))
      fail("IN is for integers and DS for floats");
    for (const filter_spec& earlier : std::span(form.filters).first(form.filters.size() - 1)) {
      // SZIP drops the bytes after the last whole element.
      const bool whole = (earlier.id == H5Z_FILTER_FLETCHER32 ? 4 : 1) % form.element_size == 0;
      if (earlier.id != H5Z_FILTER_SHUFFLE && (last.id != H5Z_FILTER_SZIP || !whole))
        fail("it cannot follow {}", describe(earlier));
    }
  }

  scratch_file& scratch_;
  const type_table& types_;

  std::map<std::vector<std::byte>, outcome> outcomes_;
  std::map<std::vector<std::byte>, bool> drifts_;
};

}  // namespace wharf::detail
