#include <algorithm>
#include <cmath>
#include <cstddef>
#include <iterator>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include <boost/test/unit_test.hpp>

#include <wharf/device.hpp>
#include <wharf/offload.hpp>
#include <wharf/opencl.hpp>

#include "codec/checks.hpp"
#include "codec/samples.hpp"

namespace {

using namespace codec_test;
using wharf::kib;
using wharf::mib;
using wharf::offload::batch;
using wharf::offload::size_guard;

struct on_a_device {
  /// Checks each stream that the guard accepts, and returns the size ratios of those.
  std::vector<double> encode(const std::vector<sample>& chunks, int level) {
    all.clear();
    for (const sample& each : chunks) all.add(each.data, {level, each.element_size});
    pool.submit(all.kernels());
    pool.finish();
    std::vector<double> ratios;
    for (std::size_t i = 0; i < chunks.size(); ++i) {
      const std::optional<wharf::const_bytes> stream = all.stream(i, guard);
      if (!stream) continue;
      BOOST_TEST_INFO_SCOPE("level " << level << ", chunk " << i << " of "
                                     << chunks[i].data.size());
      ratios.push_back(check_stream({stream->begin(), stream->end()},
                                    shuffled(chunks[i].data, chunks[i].element_size), level));
      BOOST_TEST(ratios.back() <= 1.02);
    }
    return ratios;
  }

  static std::vector<sample> cut(const sample& whole, std::size_t size) {
    std::vector<sample> chunks;
    for (wharf::const_bytes rest = whole.data; rest.size() >= size; rest = rest.subspan(size))
      chunks.push_back({{rest.begin(), rest.first(size).end()}, whole.element_size});
    return chunks;
  }

  wharf::device_pool<wharf::greedy, wharf::opencl_backend> pool;
  wharf::buffer_pool memory{16 * mib};
  batch all{memory, 2 * mib};
  size_guard guard;
  sampler draw{1};
};

/// One block of literals. A few have the frequencies of Fibonacci numbers, so that their best code
/// is longer than deflate allows.
sample fibonacci(sampler& draw) {
  std::vector<std::size_t> rare;
  for (std::size_t count = 1, next = 2, byte = 100; count < 250; ++byte) {
    rare.insert(rare.end(), count, byte);
    count = std::exchange(next, count + next);
  }
  sample made;
  std::set<std::size_t> triples;
  for (std::size_t recent = 0; made.data.size() < 16000;) {
    const bool is_rare = !rare.empty() && draw.below(16) == 0;
    const std::size_t byte = is_rare ? rare.back() : draw.below(40);
    if (!triples.insert(recent << 8 | byte).second) continue;
    if (is_rare) rare.pop_back();
    recent = (recent << 8 | byte) & 0xffff;
    made.data.push_back(static_cast<std::byte>(byte));
  }
  return made;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(offload, on_a_device)

// Small enough for Oclgrind: two windows and tiles, two blocks in a chunk, and each form of block.
BOOST_AUTO_TEST_CASE(every_path_of_the_kernels) {
  sample long_one = draw.noise(17 * kib);
  long_one.data.resize(31 * kib);
  const buffer words = draw.text(2 * kib).data;
  long_one.data.insert(long_one.data.end(), words.begin(), words.end());
  sample short_one = draw.noise(300);
  for (std::byte& each : short_one.data) each &= std::byte{0x7f};
  short_one.data.resize(400);
  BOOST_TEST(encode({short_one, long_one, draw.walk(1501), draw.noise(333)}, 6).size() == 4U);
}

BOOST_AUTO_TEST_CASE(every_family_keeps_the_limit_at_every_level) {
  std::size_t accepted = 0;
  for (int level = 1; level <= 9; ++level) {
    std::vector<sample> chunks;
    for (const family& each : families) {
      for (const std::size_t most : {2 * kib, 20 * kib, level < 8 ? 130 * kib : 40 * kib}) {
        chunks.push_back((draw.*each.make)(64 + draw.below(most)));
        if (draw.below(3) == 0) chunks.back().element_size = 1 + draw.below(24);
      }
    }
    accepted += encode(chunks, level).size();
  }
  BOOST_TEST(accepted > families.size() * 3 * 9 * 6 / 10);
}

BOOST_AUTO_TEST_CASE(from_level_4_the_size_is_zlibs) {
  for (const int level : {4, 5, 6, 7}) {
    const std::vector<double> ratios =
        encode({draw.text(200 * kib), draw.rounded(300 * kib), draw.noise(100 * kib)}, level);
    BOOST_REQUIRE(ratios.size() == 3U);
    for (const double ratio : ratios) BOOST_TEST(std::abs(ratio - 1) < 0.002);
  }
  BOOST_TEST(guard.audits() == 0U);
}

BOOST_AUTO_TEST_CASE(sizes_at_the_edges_of_blocks_tiles_and_windows) {
  std::vector<sample> chunks;
  for (const std::size_t edge : {1024U, 16383U, 2 * 16383U, 32768U, 65536U}) {
    for (std::size_t size = edge - 2; size <= edge + 3; ++size) {
      chunks.push_back(draw.noise(size));
      chunks.push_back({draw.text(size + 64).data, 1 + size % 4});
      chunks.back().data.resize(size);
    }
  }
  BOOST_TEST(encode(chunks, 6).size() == chunks.size());
}

BOOST_AUTO_TEST_CASE(no_match_reaches_into_the_chunk_before) {
  const sample same = draw.noise(2 * kib);
  BOOST_TEST(encode(std::vector(1024, same), 6).size() == 1024U);
}

BOOST_AUTO_TEST_CASE(codes_stay_within_15_bits) {
  BOOST_TEST(encode({fibonacci(draw)}, 6).size() == 1U);
}

BOOST_AUTO_TEST_CASE(the_checksum_does_not_overflow) {
  sample bright = draw.noise(2 * mib);
  for (std::size_t i = 0; i < bright.data.size(); ++i)
    if (i % 128 != 0) bright.data[i] = std::byte{0xff};
  BOOST_TEST(encode({bright}, 4).size() == 1U);
}

BOOST_AUTO_TEST_CASE(an_element_may_be_larger_than_the_chunk) {
  BOOST_TEST(encode({{draw.noise(999).data, 1000}, {draw.noise(999).data, 1UL << 40}}, 6).size() ==
             2U);
}

BOOST_AUTO_TEST_CASE(streams_too_short_to_vouch_for_are_left_to_the_host) {
  BOOST_TEST(encode({{buffer(mib)}, draw.noise(1), draw.noise(2), draw.noise(100)}, 6).empty());
}

BOOST_AUTO_TEST_CASE(like_chunks_share_audits) {
  BOOST_TEST(encode(cut(draw.text(2 * mib), 64 * kib), 1).size() >= 31U);
  BOOST_TEST(guard.audits() >= 2U);
  BOOST_TEST(guard.audits() <= 8U);
}

// On sorted integers zlib's level 1 writes a tenth less than its lazy levels do.
BOOST_AUTO_TEST_CASE(chunks_that_lose_to_level_1_are_left_to_the_host) {
  sample sorted;
  for (std::size_t value = 0; sorted.data.size() < mib;) {
    if (draw.below(14) == 0)
      for (const unsigned shift : {0U, 8U, 16U, 24U})
        sorted.data.push_back(static_cast<std::byte>(value >> shift));
    value = (value + 1) % 30000;
  }
  std::vector<sample> chunks = cut(draw.noise(256 * kib), 64 * kib);
  std::ranges::move(cut(sorted, 64 * kib), std::back_inserter(chunks));
  BOOST_TEST(encode(chunks, 1).size() == 4U);
  BOOST_TEST(encode(chunks, 6).size() == chunks.size());
}

BOOST_AUTO_TEST_CASE(a_batch_may_be_filled_again_from_its_callback) {
  const sample second = draw.noise(4 * kib);
  all.add(draw.noise(4 * kib).data, {});
  wharf::task first = all.kernels();
  first.callback = [&](const wharf::completion&) {
    all.clear();
    all.add(second.data, {});
    pool.submit(all.kernels());
  };
  pool.submit(first);
  pool.finish();
  BOOST_TEST((zlib_inflated(all.stream(0, guard).value(), 4 * kib) == second.data));
}

BOOST_AUTO_TEST_CASE(a_stream_of_other_data_is_caught) {
  const auto first_bytes = [&](std::size_t index) {
    return const_cast<std::byte*>(all.chunk(index).data());
  };
  const std::vector chunks(4, draw.noise(4 * kib));
  encode(chunks, 6);
  std::swap(first_bytes(1)[0], first_bytes(1)[1]);
  check_fails([&] { all.stream(1, guard); }, "does not decode");
  encode(chunks, 6);
  first_bytes(1)[0] ^= std::byte{1};
  check_fails([&] { all.stream(1, guard); }, "does not decode");
}

BOOST_AUTO_TEST_CASE(a_host_body_leaves_every_chunk_to_the_host) {
  const sample noise = draw.noise(4 * kib);
  BOOST_REQUIRE(encode({noise}, 6).size() == 1U);
  all.clear();
  all.add(noise.data, {});
  wharf::task either = all.kernels();
  buffer seen;
  either.host = [&] { seen.assign(all.chunk(0).begin(), all.chunk(0).end()); };
  wharf::device_pool<wharf::greedy, wharf::host_backend> threads{wharf::host_backend(1)};
  threads.submit(either);
  threads.finish();
  BOOST_TEST((seen == noise.data));
  BOOST_TEST(!all.stream(0, guard));
}

BOOST_AUTO_TEST_CASE(misuse_is_refused) {
  const buffer data(mib + 1);
  check_fails([&] { all.kernels(); }, "no chunks");
  check_fails([&] { all.add(data, {0}); }, "levels 1 to 9");
  check_fails([&] { all.add(data, {6, 0}); }, "element size");
  for (const std::size_t capacity : {batch::room_for(1) - 1, batch::largest_capacity + 1})
    check_fails([&] { batch(memory, capacity); }, "a batch holds 2048 to 268435456");
  check_fails([&] { all.add({}, {}); }, "empty");
  all.add(data, {});
  BOOST_TEST(all.has_room(mib - 1));
  check_fails([&] { all.add(data, {}); }, "no room");
  check_fails([&] { all.stream(1, guard); }, "no chunk 1");
}

BOOST_AUTO_TEST_SUITE_END()
