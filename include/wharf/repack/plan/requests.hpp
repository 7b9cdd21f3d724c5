#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include <fnmatch.h>

#include <wharf/repack/input/catalog.hpp>
#include <wharf/repack/options.hpp>
#include <wharf/repack/plan/filter_specs.hpp>
#include <wharf/repack/warnings.hpp>

namespace wharf::detail {

/// How closely a request picks out a dataset. The closer overrides.
enum class closeness : std::uint8_t { none, global, pattern, name };

/// What is asked of one dataset.
struct request {
  std::vector<filter_spec> filters;
  closeness filters_from = closeness::none;
  wharf::layout layout;
  closeness layout_from = closeness::none;

  closeness closest() const { return std::max(filters_from, layout_from); }
};

inline void check_layout(const layout& wanted) {
  const auto* const chunks = std::get_if<chunked>(&wanted);
  if (chunks != nullptr && (chunks->shape.empty() || chunks->shape.size() > H5S_MAX_RANK ||
                            std::ranges::contains(chunks->shape, 0U)))
    fail("a chunk has 1 to {} axes, each of length 1 or more", H5S_MAX_RANK);
}

/// Matches the options' requests with the catalog's datasets.
class request_table {
 public:
  request_table(const catalog& input, const repack_options& options, warning_list& warnings)
      : input_(input), warnings_(warnings) {
    add(global_, {{}, options.filters, options.layout}, closeness::global);
    for (const object_request& each : options.objects) {
      for (const auto& [place, how] : datasets_named(each.names))
        input.about(place, [&, place = place, how = how] {
          add(named_.try_emplace(place, global_).first->second, each, how);
        });
    }
  }

  const request& operator[](index object) const {
    const auto found = named_.find(object);
    return found == named_.end() ? global_ : found->second;
  }

 private:
  static void add(request& sum, const object_request& more, closeness how) {
    if (!more.filters.empty() && how >= sum.filters_from) {
      if (how > sum.filters_from) sum.filters.clear();
      for (filter_spec& spec : specs_of(more.filters)) sum.filters.push_back(std::move(spec));
      sum.filters_from = how;
    }
    if (std::holds_alternative<keep_layout>(more.layout) || how < sum.layout_from) return;
    const auto* const before = std::get_if<chunked>(&sum.layout);
    const auto* const now = std::get_if<chunked>(&more.layout);
    if (how == closeness::name && sum.layout_from == how &&
        (sum.layout.index() != more.layout.index() || (now && now->shape != before->shape)))
      fail("two different layouts are asked for it");
    sum.layout = more.layout;
    sum.layout_from = how;
  }

  std::map<index, closeness> datasets_named(const std::vector<std::string>& names) {
    std::map<index, closeness> found;
    for (std::size_t first = 0; first < names.size(); ++first) {
      // A name with a comma may have been taken for a list.
      std::string name = names[first];
      std::size_t last = first;
      index place = look_up(name);
      while (place == no_index && ++last < names.size()) place = look_up(name += "," + names[last]);
      if (place == no_index) {
        for (const index match : matches(names[first]))
          found.try_emplace(match, closeness::pattern);
        continue;
      }
      first = last;
      if (input_.objects[place].kind == H5O_TYPE_DATASET)
        found[place] = closeness::name;
      else
        warnings_.add(
            "not a dataset, so the request does nothing; GROUP/* names a group's datasets",
            [&] { return name; });
    }
    return found;
  }

  index look_up(const std::string& name) const {
    const handle opened = handle::adopt(H5Oopen(input_.files.id(0), name.c_str(), H5P_DEFAULT));
    return opened.valid() ? input_.find(input_.files.find(opened), hdf5::key_of(opened).address)
                          : no_index;
  }

  std::set<index> matches(const std::string& name) const {
    if (name.find_first_of("*?[") == std::string::npos) fail("the input has no object {}", name);
    // The group before the first wildcard may be named by any link.
    const std::size_t split = name.rfind('/', name.find_first_of("*?[")) + 1;
    const index group = look_up("/" + name.substr(0, split));
    const std::string prefix = group == 0 || group == no_index ? "/" : input_.path_of(group) + "/";
    std::set<index> found;
    for (index place = 0; group != no_index && place < input_.entries.size(); ++place) {
      const index target = input_.entries[place].object;
      if (target == no_index || input_.objects[target].kind != H5O_TYPE_DATASET) continue;
      const std::string path = input_.path_of_entry(place);
      if (path.starts_with(prefix) && fnmatch(&name[split], &path[prefix.size()], 0) == 0)
        found.insert(target);
    }
    if (found.empty()) fail("no dataset of the input matches {}", name);
    return found;
  }

  const catalog& input_;
  warning_list& warnings_;
  request global_;
  std::map<index, request> named_;
};

}  // namespace wharf::detail
