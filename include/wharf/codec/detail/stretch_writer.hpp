#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

#include <wharf/codec/detail/block_writer.hpp>
#include <wharf/codec/detail/isa.hpp>
#include <wharf/codec/detail/kinds.hpp>
#include <wharf/codec/detail/match_index.hpp>
#include <wharf/codec/detail/memory.hpp>
#include <wharf/codec/detail/parse.hpp>
#include <wharf/codec/detail/recipe.hpp>

namespace wharf::codec::detail {

struct encoding_job {
  std::span<const u8> data;  ///< What precedes `begin` is history, which matches may refer to.
  std::size_t begin;
  std::size_t plane_size;  ///< 0 if the data has no byte planes.
  u32 level;
  bool last;  ///< Whether the deflate stream ends here.
};

/// Writes consecutive stretches, each by the recipe that it is given.
class stretch_writer {
 public:
  void open(const encoding_job& job, u8* out, isa set) {
    job_ = job;
    out_ = out;
    isa_ = set;
    restart();
  }

  /// Discards what has been written.
  void restart(merging how = merging::thorough) {
    done_ = job_.begin;
    work_ = 0;
    blocks_.start(job_.data.data() + job_.begin, out_, isa_, how);
    index_.start(job_.data, isa_);
  }

  /// Writes to the end of `part`, or further if the last match runs on.
  void write(const stretch& part, const recipe& how) {
    if (done_ >= part.bytes.end) return;
    std::size_t size = part.bytes.end - done_;
    float work = work_of(how, size, part.stats);
    if (how.how == method::stored) {
      blocks_.add_stored(size);
    } else if (how.how == method::literals) {
      blocks_.add_literals(size);
    } else {
      token* tokens = blocks_.token_space();
      const parsed stop = parse(index_, {done_, part.bytes.end}, max_match, how, tokens);
      size = stop.input_end - done_;
      const auto count = static_cast<std::size_t>(stop.tokens_end - tokens);
      blocks_.add_tokens(count, size);
      // Any search is quick where it finds next to nothing.
      if (count > size - size / 64)
        work = std::min(work, work_of(search_recipe(min_match, 1), size, part.stats));
    }
    work_ += work;
    done_ += size;
  }

  std::span<u8> finish() { return {out_, blocks_.finish(job_.last)}; }

  std::size_t done() const { return done_; }
  float bits() const { return blocks_.bits(); }
  float work() const { return work_; }

  /// Trials and audits borrow these before the first `write` or after `finish`.
  match_index& index() { return index_; }
  token* scratch() { return blocks_.token_space(); }

 private:
  encoding_job job_{};
  u8* out_ = nullptr;
  isa isa_ = isa::portable;
  std::size_t done_ = 0;
  float work_ = 0;
  match_index index_;
  block_writer blocks_;
};

}  // namespace wharf::codec::detail
