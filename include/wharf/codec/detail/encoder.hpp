#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include <wharf/codec/detail/audit.hpp>
#include <wharf/codec/detail/kinds.hpp>
#include <wharf/codec/detail/memory.hpp>
#include <wharf/codec/detail/plane_profile.hpp>
#include <wharf/codec/detail/planner.hpp>
#include <wharf/codec/detail/precedent.hpp>
#include <wharf/codec/detail/precedents.hpp>
#include <wharf/codec/detail/recipe.hpp>
#include <wharf/codec/detail/stretch_writer.hpp>
#include <wharf/codec/detail/survey.hpp>

namespace wharf::codec::detail {

/// Cuts the input into stretches, and gets their recipes from a precedent or a fresh plan.
class encoder {
 public:
  /// Returns the end of the output, which is on a byte boundary.
  u8* encode(const encoding_job& job, u8* out, isa set = best_isa()) {
    job_ = job;
    writer_.open(job, out, set);
    stretches_.clear();
    return out + (may_have_precedent() ? encode_by_precedent() : encode_afresh()).size();
  }

  /// What the last output took, audits and checks aside.
  float work() const { return writer_.work() + planning_work_; }

 private:
  static constexpr std::size_t small_input = 8 * kib;
  static constexpr std::size_t small_shuffled_input = 24 * kib;
  static constexpr std::size_t min_small_plane = 128;
  static constexpr std::size_t max_profiled_planes = 64;

  static float bits_of(std::span<const u8> out) { return 8 * static_cast<float>(out.size()); }

  /// A smaller input varies too much by chance. A larger one is served as well by trials, and so is
  /// a middling one after a plan that took little work.
  bool may_have_precedent() const {
    const std::size_t size = job_.data.size();

    return job_.level != 0 && job_.begin == 0 && job_.last && size >= 3 * kib &&
           size <= 320 * kib && (size <= 96 * kib || planned_work_per_byte_ > 1.5F);
  }

  std::span<u8> encode_by_precedent() {
    const std::size_t min_plane = std::max(min_small_plane, job_.data.size() / max_profiled_planes);
    survey(min_plane);
    const std::span planes = profiler_.profile_planes(
        job_.data, job_.plane_size >= min_plane ? job_.plane_size : job_.data.size(), stretches_);
    precedent& like = precedents_.find(job_.level, planes);
    std::optional<audit> exact;
    const auto audited = [&]() -> audit& {
      if (!exact) exact.emplace(stretches_, planes, job_.level, writer_.index(), writer_.scratch());
      return *exact;
    };
    if (precedents_.grant_audit(like, audit::work_for(stretches_, job_.level)))
      like.learn(audited(), planes);
    if (!like.recipes().empty()) {
      const std::span out = encode_with(like.recipes(), planes);
      precedents_.earn(like.work_afresh() - work());
      if (!like.needs_check(bits_of(out)) || like.check(bits_of(out), audited().zlib_bits()))
        return out;
    }
    // A plan tells other planes apart than a profile does.
    if ((job_.plane_size >= min_plane) != (job_.plane_size >= min_surveyed_size))
      stretches_.clear();
    writer_.restart();
    const std::span out = encode_afresh();
    like.note_afresh(bits_of(out), work());
    precedents_.earn(work() / 8);
    return out;
  }

  std::span<u8> encode_with(const plane_recipes& recipes, std::span<const plane_profile> planes) {
    writer_.restart(merging::quick);
    planning_work_ = 0;
    std::span<const stretch> rest = stretches_;
    for (std::size_t i = 0; i < planes.size(); ++i) {
      set_history(writer_.index(), recipes[i], planes[i]);
      for (const stretch& part : rest.first(planes[i].stretch_count))
        writer_.write(part, adapt(recipes[i], part.stats));
      rest = rest.subspan(planes[i].stretch_count);
    }
    return writer_.finish();
  }

  std::span<u8> encode_afresh() {
    planning_work_ = 0;
    if (job_.level == 0) {
      writer_.write({{job_.begin, job_.data.size()}, {}}, {method::stored});
    } else if (job_.data.size() <= (job_.plane_size == 0 ? small_input : small_shuffled_input)) {
      write_small();
    } else {
      write_planned();
    }
    return writer_.finish();
  }

  /// Too little to sample, so planes are parsed as zlib would. One that adds little to the output
  /// gets a shallow search: that loses less than zlib does by giving all the planes one code.
  void write_small() {
    const recipe reference = reference_recipe(job_.level);
    const recipe shallow{method::lazy, reference.key, std::max(job_.level, 6U) * 4 - 20};
    while (writer_.done() < job_.data.size()) {
      const extent next{writer_.done(), stretch_end(writer_.done(), min_small_plane)};
      const stretch part{next, {count_edges(job_.data.subspan(next.begin, next.size()))}};
      const bool after_noise = writer_.bits() > 7 * static_cast<float>(next.begin - job_.begin);
      const bool minor = after_noise && run_bits(part.stats.edges) < writer_.bits() / 2;
      writer_.write(part, minor ? shallow : reference);
    }
  }

  void write_planned() {
    if (stretches_.empty()) survey(min_surveyed_size);
    if (stretches_.empty()) return;
    planning_work_ =
        planner(stretches_, job_.level, writer_.index(), writer_.scratch()).plan(kinds_);
    for (const stretch& part : stretches_) writer_.write(part, part.how);
    planned_work_per_byte_ = work() / static_cast<float>(job_.data.size() - job_.begin);
  }

  void survey(std::size_t min_plane) {
    surveyor_.start();
    for (std::size_t begin = job_.begin; begin < job_.data.size();) {
      const std::size_t end = stretch_end(begin, min_plane);
      const std::size_t in_plane = job_.plane_size == 0 ? begin : begin % job_.plane_size;
      stretches_.push_back({.bytes = {begin, end},
                            .stats = surveyor_.survey(job_.data.subspan(begin, end - begin)),
                            .early = in_plane < min_surveyed_size || begin == job_.begin});
      begin = end;
    }
  }

  /// Planes shorter than `min_plane` are not told apart.
  std::size_t stretch_end(std::size_t begin, std::size_t min_plane) const {
    std::size_t end = job_.data.size();
    if (job_.plane_size >= min_plane) {
      const std::size_t plane_end = (begin / job_.plane_size + 1) * job_.plane_size;
      if (plane_end + min_plane <= end) end = plane_end;
    }
    const std::size_t parts = (end - begin - 1) / match_index::max_stretch + 1;
    return begin + (end - begin) / parts;
  }

  encoding_job job_{};
  float planning_work_ = 0;
  float planned_work_per_byte_ = 0;
  std::vector<stretch> stretches_;
  std::vector<kind> kinds_;
  precedents precedents_;
  surveyor surveyor_;
  plane_profiler profiler_;
  stretch_writer writer_;
};

}  // namespace wharf::codec::detail
