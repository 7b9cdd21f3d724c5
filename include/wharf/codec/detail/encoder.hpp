#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include <wharf/codec/detail/block_writer.hpp>
#include <wharf/codec/detail/match_index.hpp>
#include <wharf/codec/detail/memory.hpp>
#include <wharf/codec/detail/parse.hpp>
#include <wharf/codec/detail/planner.hpp>
#include <wharf/codec/detail/survey.hpp>

namespace wharf::codec::detail {

struct encoding_job {
  std::span<const u8> data;  ///< What precedes `begin` is history, which matches may refer to.
  std::size_t begin;
  std::size_t plane_size;  ///< 0 if the data has no byte planes.
  u32 level;
  bool last;  ///< Whether the deflate stream ends here.
};

/// Cuts the input into stretches, has a recipe chosen for each, and writes them as deflate blocks.
class encoder {
 public:
  /// Returns the end of the output, which is on a byte boundary.
  u8* encode(const encoding_job& job, u8* out, isa set = best_isa()) {
    job_ = job;
    done_ = job.begin;
    blocks_.start(job.data.data() + job.begin, out);
    index_.start(job.data, set);
    if (job.level == 0) {
      write(job.data.size(), {method::stored});
    } else if (job.data.size() <= (job.plane_size == 0 ? small_input : small_shuffled_input)) {
      write_small();
    } else {
      write_planned();
    }
    return blocks_.finish(job.last);
  }

 private:
  static constexpr std::size_t small_input = 8 * kib;
  static constexpr std::size_t small_shuffled_input = 24 * kib;
  static constexpr std::size_t min_small_plane = 128;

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

  /// Too little to sample, so planes are parsed as zlib would. One that adds little to the output
  /// gets a shallow search: that loses less than zlib does by giving all the planes one code.
  void write_small() {
    const recipe reference = reference_recipe(job_.level);
    while (done_ < job_.data.size()) {
      const std::size_t end = stretch_end(done_, min_small_plane);
      const bool after_noise = blocks_.bits() > 7 * static_cast<float>(done_ - job_.begin);
      const bool minor =
          after_noise &&
          run_bits(count_edges(job_.data.subspan(done_, end - done_))) < blocks_.bits() / 2;
      write(end, minor ? recipe{method::lazy, reference.key, std::max(job_.level, 6U) * 4 - 20}
                       : reference);
    }
  }

  void write_planned() {
    stretches_.clear();
    surveyor_.start();
    for (std::size_t begin = job_.begin; begin < job_.data.size();) {
      const std::size_t end = stretch_end(begin, min_surveyed_size);
      const std::size_t in_plane = job_.plane_size == 0 ? begin : begin % job_.plane_size;
      stretches_.push_back({.bytes = {begin, end},
                            .stats = surveyor_.survey(job_.data.subspan(begin, end - begin)),
                            .early = in_plane < min_surveyed_size || begin == job_.begin});
      begin = end;
    }
    planner(stretches_, job_.level, index_, blocks_.token_space()).plan(kinds_);
    for (const stretch& part : stretches_) write(part.bytes.end, part.how);
  }

  /// Writes up to `end`, or further if the last match runs on.
  void write(std::size_t end, const recipe& how) {
    if (done_ >= end) return;
    std::size_t size = end - done_;
    if (how.how == method::stored) {
      blocks_.add_stored(size);
    } else if (how.how == method::literals) {
      blocks_.add_literals(size);
    } else {
      token* tokens = blocks_.token_space();
      const parsed stop = parse(index_, {done_, end}, max_match, how, tokens);
      size = stop.input_end - done_;
      blocks_.add_tokens(static_cast<std::size_t>(stop.tokens_end - tokens), size);
    }
    done_ += size;
  }

  encoding_job job_{};
  std::size_t done_ = 0;
  std::vector<stretch> stretches_;
  std::vector<kind> kinds_;
  surveyor surveyor_;
  match_index index_;
  block_writer blocks_;
};

}  // namespace wharf::codec::detail
