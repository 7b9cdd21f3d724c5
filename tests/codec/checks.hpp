#pragma once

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

template <class Call>
void check_fails(const Call& call, std::string_view cause) {
  const auto names_cause = [&](const wharf::error& error) {
    BOOST_TEST_INFO(error.what());
    return std::string_view(error.what()).find(cause) != std::string_view::npos;
  };
  BOOST_CHECK_EXCEPTION(call(), wharf::error, names_cause);
}

}  // namespace codec_test
