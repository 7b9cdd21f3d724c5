#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include <boost/test/unit_test.hpp>

#include <wharf/parcel/serialization.hpp>

#include "support/folder.hpp"

namespace {

struct record {
  std::string name;
  std::vector<double> numbers;
  std::vector<std::string> tags;

  bool operator==(const record&) const = default;
  friend void serialize(auto& archive, record& self) {
    archive(self.name, self.numbers, self.tags);
  }
};

const std::vector<record> sample{
    {"first", {1.5, -2}, {"a", "", "ccc"}}, {}, {std::string("a\0b", 3), {}, {"x"}}};

}  // namespace

BOOST_AUTO_TEST_SUITE(serialization)

BOOST_AUTO_TEST_CASE(nested_values_come_back_equal) {
  BOOST_TEST((wharf::from_bytes<std::vector<record>>(wharf::to_bytes(sample)) == sample));
}

BOOST_AUTO_TEST_CASE(every_truncation_is_refused) {
  const std::vector<std::byte> whole = wharf::to_bytes(sample);
  for (std::size_t size = 0; size < whole.size(); ++size)
    TEST_CONTAINS(test::error_of([&] {
                    wharf::from_bytes<std::vector<record>>(std::span(whole).first(size));
                  }),
                  "truncated");
}

BOOST_AUTO_TEST_CASE(a_huge_length_is_refused_before_it_is_allocated) {
  const std::vector<std::byte> huge = wharf::to_bytes(std::uint64_t{1} << 61);
  TEST_CONTAINS(test::error_of([&] { wharf::from_bytes<std::vector<double>>(huge); }), "truncated");
  TEST_CONTAINS(test::error_of([&] { wharf::from_bytes<std::vector<record>>(huge); }), "truncated");
}

BOOST_AUTO_TEST_SUITE_END()
