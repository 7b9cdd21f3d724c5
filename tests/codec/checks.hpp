#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <string_view>

#include <boost/test/unit_test.hpp>

#include <wharf/core/error.hpp>

#include "codec/streams.hpp"

namespace codec_test {

inline buffer bytes_of(std::initializer_list<int> values) {
  buffer data;
  for (const int value : values) data.push_back(static_cast<std::byte>(value));
  return data;
}

/// Checks that zlib reads the stream, and that it keeps the size limit. Returns the size ratio.
inline double check_stream(const buffer& stream, const buffer& data, int level) {
  BOOST_REQUIRE(zlib_inflated(stream, data.size()) == data);
  const std::size_t zlib_size = zlib_deflated(data, level).size();
  // Ties between equally good codes can move a block header by a byte or two.
  BOOST_TEST(stream.size() <= zlib_size + std::max<std::size_t>(zlib_size / 50, 3));
  return static_cast<double>(stream.size()) / static_cast<double>(zlib_size);
}

template <class Call>
void check_fails(const Call& call, std::string_view cause) {
  const auto names_cause = [&](const wharf::error& error) {
    BOOST_TEST_INFO(error.what());
    return std::string_view(error.what()).contains(cause);
  };
  BOOST_CHECK_EXCEPTION(call(), wharf::error, names_cause);
}

}  // namespace codec_test
