#include <cstdint>
#include <deque>
#include <forward_list>
#include <list>
#include <map>
#include <set>
#include <string>
#include <unordered_map>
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

struct tree {
  std::vector<tree> children;
  friend void serialize(auto& archive, tree& self) { archive(self.children); }
};

template <class T>
bool survives(const T& value) {
  return wharf::from_bytes<T>(wharf::to_bytes(value)) == value;
}

const std::vector<record> sample{
    {"first", {1.5, -2}, {"a", "", "ccc"}}, {}, {std::string("a\0b", 3), {}, {"x"}}};

}  // namespace

BOOST_AUTO_TEST_SUITE(serialization)

BOOST_AUTO_TEST_CASE(nested_values_come_back_equal) {
  BOOST_TEST((wharf::from_bytes<std::vector<record>>(wharf::to_bytes(sample)) == sample));
}

BOOST_AUTO_TEST_CASE(standard_containers_come_back_equal) {
  using std::string;
  BOOST_TEST(survives(std::map<string, std::set<int>>{{"a", {3, 1}}, {"", {}}}));
  BOOST_TEST(survives(std::multimap<int, string>{{1, "x"}, {1, "y"}}));
  BOOST_TEST(survives(std::unordered_map<int, record>{{4, sample[0]}, {5, {}}}));
  BOOST_TEST(survives(std::deque<std::list<double>>{{1, 2}, {}}));
  BOOST_TEST(survives(std::forward_list<string>{"a", "b", "c"}));
  BOOST_TEST(survives(std::vector<bool>{true, false, true}));
  BOOST_TEST(survives(std::u16string(u"wide")));
  BOOST_TEST(survives(std::array<string, 2>{"a", "b"}));
  BOOST_TEST(survives(std::tuple<int, std::optional<string>, std::optional<int>>{1, "a", {}}));
  BOOST_TEST(survives(std::vector<std::variant<std::monostate, int, string>>{"a", 2, {}}));
  BOOST_TEST(survives(std::vector<std::tuple<>>(5)));
}

BOOST_AUTO_TEST_CASE(views_travel_by_value_and_come_back_aligned) {
  std::string text = "abc";
  const std::vector<double> numbers{1, 2};
  const auto data = wharf::to_bytes(std::optional<std::string_view>(text), std::span(numbers));
  text = "xyz";
  const auto [view, items] =
      wharf::from_bytes<std::pair<std::optional<std::string_view>, std::span<const double>>>(data);
  BOOST_TEST(*view == "abc");
  BOOST_TEST(std::ranges::equal(items, numbers));
  BOOST_TEST(reinterpret_cast<std::uintptr_t>(items.data()) % alignof(double) == 0U);
}

BOOST_AUTO_TEST_CASE(nesting_is_limited_in_both_directions) {
  tree deep;
  for (unsigned depth = 1; depth < wharf::max_nesting; ++depth) {
    tree parent;
    parent.children.push_back(std::move(deep));
    deep = std::move(parent);
  }
  BOOST_TEST(wharf::from_bytes<tree>(wharf::to_bytes(deep)).children.size() == 1U);
  TEST_CONTAINS(test::error_of([&] { wharf::to_bytes(std::vector{deep, deep}); }), "1000 deep");
  const auto endless = wharf::to_bytes(std::vector<std::uint64_t>(1'000'000, 1));
  TEST_CONTAINS(test::error_of([&] { wharf::from_bytes<tree>(endless); }), "1000 deep");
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
