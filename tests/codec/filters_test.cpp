#include <cstddef>
#include <cstdint>
#include <span>

#include <boost/test/unit_test.hpp>

#include <wharf/codec.hpp>
#include <wharf/codec/lzf.hpp>
#include <wharf/core/buffer_pool.hpp>

#include "codec/checks.hpp"
#include "codec/samples.hpp"

namespace codec = wharf::codec;
using namespace codec_test;
using wharf::const_bytes;

BOOST_AUTO_TEST_SUITE(filters)

BOOST_AUTO_TEST_CASE(shuffle_matches_its_definition_and_unshuffle_undoes_it) {
  sampler random(1);
  for (std::size_t element_size = 1; element_size < 300;
       element_size += element_size < 40 ? 1 : 37) {
    for (const std::size_t count : {0U, 1U, 2U, 15U, 16U, 17U, 32U, 255U, 256U, 257U, 600U}) {
      for (const std::size_t extra : {std::size_t{0}, element_size - 1}) {
        const buffer data = random.noise(count * element_size + extra).data;
        const buffer planes = shuffled(data, element_size);
        buffer restored(data.size());
        codec::unshuffle(planes, restored, element_size);
        BOOST_TEST_INFO_SCOPE(count << " elements of " << element_size << ", and " << extra);
        BOOST_REQUIRE(planes == plainly_shuffled(data, element_size));
        BOOST_REQUIRE(restored == data);
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(shuffle_refuses_bad_arguments) {
  const buffer data(8);
  buffer out(7);
  check_fails([&] { codec::shuffle(data, out, 2); }, "needs an output of 8 bytes");
  check_fails([&] { codec::unshuffle({}, out, 0); }, "element size");
}

BOOST_AUTO_TEST_CASE(fletcher32_sums_big_endian_words_in_ones_complement) {
  BOOST_TEST(codec::fletcher32(bytes_of({1, 2, 3})) == 0x05040402U);
  BOOST_TEST(codec::fletcher32(bytes_of({0xff, 0xff})) == 0xffffffffU);
  sampler random(2);
  for (const std::size_t size : {0U, 1U, 15U, 16U, 17U, 719U, 4095U, 4096U, 4097U, 4114U, 1000001U})
    for (const buffer& data :
         {random.noise(size).data, buffer(size), buffer(size, std::byte{0xff})})
      BOOST_CHECK_MESSAGE(codec::fletcher32(data) == plain_fletcher32(data), "at size " << size);
}

BOOST_AUTO_TEST_CASE(zstd_and_lz4_restore_every_family) {
  sampler random(3);
  codec::zstd_coder zstd;
  for (const family& kind : families) {
    for (const std::size_t size : {0U, 1U, 13U, 4096U, 70001U}) {
      BOOST_TEST_INFO_SCOPE(kind.name << " of " << size);
      const buffer data = (random.*kind.make)(size).data;
      const auto check_restored = [&](const auto& decode) {
        buffer out(size + 5);
        out.resize(decode(out));
        BOOST_CHECK(out == data);
      };
      buffer frame(codec::zstd_coder::bound(size));
      frame.resize(zstd.compress(data, frame, 3));
      BOOST_TEST(ZSTD_getFrameContentSize(frame.data(), frame.size()) == size);
      check_restored([&](buffer& out) { return zstd.decompress(frame, out); });
      for (const std::size_t block_size : {0U, 1U, 4096U})
        check_restored(
            [&](buffer& out) { return codec::lz4_decompress(lz4_frame(data, block_size), out); });
    }
  }
}

BOOST_AUTO_TEST_CASE(zstd_refuses_bad_frames) {
  codec::zstd_coder zstd;
  buffer frame(codec::zstd_coder::bound(1000));
  frame.resize(zstd.compress(sampler(4).text(1000).data, frame, 1));
  buffer out(1000);
  check_fails([&] { zstd.decompress({}, out); }, "no frame");
  check_fails([&] { zstd.decompress(std::span(frame).first(frame.size() - 1), out); },
              "decode zstd");
  check_fails([&] { zstd.decompress(frame, std::span(out).first(999)); }, "too small");
}

BOOST_AUTO_TEST_CASE(lz4_frames_have_the_filters_layout) {
  BOOST_CHECK(lz4_frame(bytes_of({7, 8, 9}), 2) ==
              bytes_of({0, 0, 0, 0, 0, 0, 0, 3, 0, 0, 0, 2, 0, 0, 0, 2, 7, 8, 0, 0, 0, 1, 9}));
  BOOST_TEST(lz4_frame(buffer(10000), 0).size() < 100U);
}

BOOST_AUTO_TEST_CASE(lz4_checks_every_length_in_a_frame) {
  const buffer frame = lz4_frame(buffer(600), 256);
  buffer out(600);
  for (std::size_t size = 0; size < frame.size(); ++size)
    check_fails([&] { codec::lz4_decompress(std::span(frame).first(size), out); }, "cut short");
  const auto check_edit = [&](std::size_t at, int value, const char* cause) {
    buffer edited = frame;
    edited.at(at) = static_cast<std::byte>(value);
    check_fails([&] { codec::lz4_decompress(edited, out); }, cause);
  };
  check_edit(0, 0x80, "needs an output");
  check_edit(10, 0, "block size is 0");
  check_edit(11, 1, "does not decode");
  check_edit(12, 0xff, "cut short");
  check_edit(15, 0, "does not decode");
}

BOOST_AUTO_TEST_CASE(bitshuffle_matches_its_definition_and_comes_back) {
  sampler random(7);
  for (const std::size_t width : {1U, 2U, 3U, 4U, 8U, 21U, 100U}) {
    for (const std::size_t count : {0U, 7U, 8U, 9U, 24U, 135U, 1000U, 8203U}) {
      for (const std::size_t block : {8U, 40U, 1024U}) {
        BOOST_TEST_INFO_SCOPE(count << " elements of " << width << " in blocks of " << block);
        const buffer data = random.noise(count * width).data;
        BOOST_REQUIRE(bitshuffled(data, {width, block, false}) ==
                      plainly_bitshuffled(data, width, block));
        for (const bool lz4 : {false, true}) {
          buffer out(data.size() + 3);
          out.resize(codec::bitshuffle_decompress(bitshuffled(data, {width, block, lz4}), out,
                                                  {width, lz4 ? 0 : block, lz4}));
          BOOST_REQUIRE(out == data);
        }
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(bitshuffle_checks_its_arguments_and_every_length_in_a_frame) {
  check_fails([] { bitshuffled(buffer(9), {2}); }, "9 bytes as elements of 2");
  check_fails([] { bitshuffled(buffer(8), {0}); }, "elements of 0");
  check_fails([] { bitshuffled(buffer(8), {1, 12}); }, "blocks of 12 elements");
  const buffer frame = bitshuffled(buffer(606), {2, 128});
  buffer out(606);
  for (std::size_t size = 0; size < frame.size(); ++size)
    check_fails([&] { codec::bitshuffle_decompress(std::span(frame).first(size), out, {2}); },
                "cut short");
  const auto check_edit = [&](std::size_t at, int value, const char* cause) {
    buffer edited = frame;
    edited.at(at) = static_cast<std::byte>(value);
    check_fails([&] { codec::bitshuffle_decompress(edited, out, {2}); }, cause);
  };
  check_edit(0, 0x80, "needs an output");
  check_edit(7, 1, "as elements of 2");
  check_edit(8, 0xff, "cannot take blocks");
  check_edit(11, 16, "does not decode");
}

BOOST_AUTO_TEST_CASE(lzf_refuses_4_gib_rather_than_take_a_part) {
  wharf::buffer_pool pool(0);
  wharf::buffer untouched(pool);
  const const_bytes huge = untouched.resize(4096 * wharf::mib + 100);
  buffer out(1000);
  check_fails([&] { codec::lzf_compress(huge, out); }, "less than 4 GiB");
  check_fails([&] { codec::lzf_decompress(huge, out); }, "less than 4 GiB");
}

BOOST_AUTO_TEST_CASE(inflate_reads_what_zlib_writes_with_any_settings) {
  sampler random(5);
  codec::inflater inflater;
  for (int round = 0; round < 120; ++round) {
    buffer data = random.patchwork(random.below(30000)).data;
    buffer stream(2 * data.size() + 1000);
    z_stream zlib{};
    BOOST_REQUIRE(deflateInit2(&zlib, round % 10, Z_DEFLATED, 9 + round % 7, 1 + round % 9,
                               round / 24) == Z_OK);
    zlib.next_in = reinterpret_cast<Bytef*>(data.data());
    zlib.next_out = reinterpret_cast<Bytef*>(stream.data());
    zlib.avail_out = static_cast<uInt>(stream.size());
    for (const int flush : {Z_PARTIAL_FLUSH, Z_SYNC_FLUSH, Z_BLOCK, Z_FULL_FLUSH, Z_FINISH}) {
      const std::size_t rest = data.size() - zlib.total_in;
      zlib.avail_in = static_cast<uInt>(flush == Z_FINISH ? rest : random.below(rest + 1));
      deflate(&zlib, flush);
    }
    stream.resize(zlib.total_out + random.below(3));
    BOOST_REQUIRE(deflateEnd(&zlib) == Z_OK);
    buffer out(data.size() + random.below(2));
    out.resize(inflater.decompress(stream, out));
    BOOST_REQUIRE(out == data);
  }
}

BOOST_AUTO_TEST_CASE(inflate_names_what_is_wrong) {
  const buffer stream = zlib_deflated(sampler(6).text(500).data, 6);
  codec::inflater inflater;
  buffer out(500);
  for (std::size_t size = 0; size < stream.size(); ++size)
    check_fails([&] { inflater.decompress(std::span(stream).first(size), out); }, "zlib stream");
  check_fails([&] { inflater.decompress(stream, std::span(out).first(499)); }, "499 bytes");
  check_fails([&] { inflater.decompress(bytes_of({0x1f, 0x8b, 8}), out); }, "not a zlib stream");
  check_fails([&] { inflater.decompress(bytes_of({0x78, 0xbb, 0}), out); }, "dictionary");
  check_fails([&] { inflater.decompress(bytes_of({0x78, 0x9c, 7, 0, 0, 0, 0}), out); }, "damaged");
  buffer edited = stream;
  edited.back() ^= std::byte{1};
  check_fails([&] { inflater.decompress(edited, out); }, "Adler-32");
}

BOOST_AUTO_TEST_SUITE_END()
