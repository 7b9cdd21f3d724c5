#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <wharf/codec/detail/kinds.hpp>
#include <wharf/codec/detail/match_index.hpp>
#include <wharf/codec/detail/memory.hpp>
#include <wharf/codec/detail/parse.hpp>
#include <wharf/codec/detail/recipe.hpp>
#include <wharf/codec/detail/runs.hpp>
#include <wharf/codec/detail/size_ledger.hpp>
#include <wharf/codec/detail/trial.hpp>

namespace wharf::codec::detail {

/// Gives each stretch the cheapest recipe that keeps the whole near zlib's size.
class planner {
 public:
  /// `scratch` has room for the tokens of one stretch.
  planner(std::span<stretch> stretches, u32 level, match_index& index, token* scratch)
      : stretches_(stretches), level_(level), index_(index), scratch_(scratch) {}

  /// Returns the work that it took. `kinds` is only storage to reuse.
  float plan(std::vector<kind>& kinds) {
    sort_into_kinds(stretches_, kinds);
    kinds_ = kinds;
    std::size_t undecided = stretches_.back().bytes.end - stretches_.front().bytes.begin;
    // Cheap ways to decide go first, and what they save pays for the kinds that are left.
    for (const auto choose : {&planner::at_sight, &planner::at_a_glance, &planner::by_trial,
                              &planner::by_larger_trial}) {
      for (std::size_t i = kinds.size(); i-- > 0;) {
        kind& group = kinds[i];
        if (group.how) continue;
        share_ = static_cast<float>(group.size) / static_cast<float>(undecided);
        group.how = (this->*choose)(group);
        if (group.how) undecided -= group.size;
      }
    }
    // With nothing decided, zlib's parse can run from the start and match zlib's size exactly.
    // Data of almost only long matches does better, and faster, without it.
    const bool all_as_zlib =
        std::ranges::none_of(kinds, [](const kind& group) { return group.how.has_value(); }) &&
        std::ranges::any_of(kinds, [](const kind& group) { return group.long_share() < 0.9F; });
    for (const kind& group : kinds) {
      const recipe how = group.how.value_or(safe_recipe(group, all_as_zlib));
      for (std::size_t i = 0, at = group.first; i < group.count; ++i) {
        stretch& part = stretches_[at];
        part.how = adapt(i < group.donated ? donor_recipe : how, part.stats);
        // Until the window has filled, long keys find much less than a trial saw.
        if (part.early && how.key.length > 6 && 4 * group.count >= stretches_.size())
          part.how = search_recipe(6, 10);
        at = part.next_of_kind;
      }
    }
    index_.forget();
    return work_;
  }

 private:
  static constexpr std::size_t min_sample = kib;
  static constexpr std::size_t min_trial_size = 12 * kib;
  static constexpr std::size_t min_relieved_size = 48 * kib;
  static constexpr std::size_t min_search_trial_size = 40 * kib;
  static constexpr std::size_t size_per_specimen = 160 * kib;
  static constexpr recipe donor_recipe{method::greedy, {min_match}};
  static constexpr float work_per_specimen = 30000;

  /// Constants, noise, and data that takes too few bits to matter.
  std::optional<recipe> at_sight(const kind& group) {
    if (group.total.edges == group.count) return runs_recipe;
    if (group.model->stats.variety > 100 && !group.has_runs() && group.total.samples >= 200 &&
        group.short_share() < 0.0025F) {
      ledger_.try_spend({7 * static_cast<float>(group.size)}, {});
      return literals_recipe;
    }
    if (ledger_.try_spend({.share = 0.2F}, {run_bits(group.total.edges)})) return runs_recipe;
    return std::nullopt;
  }

  std::optional<recipe> at_a_glance(const kind& group) {
    if (group.count < 3 || is_major(group) || !suits_a_trial(group)) return std::nullopt;
    trial test = start_trial(group, 1, sample_size(group) / 4);
    return searchless(test, group, false);
  }

  std::optional<recipe> by_trial(const kind& group) {
    if (!suits_a_trial(group)) return std::nullopt;
    trial test = start_trial(group, specimen_count(group), sample_size(group));
    if (const auto how = searchless(test, group, true)) return how;
    // Where literals win on average but vary, a wider sample is far less work than a search.
    if (test.run(literals_recipe).bits < 0) {
      trial wider = start_trial(group, std::min(group.count, sample::max_specimens),
                                std::max(sample_size(group), 6 * kib));
      if (const auto how = first_affordable(wider, {literals_recipe})) return how;
    }
    if (group.size >= min_search_trial_size ||
        ledger_.affords({0, share_}, {0, test.reference_bits() / 10}))
      return shallowest_search(test, {1, 3}, false);
    // A small kind is encoded safely in about the time that more trials would take.
    if (test.short_match_length() > min_match) return std::nullopt;
    return first_affordable(test, {search_recipe(min_match, 1)});
  }

  /// A recipe that is as good as zlib's often fails only for the error of a small sample.
  std::optional<recipe> by_larger_trial(const kind& group) {
    if (level_ <= 3 || !suits_a_trial(group) || 32 * sample_size(group) > group.size ||
        group.count < 8)
      return std::nullopt;
    trial test = start_trial(group, specimen_count(group), 4 * sample_size(group));
    return shallowest_search(test, {3}, true);
  }

  std::optional<recipe> first_affordable(trial& test, std::initializer_list<recipe> recipes) {
    for (const recipe& how : recipes)
      if (ledger_.try_spend({test.reference_bits(), share_}, test.run(how))) return how;
    return std::nullopt;
  }

  std::optional<recipe> searchless(trial& test, const kind& group, bool with_donor) {
    if (const auto how = first_affordable(test, {literals_recipe})) return how;
    if (!group.has_runs()) return std::nullopt;
    const size_ledger::claim by{test.reference_bits(), share_};
    const loss cost = test.run(runs_recipe);
    if (ledger_.try_spend(by, cost) || (with_donor && try_donor(group, by, cost)))
      return runs_recipe;
    return std::nullopt;
  }

  /// Near-noise with a few short repeats gains much from the quickest search. A little of that can
  /// be less work than searching all of `group`.
  bool try_donor(const kind& group, size_ledger::claim by, loss cost) {
    const auto donor = std::ranges::find_if(kinds_, [&](const kind& other) {
      const float most_gain = 8 * other.short_share() * static_cast<float>(other.size);
      return other.how && other.how->how == method::literals && other.donated == 0 &&
             other.model->stats.variety > 100 && most_gain > cost.bits;
    });
    if (donor == kinds_.end() || group.size < min_relieved_size) return false;
    trial test =
        start_trial(*donor, std::min<std::size_t>(donor->count, 2), sample_size(*donor) / 2);
    const loss before = test.run(literals_recipe);
    const loss after = test.run(donor_recipe);
    const std::size_t most = std::min(donor->count, 2 * group.count);
    // The first stretch has no window to gain from.
    for (std::size_t count = 2; count <= most; ++count) {
      const float share = static_cast<float>(count - 1) / static_cast<float>(donor->count);
      const loss net{cost.bits + share * (after.bits - before.bits),
                     std::hypot(cost.error, share * std::hypot(after.error, before.error))};
      if (!ledger_.try_spend(by, net)) continue;
      donor->donated = count;
      return true;
    }
    return false;
  }

  /// Tries two keys at each of `efforts`, then goes deeper with the better one.
  std::optional<recipe> shallowest_search(trial& test, std::initializer_list<u32> efforts,
                                          bool thorough) {
    // Longer keys suit data whose short matches are mostly chance.
    constexpr std::array<std::array<u32, 2>, 9> likely_keys{
        {{3, 4}, {3, 4}, {4, 6}, {6, 4}, {6, 11}, {8, 11}, {8, 11}, {8, 12}, {8, 12}}};
    std::array<u32, 2> keys = likely_keys[test.short_match_length() - min_match];
    for (const u32 effort : efforts) {
      std::array<loss, 2> costs;
      for (std::size_t i = 0; i < keys.size(); ++i) {
        const recipe how = search_recipe(keys[i], effort);
        costs[i] = test.run(how);
        if (ledger_.try_spend({test.reference_bits(), share_}, costs[i])) return how;
      }
      if (costs[1].bits < costs[0].bits) std::swap(keys[0], keys[1]);
      // Where the longer key fails badly, the best is on the other side of the shorter.
      if (keys[1] > keys[0] && keys[0] >= 6 &&
          costs[1].bits - costs[0].bits > test.reference_bits() / 10)
        keys[1] = keys[0] - 2;
    }
    if (level_ <= 3) return std::nullopt;
    if (const auto how = first_affordable(test, {search_recipe(keys[0], 10)})) return how;
    // zlib is slowest where matches are long by chance. An odd key suits integers, since a match
    // of whole ones takes in the high byte before them.
    const bool chance = test.short_match_length() > 6;
    if (!thorough && !chance) return std::nullopt;
    const match_key key{std::min(thorough && chance ? std::ranges::max(keys) : keys[0], 9U),
                        chaining::exhaustive};
    return first_affordable(test, {{method::lazy, key, 1U << (level_ - 1)}});
  }

  /// Below level 4, whether zlib finds long matches hangs on all that it has parsed before. That
  /// can be neither sampled nor taken up midway, but a much deeper search beats it.
  recipe safe_recipe(const kind& group, bool all_as_zlib) const {
    if (level_ > 3 || all_as_zlib || group.long_share() < 0.05F) return reference_recipe(level_);
    return search_recipe(min_match, 24 * level_);
  }

  bool hides_zlibs_parse(const kind& group) const {
    return level_ <= 3 && group.model->stats.variety > 8;
  }

  bool suits_a_trial(const kind& group) const {
    const float most_long = hides_zlibs_parse(group) ? 0.25F : 0.75F;
    return group.size >= min_trial_size &&
           (group.long_share() < most_long ||
            ledger_.affords({0, share_}, {0, clump_error(group.long_share(), group.size)}));
  }

  /// Whether one odd stretch of the kind could decide the size of the whole.
  bool is_major(const kind& group) const {
    return stretches_.size() < 12 && 2 * group.count >= stretches_.size();
  }

  std::size_t specimen_count(const kind& group) const {
    const std::size_t wanted = (is_major(group) ? 4 : 2) + group.size / size_per_specimen;
    return std::min({group.count, wanted, sample::max_specimens});
  }

  static std::size_t tokens_guess(const kind& group) {
    return 1 + static_cast<std::size_t>(static_cast<float>(group.total.edges) /
                                        (1 + 8 * group.long_share()));
  }

  /// Data of few tokens gives little to judge by, and is quick to parse.
  static std::size_t sample_size(const kind& group) {
    const std::size_t tokens = 2 * std::size_t{group.total.edges} > group.size
                                   ? tokens_guess(group) / 2
                                   : group.total.edges;
    return std::clamp(384 * group.size / (tokens + 1), group.size / 64, group.size / 4);
  }

  /// The specimens are evenly spaced. Where there are few stretches they start with the first,
  /// which may have had no window to match in and then weighs much.
  trial start_trial(const kind& group, std::size_t count, std::size_t size) {
    const auto place = [&](std::size_t n) {
      if (count > 1 && group.count < 12) return n * (group.count - 1) / (count - 1);
      return (2 * n + 1) * group.count / (2 * count);
    };
    std::array<extent, sample::max_specimens> specimens;
    for (std::size_t i = 0, at = group.first, taken = 0; taken < count; ++i) {
      if (i == place(taken)) specimens[taken++] = stretches_[at].bytes;
      at = stretches_[at].next_of_kind;
    }
    // Short slices see more of how the literals vary, and long ones hold more whole matches.
    const bool dense = tokens_guess(group) > group.size / 2;
    const sample taken{.specimens = specimens,
                       .count = count,
                       .slices = dense ? sample::max_slices : 6,
                       .size = std::max(size, count * min_sample),
                       .weight = group.size,
                       .short_share = group.short_share(),
                       .long_share = group.long_share(),
                       .hides_zlibs_parse = hides_zlibs_parse(group)};
    work_ += work_per_specimen * static_cast<float>(count);
    return {index_, scratch_, taken, level_};
  }

  std::span<stretch> stretches_;
  std::span<kind> kinds_;
  u32 level_;
  match_index& index_;
  token* scratch_;
  size_ledger ledger_;
  /// Of the kind being decided, among the kinds that are left.
  float share_ = 1;
  float work_ = 0;
};

}  // namespace wharf::codec::detail
