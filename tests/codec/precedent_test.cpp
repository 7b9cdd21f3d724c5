#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include <boost/test/unit_test.hpp>

#include <wharf/codec.hpp>

#include "codec/checks.hpp"
#include "codec/samples.hpp"

namespace {

namespace codec = wharf::codec;
namespace detail = wharf::codec::detail;
using namespace codec_test;
using wharf::const_bytes;
using wharf::kib;

void check_chunks(codec::deflater& coder, const_bytes data, std::size_t size,
                  const codec::deflate_options& options) {
  for (std::size_t at = 0; at + size <= data.size(); at += size) {
    const buffer in = shuffled(data.subspan(at, size), options.shuffled ? options.element_size : 1);
    BOOST_TEST_INFO_SCOPE(size << " bytes at " << at << ", level " << options.level);
    check_stream(deflated(coder, in, options), in, options.level);
  }
}

/// Like unshuffled floats of one magnitude, on which zlib's matches gain nothing.
buffer floats(sampler& random, std::size_t size) {
  buffer data = random.noise(size).data;
  for (std::size_t at = 3; at < size; at += 4) data[at] = std::byte{67};
  return data;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(deflate_precedents)

BOOST_AUTO_TEST_CASE(every_chunk_of_a_series_stays_near_zlibs_size) {
  sampler random(1);
  codec::deflater coder;
  for (const family& kind : families) {
    BOOST_TEST_INFO_SCOPE(kind.name);
    for (const std::size_t size : {3 * kib, 8 * kib, 16 * kib}) {
      for (const int level : {1, 6}) {
        const auto [data, element_size] = (random.*kind.make)(16 * size + 256 * kib);
        check_chunks(coder, data, size, {level, element_size, random.below(2) == 0});
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(repeats_that_appear_in_one_chunk_of_a_steady_series_are_found) {
  sampler random(2);
  for (const std::size_t size : {4 * kib, 16 * kib, 64 * kib}) {
    codec::deflater coder;
    check_chunks(coder, floats(random, 70 * size), size, {1});
    for (const std::size_t length : {4UL, 8UL, 24UL, size / 16}) {
      buffer data = floats(random, 4 * size);
      for (std::size_t at = size / 2; at + 4 * length <= size; at += 4 * length)
        for (std::size_t i = at; i < at + length; ++i) data[i] = data[i - 1000];
      BOOST_TEST_INFO_SCOPE("repeats of " << length);
      check_chunks(coder, data, size, {1});
    }
  }
}

BOOST_AUTO_TEST_CASE(a_steady_series_comes_to_take_less_work) {
  sampler random(3);
  const auto encoder = std::make_unique<detail::encoder>();
  std::vector<detail::u8> out(codec::deflater::bound(8 * kib));
  const auto work_for_next = [&] {
    const buffer data = floats(random, 8 * kib);
    encoder->encode({{detail::raw(data), data.size()}, 0, 0, 1, true}, out.data());
    return encoder->work();
  };
  const float first = work_for_next();
  for (int call = 0; call < 30; ++call) work_for_next();
  BOOST_TEST(work_for_next() < first / 2);
}

BOOST_AUTO_TEST_CASE(zlibs_size_is_known_without_zlib) {
  sampler random(4);
  const auto index = std::make_unique<detail::match_index>();
  std::vector<detail::token> tokens(detail::block_writer::max_stretch);
  for (const family& kind : families) {
    for (const int level : {1, 6}) {
      const buffer data = (random.*kind.make)(48 * kib).data;
      const detail::recipe how = detail::reference_recipe(static_cast<detail::u32>(level));
      index->start({detail::raw(data), data.size()}, detail::best_isa());
      detail::zlib_size size;
      for (std::size_t done = 0, end = 16 * kib; end <= data.size(); end += 16 * kib) {
        const auto stop = detail::parse(*index, {done, end}, detail::max_match, how, tokens.data());
        size.add({tokens.data(), stop.tokens_end});
        done = stop.input_end;
      }
      const std::size_t ours =
          size.bits() / 8 + detail::zlib_header_size + detail::zlib_trailer_size;
      const std::size_t zlibs = zlib_deflated(data, level).size();
      BOOST_TEST_INFO_SCOPE(kind.name << " at level " << level);
      // Too low a figure only costs speed.
      BOOST_TEST(ours <= zlibs + zlibs / 500 + 3);
      BOOST_TEST(zlibs <= ours + ours / 20 + 3);
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()
