// Feeds arbitrary bytes to the decoder of each filter that the pipeline runs itself.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>

#include <wharf/repack/copy/lent_filters.hpp>

#include "codec/streams.hpp"
#include "fuzz/input.hpp"

namespace fuzz {
namespace {

using namespace codec_test;
using namespace wharf::detail;

std::optional<buffer> decoded(const filter_spec& filter, const buffer& in, std::size_t room) {
  return unless_refused([&] {
    buffer out(room);
    const std::size_t size = decode_with(filter, in, out);
    require(size <= room);
    out.resize(size);
    return out;
  });
}

/// libdeflate accepts a few malformed blocks that zlib refuses, so only the reverse is required.
void inflate_as_zlib_does(const buffer& stream, std::size_t room) {
  const auto expected = zlib_inflated(stream, room);
  const auto ours = decoded({H5Z_FILTER_DEFLATE}, stream, room);
  require(!expected || ours == expected);
}

/// Gives deflate blocks a header and the checksum of what they hold, which mutation would miss.
buffer zlib_frame(const buffer& blocks, std::size_t room) {
  buffer data(room + 1);
  buffer stream(2 + blocks.size());
  wharf::codec::detail::put_zlib_header(reinterpret_cast<Bytef*>(stream.data()));
  wharf::copy_bytes(blocks, stream.data() + 2);
  z_stream zlib{};
  inflateInit2(&zlib, -15);
  zlib.next_in = reinterpret_cast<Bytef*>(stream.data()) + 2;
  zlib.avail_in = static_cast<uInt>(blocks.size());
  zlib.next_out = reinterpret_cast<Bytef*>(data.data());
  zlib.avail_out = static_cast<uInt>(data.size());
  inflate(&zlib, Z_FINISH);
  stream.resize(2 + zlib.total_in);
  const uLong adler = adler32_z(1, reinterpret_cast<const Bytef*>(data.data()), zlib.total_out);
  inflateEnd(&zlib);
  for (const int shift : {24, 16, 8, 0}) stream.push_back(static_cast<std::byte>(adler >> shift));
  return stream;
}

/// Decodes `data` as it is, and then `frame`, its encoding, whole and with a byte changed.
void check_format(const filter_spec& filter, const buffer& data, buffer frame, std::size_t number) {
  const auto check = [&](const buffer& in, std::size_t room) {
    const std::size_t claim = claimed_size(filter, in);
    require(claim <= UINT32_MAX);
    auto out = decoded(filter, in, room);
    if (filter.id == lz4_id && out && !out->empty()) require(out->size() == claim);
    return out;
  };
  check(data, number);
  require(check(frame, data.size()) == data);
  require(!check(frame, data.size() - 1));
  frame[number % frame.size()] ^= data.back();
  check(frame, data.size());
}

/// Either byte order of the checksum's halves is right, and nothing else.
void check_fletcher32(const buffer& in, bool mended) {
  buffer frame = in;
  frame.resize(in.size() - std::min<std::size_t>(4, in.size()));
  buffer old_frame = frame;
  const std::uint32_t sum = plain_fletcher32(frame);
  for (const int shift : {0, 8, 16, 24}) {
    frame.push_back(static_cast<std::byte>(sum >> shift));
    old_frame.push_back(static_cast<std::byte>(sum >> (shift ^ 8)));
  }
  const bool right = mended || in == frame || in == old_frame;
  const auto size = unless_refused([&] { return without_checksum(mended ? frame : in).size(); });
  require(right ? size == frame.size() - 4 : !size);
}

}  // namespace

void run(input given) {
  const std::uint64_t format = given.number() % 8;
  const auto number = static_cast<unsigned>(given.number(2));
  if (given.rest.empty()) return;
  const buffer data(given.rest.begin(), given.rest.end());
  buffer frame(2 * data.size() + 100);
  if (format == 0) {
    inflate_as_zlib_does(data, number);
  } else if (format == 1) {
    inflate_as_zlib_does(zlib_frame(data, number), number);
  } else if (format == 2) {
    check_format({lz4_id}, data, lz4_frame(data, number >> 8), number);
  } else if (format == 3) {
    frame.resize(thread_coders::get().zstd.compress(data, frame, 1));
    check_format({zstd_id}, data, frame, number);
  } else if (format == 4) {
    frame.resize(wharf::codec::lzf_compress(data, frame));
    check_format({lzf_id, 0, {4, 261, number}}, data, frame, number);
  } else if (format == 5) {
    check_fletcher32(data, number % 2 == 0);
  } else if (format == 6) {
    const filter_spec filter{bitshuffle_id, 0, {0, 3, 1 + number % 5, number / 256 * 8, 2}};
    if (data.size() % filter.values[2] == 0)
      check_format(filter, data, bitshuffled(data, bitshuffle_settings(filter).value()), number);
  } else {
    const auto elements = decoded({H5Z_FILTER_SHUFFLE, 0, {number}}, data, data.size());
    require(plainly_shuffled(elements.value(), std::max(number, 1U)) == data);
  }
}

}  // namespace fuzz
