#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include <boost/test/unit_test.hpp>

#include <wharf/codec.hpp>

#include "codec/checks.hpp"
#include "codec/samples.hpp"

namespace {

namespace codec = wharf::codec;
namespace detail = wharf::codec::detail;
using namespace codec_test;
using wharf::kib;
using wharf::mib;

/// Draws an input of `2^size_bits` bytes or up to twice that, with its family, level and hints.
void check_drawn_input(std::size_t seed, int size_bits) {
  sampler random(seed);
  const double size = std::exp2(size_bits + static_cast<double>(random.below(100)) / 100);
  const int level = std::array{1, 1, 2, 3, 4, 5, 6, 6, 6, 7, 8, 9}.at(random.below(12));
  const family& kind = families.at(seed % families.size());
  const auto [data, element_size] = (random.*kind.make)(static_cast<std::size_t>(size));
  const bool planes = element_size > 1 && random.below(2) != 0;
  const buffer in = planes ? shuffled(data, element_size) : data;
  codec::deflater coder;
  BOOST_TEST_INFO_SCOPE(kind.name << " of " << in.size() << " at level " << level);
  check_stream(deflated(coder, in, {level, element_size, planes}), in, level);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(deflate_encoder)

BOOST_AUTO_TEST_CASE(every_family_stays_near_zlibs_size_at_every_level) {
  sampler random(1);
  codec::deflater coder;
  for (int level = 1; level <= 9; ++level) {
    double ratios = 0;
    double count = 0;
    for (const family& kind : families) {
      for (const std::size_t most : {64UL, kib, 8 * kib, 40 * kib, (level < 8 ? 600 : 100) * kib}) {
        const auto [data, element_size] = (random.*kind.make)(most / 2 + random.below(most / 2));
        const bool planes = random.below(2) == 0;
        const buffer in = planes ? shuffled(data, element_size) : data;
        BOOST_TEST_INFO_SCOPE(kind.name << " of " << in.size() << " at level " << level);
        ratios += check_stream(deflated(coder, in, {level, element_size, planes}), in, level);
        ++count;
      }
    }
    BOOST_CHECK_MESSAGE(ratios / count <= 1.0, "the mean at level " << level);
  }
}

BOOST_AUTO_TEST_CASE(sizes_around_the_formats_and_the_encoders_limits) {
  sampler random(2);
  codec::deflater coder;
  for (const std::size_t limit :
       {2UL, 258UL, 8 * kib, 16 * kib, 24 * kib, 32 * kib, 64 * kib, 96 * kib}) {
    for (std::size_t size = limit - 2; size <= limit + 2; ++size) {
      for (const buffer& data : {random.noise(size).data, buffer(size), random.text(size).data}) {
        for (const int level : {0, 1, 6}) {
          BOOST_TEST_INFO_SCOPE(size << " bytes at level " << level);
          check_stream(deflated(coder, data, {level}), data, level);
        }
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(repeats_are_found_midway_through_data_of_the_same_bytes) {
  sampler random(3);
  codec::deflater coder;
  for (const auto make : {&sampler::noise, &sampler::counts}) {
    for (const std::size_t distance : {1UL, 100UL, 4128UL, 32000UL}) {
      buffer data = (random.*make)(512 * kib).data;
      for (std::size_t i = 300 * kib; i < 360 * kib; ++i) data[i] = data[i - distance];
      BOOST_TEST_INFO_SCOPE("at distance " << distance);
      check_stream(deflated(coder, data, {}), data, 6);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_plane_with_some_runs_is_not_taken_for_the_noise_beside_it) {
  check_drawn_input(150688, 15);
  check_drawn_input(154576, 15);
  check_drawn_input(163480, 16);
}

BOOST_AUTO_TEST_CASE(a_patch_of_short_repeats_between_the_slices_counts) {
  check_drawn_input(150695, 15);
  check_drawn_input(150707, 15);
  check_drawn_input(152015, 15);
  check_drawn_input(160271, 16);
  check_drawn_input(164279, 16);
}

BOOST_AUTO_TEST_CASE(rare_repeats_of_middling_length_in_noise_are_found) {
  check_drawn_input(151161, 15);
  check_drawn_input(162105, 16);
}

BOOST_AUTO_TEST_CASE(a_lucky_trial_of_a_shallow_search_is_not_believed) {
  check_drawn_input(163142, 16);
  check_drawn_input(180115, 18);
  check_drawn_input(180929, 18);
}

BOOST_AUTO_TEST_CASE(level_1_is_not_judged_by_slices_of_long_repeats) {
  check_drawn_input(166442, 16);
}

BOOST_AUTO_TEST_CASE(level_1_keeps_up_on_the_cell_corners_of_a_bending_grid) {
  for (const std::size_t seed : {1UL, 2UL, 3UL, 638UL, 1920UL}) {
    codec::deflater coder;
    const buffer data = sampler(seed).corners(64 * kib).data;
    BOOST_TEST_INFO_SCOPE("seed " << seed);
    check_stream(deflated(coder, data, {1}), data, 1);
  }
}

BOOST_AUTO_TEST_CASE(small_sparse_planes_share_a_block_where_that_is_smaller) {
  sampler random(9);
  for (int round = 0; round < 100; ++round) {
    buffer data = random.noise(4 * kib).data;
    for (std::size_t at = 0; at < data.size(); at += 4) {
      data[at + 3] = std::byte{63};
      if (random.below(20) != 0) std::ranges::fill(std::span(data).subspan(at, 4), std::byte{});
    }
    const buffer in = shuffled(data, 4);
    codec::deflater coder;
    check_stream(deflated(coder, in, {1, 4, true}), in, 1);
  }
}

BOOST_AUTO_TEST_CASE(any_hint_gives_a_valid_stream_within_the_bound) {
  sampler random(4);
  codec::deflater coder;
  for (const std::size_t size : {5 * kib, 24 * kib, 200 * kib}) {
    // Noise and zeros take turns, which makes the most blocks.
    buffer data = random.noise(size).data;
    for (std::size_t i = 0; i < size; ++i)
      if (i % 256 < 12) data[i] = std::byte{};
    for (const std::size_t element_size : {0UL, 1UL, 3UL, 40UL, 100UL, 192UL, size, ~0UL}) {
      const buffer stream = deflated(coder, data, {6, element_size, true});
      BOOST_TEST(stream.size() + 8 <= codec::deflater::bound(size));
      BOOST_CHECK(zlib_inflated(stream, size) == data);
    }
  }
}

BOOST_AUTO_TEST_CASE(pieces_join_into_one_stream) {
  sampler random(5);
  codec::deflater coder;
  for (const family& kind : families) {
    const auto [data, element_size] = (random.*kind.make)(random.below(200 * kib));
    const buffer in = shuffled(data, element_size);
    for (const int level : {0, 1, 6}) {
      const buffer stream = deflated_in_pieces(coder, in, 1 + random.below(in.size() + 1),
                                               {level, element_size, true});
      BOOST_CHECK_MESSAGE(zlib_inflated(stream, in.size()) == in, kind.name);
    }
  }
  for (const buffer& data : {buffer(5 * mib), shuffled(random.walk(5 * mib).data, 4)})
    check_stream(deflated_in_pieces(coder, data, 2 * mib, {4, 4, true}), data, 4);
  buffer empty(8);
  BOOST_TEST(codec::join_pieces({}, empty) == 8U);
  BOOST_CHECK(zlib_inflated(empty, 0) == buffer());
}

BOOST_AUTO_TEST_CASE(output_does_not_depend_on_the_instruction_set) {
  sampler random(6);
  for (const family& kind : families) {
    for (const detail::u32 level : {1U, 6U}) {
      const buffer data = (random.*kind.make)(random.below(300 * kib)).data;
      const auto encode = [&](detail::isa set) {
        std::vector<detail::u8> out(codec::deflater::bound(data.size()));
        const detail::encoding_job job{{detail::raw(data), data.size()}, 0, 0, level, true};
        const detail::u8* end = std::make_unique<detail::encoder>()->encode(job, out.data(), set);
        out.resize(static_cast<std::size_t>(end - out.data()));
        return out;
      };
      BOOST_CHECK_MESSAGE(encode(detail::best_isa()) == encode(detail::isa::portable), kind.name);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_deflater_outlasts_the_wrap_of_its_position_counter) {
  codec::deflater coder;
  const buffer data = sampler(7).text(200).data;
  const buffer first = deflated(coder, data, {});
  for (int call = 0; call < 25000; ++call) BOOST_REQUIRE(deflated(coder, data, {}) == first);
}

BOOST_AUTO_TEST_CASE(effort_goes_only_where_it_pays) {
  sampler random(8);
  const auto method_for = [](const buffer& data) {
    const std::span<const detail::u8> in(detail::raw(data), data.size());
    const auto index = std::make_unique<detail::match_index>();
    index->start(in, detail::best_isa());
    detail::surveyor surveyor;
    std::vector<detail::stretch> parts;
    for (std::size_t at = 0; at < in.size(); at += 16 * kib)
      parts.push_back({{at, at + 16 * kib}, surveyor.survey(in.subspan(at, 16 * kib)), at == 0});
    std::vector<detail::token> scratch(detail::block_writer::max_stretch);
    std::vector<detail::kind> kinds;
    detail::planner(parts, 6, *index, scratch.data()).plan(kinds);
    return parts.at(parts.size() / 2).how.how;
  };
  buffer digits = random.noise(mib).data;
  for (std::byte& digit : digits) digit &= std::byte{15};
  BOOST_CHECK(method_for(random.noise(mib).data) == detail::method::stored);
  BOOST_CHECK(method_for(digits) == detail::method::literals);
  BOOST_CHECK(method_for(buffer(mib)) == detail::method::runs);
  const detail::method for_text = method_for(random.text(mib).data);
  BOOST_CHECK(for_text == detail::method::greedy || for_text == detail::method::lazy);
}

BOOST_AUTO_TEST_CASE(codes_are_complete_and_within_their_limit_on_the_steepest_counts) {
  std::array<detail::u32, 24> counts{1, 1};
  for (std::size_t i = 2; i < counts.size(); ++i)
    counts.at(i) = counts.at(i - 1) + counts.at(i - 2);
  for (const detail::u32 limit : {5U, 7U, 15U}) {
    std::array<detail::u8, 24> lengths{};
    detail::choose_code_lengths(counts, limit, lengths);
    BOOST_REQUIRE(std::ranges::max(lengths) == limit);
    BOOST_TEST(std::ranges::is_sorted(lengths, std::greater{}));
    detail::u32 space = 0;
    for (const detail::u8 length : lengths) space += 1U << (limit - length);
    BOOST_TEST(space == 1U << limit);
  }
}

BOOST_AUTO_TEST_CASE(the_portable_lane_mask_agrees_with_the_native_one) {
  for (detail::u32 mask = 0; mask < 0x10000; ++mask) {
    detail::u8x16 lanes{};
    for (int i = 0; i < 16; ++i) lanes[i] = static_cast<detail::u8>(mask >> i & 1);
    BOOST_REQUIRE(detail::portable_lane_mask(lanes != 0) == mask);
    BOOST_REQUIRE(detail::lane_mask(lanes != 0) == mask);
  }
}

BOOST_AUTO_TEST_CASE(bad_arguments_are_refused) {
  codec::deflater coder;
  const buffer data(100);
  buffer out(codec::deflater::bound(100));
  check_fails([&] { coder.compress(data, out, {10}); }, "level 10");
  check_fails([&] { coder.compress(data, out, {-1}); }, "level -1");
  check_fails([&] { coder.compress(data, std::span(out).first(100), {}); }, "needs an output");
  check_fails([&] { coder.compress_piece(data, 50, 51, out, {}); }, "outside");
  const std::array pieces{coder.compress_piece(data, 0, 100, out, {})};
  buffer joined(8);
  check_fails([&] { codec::join_pieces(pieces, joined); }, "needs an output");
}

BOOST_AUTO_TEST_SUITE_END()
