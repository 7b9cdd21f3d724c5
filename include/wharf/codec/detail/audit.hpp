#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include <wharf/codec/detail/block_code.hpp>
#include <wharf/codec/detail/kinds.hpp>
#include <wharf/codec/detail/match_index.hpp>
#include <wharf/codec/detail/memory.hpp>
#include <wharf/codec/detail/parse.hpp>
#include <wharf/codec/detail/plane_profile.hpp>
#include <wharf/codec/detail/recipe.hpp>
#include <wharf/codec/detail/zlib_size.hpp>

namespace wharf::codec::detail {

using plane_recipes = std::vector<recipe>;

/// All recipes but zlib's own match only within their plane.
inline void set_history(match_index& index, const recipe& how, const plane_profile& plane) {
  index.hide_before(how.how == method::reference ? 0 : plane.bytes.begin);
}

/// Measures recipes on all of an input, where a trial takes a sample. It is exact but slow, and
/// pays only through the like inputs that follow.
class audit {
 public:
  /// `scratch` has room for the tokens of one stretch.
  audit(std::span<const stretch> stretches, std::span<const plane_profile> planes, u32 level,
        match_index& index, token* scratch)
      : index_(index), scratch_(scratch) {
    zlib_size zlib;
    index.forget();
    for (const plane_profile& stats : planes) {
      plane& next = planes_.emplace_back(plane{stretches.first(stats.stretch_count), &stats});
      stretches = stretches.subspan(stats.stretch_count);
      measure(next, reference_recipe(level), &zlib);
    }
    index.forget();
    zlib_bits_ = static_cast<float>(zlib.bits());
    noise_ = zlib.noise(planes.size());
  }

  /// About what an audit takes, with the first checks of its recipes.
  static float work_for(std::span<const stretch> stretches, u32 level) {
    float sum = 0;
    for (const stretch& part : stretches)
      sum += 4 * work_of(reference_recipe(level), part.bytes.size(), part.stats) +
             8 * work_of(search_recipe(4, 3), part.bytes.size(), part.stats);
    return sum;
  }

  float zlib_bits() const { return zlib_bits_; }
  /// The standard deviation, in bits, that chance gives a recipe's loss from one input to the next.
  float noise() const { return noise_; }

  /// The bits that the last recipes found should keep in reserve.
  float risk() const { return total(&option::risk); }

  /// The least work that loses at most `allowed_loss` bits, or none if that is over `max_work`.
  plane_recipes cheapest(float allowed_loss, float max_work) {
    // zlib gives neighbouring planes one code. Part of what that wastes is kept against drift.
    float apart = 0;
    for (const plane& each : planes_) apart += each.options.front().bits;
    const float budget = zlib_bits_ + allowed_loss - std::max(0.0F, zlib_bits_ - apart) / 3;
    for (const u32 effort : {0U, 1U, 3U, 10U, 32U}) {
      for (plane& each : planes_) add_options(each, effort);
      if (choose(budget, effort == 32) && total(&option::work) < max_work) {
        plane_recipes recipes;
        for (const plane& each : planes_) recipes.push_back(each.chosen.how);
        return recipes;
      }
    }
    return {};
  }

 private:
  struct option {
    recipe how;
    float bits = 0;
    float risk = 0;  ///< Is part of `bits`.
    float work = 0;
  };

  struct plane {
    std::span<const stretch> stretches;
    const plane_profile* stats;
    std::vector<option> options{};  ///< zlib's parse is the first.
    option chosen{};
    std::array<u32, 2> best_keys{};
  };

  float measure(plane& target, const recipe& how, zlib_size* zlib = nullptr) {
    symbol_counts counts{};
    option found{how};
    std::size_t done = zlib != nullptr ? zlib_done_ : target.stats->bytes.begin;
    set_history(index_, how, *target.stats);
    for (const stretch& part : target.stretches) {
      found.work += work_of(adapt(how, part.stats), part.bytes.size(), part.stats);
      if (done >= part.bytes.end) continue;
      // The next input may not be adapted, so the recipe must do as it is.
      const parsed stop = parse(index_, {done, part.bytes.end}, max_match, how, scratch_);
      const std::span<const token> tokens(scratch_, stop.tokens_end);
      count_symbols(tokens, counts);
      if (zlib != nullptr) zlib->add(tokens);
      done = stop.input_end;
    }
    if (zlib != nullptr) zlib_done_ = done;
    found.bits = static_cast<float>(smallest_block_bits(counts));
    found.risk = target.stats->risk(how, found.bits);
    found.bits += found.risk;
    target.options.push_back(found);
    return found.bits;
  }

  void add_options(plane& target, u32 effort) {
    if (effort == 0) {
      measure(target, literals_recipe);
      if (2 * std::size_t{target.stats->total.edges} < target.stats->bytes.size())
        measure(target, runs_recipe);
      return;
    }
    // A plane that takes next to nothing has nothing to gain.
    if (target.options.back().bits < std::min(zlib_bits_ / 1000, 200.0F)) return;
    if (effort == 1) {
      std::array<std::pair<float, u32>, 5> keys{{{0, 3}, {0, 4}, {0, 6}, {0, 9}, {0, 12}}};
      for (auto& [bits, key] : keys) bits = measure(target, search_recipe(key, effort));
      // Depth helps a long key more than a short one.
      const auto best = static_cast<std::size_t>(std::ranges::min_element(keys) - keys.begin());
      const std::size_t first = std::min(best, keys.size() - 2);
      target.best_keys = {keys[first].second, keys[first + 1].second};
    } else {
      for (const u32 key : target.best_keys)
        if (key != 0) measure(target, search_recipe(key, effort));
    }
  }

  float total(float option::* field) const {
    float sum = 0;
    for (const plane& each : planes_) sum += each.chosen.*field;
    return sum;
  }

  /// From the least work, takes the steps that save the most needed bits for their work.
  bool choose(float budget, bool with_zlibs) {
    const auto options = [=](const plane& each) {
      return std::span(each.options).subspan(with_zlibs ? 0 : 1);
    };
    for (plane& each : planes_)
      each.chosen = *std::ranges::min_element(options(each), {}, &option::work);
    while (total(&option::bits) > budget) {
      const float needed = total(&option::bits) - budget;
      float best_yield = 0;
      std::pair<plane*, option> step{};
      for (plane& each : planes_) {
        for (const option& other : options(each)) {
          const float yield = std::min(needed, each.chosen.bits - other.bits) /
                              std::max(1.0F, other.work - each.chosen.work);
          if (yield <= best_yield) continue;
          best_yield = yield;
          step = {&each, other};
        }
      }
      if (step.first == nullptr) return false;
      step.first->chosen = step.second;
    }
    return true;
  }

  match_index& index_;
  token* scratch_;
  std::vector<plane> planes_;
  std::size_t zlib_done_ = 0;
  float zlib_bits_ = 0;
  float noise_ = 0;
};

}  // namespace wharf::codec::detail
