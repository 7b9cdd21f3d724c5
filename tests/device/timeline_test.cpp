#include <string>

#include <boost/test/unit_test.hpp>
#include <nlohmann/json.hpp>

#include <wharf/core/timeline.hpp>

#include "support/folder.hpp"

BOOST_FIXTURE_TEST_CASE(merged_timelines_are_one_trace_and_names_stay_text, test::in_folder) {
  const std::string hostile = "\"},{\\ \n\t é € 🚢";
  wharf::timeline record{{{0, 2, hostile}}, {{0, 2, hostile, 5000, 7500}}};
  record.merge({{{1, 0, "other"}}, {{1, 0, "a\xff\xc3z\xed\xa0\x80", 4000, 4001}}});
  wharf::write_chrome_trace(record, "trace.json");

  const auto events = nlohmann::json::parse(test::read_file("trace.json")).at("traceEvents");
  BOOST_TEST_REQUIRE(events.size() == 4U);
  BOOST_TEST(events[0]["args"]["name"] == hostile);
  BOOST_TEST(
      events[2] ==
      nlohmann::json(
          {{"ph", "X"}, {"name", hostile}, {"pid", 0}, {"tid", 2}, {"ts", 1.0}, {"dur", 2.5}}));
  BOOST_TEST(events[3]["name"] == "a\ufffd\ufffdz\ufffd\ufffd\ufffd");
  BOOST_TEST(events[3]["pid"] == 1);
  BOOST_TEST(nlohmann::json::parse(wharf::chrome_trace({})).at("traceEvents").empty());
  TEST_CONTAINS(test::error_of([] { wharf::write_chrome_trace({}, "no/such"); }), "no/such");
}
