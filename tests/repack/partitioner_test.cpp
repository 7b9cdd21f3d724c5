#include <algorithm>
#include <atomic>
#include <random>
#include <tuple>

#include <boost/test/unit_test.hpp>

#include <wharf/repack/partitioners/round_robin.hpp>
#include <wharf/repack/partitioners/size_balanced.hpp>
#include <wharf/repack/partitioners/work_stealing.hpp>

#include "support/expect.hpp"
#include "support/ranks.hpp"

namespace {

using partitioner_types =
    std::tuple<wharf::round_robin, wharf::size_balanced,
               wharf::work_stealing<wharf::compressed_pointer>,
               wharf::work_stealing<wharf::descriptor_table>,
               wharf::work_stealing<wharf::remote_execution>>;  // A new model adds one name.
static_assert(!wharf::ObjectPartitioner<int>);

/// The units that each rank gets, from a partitioner that has been used before.
template <class P>
std::vector<std::vector<wharf::unit_id>> shares(const std::vector<wharf::work_unit>& units,
                                                int ranks) {
  std::vector<std::vector<wharf::unit_id>> dealt(static_cast<std::size_t>(ranks));
  test::all_succeed(test::on_ranks(ranks, [&](wharf::basic_port& port) {
    P partitioner;
    partitioner.start(units, port);
    partitioner.next();
    partitioner.start(units, port);
    while (const auto unit = partitioner.next())
      dealt[static_cast<std::size_t>(port.rank())].push_back(*unit);
    port.barrier();
  }));
  return dealt;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(partitioner)

BOOST_AUTO_TEST_CASE_TEMPLATE(each_unit_goes_out_exactly_once, P, partitioner_types) {
  std::mt19937 random(1);
  for (const int ranks : {1, 2, 5}) {
    for (const std::size_t count : {0U, 1U, 3U, 200U}) {
      std::vector<wharf::work_unit> units(count);
      for (wharf::work_unit& unit : units) unit.bytes = random() % 3 * (random() % 1000);
      std::vector<int> times(count);
      for (const auto& share : shares<P>(units, ranks))
        for (const wharf::unit_id unit : share) ++times.at(unit);
      BOOST_TEST(times == std::vector(count, 1));
    }
  }
}

BOOST_AUTO_TEST_CASE(round_robin_deals_by_index) {
  BOOST_TEST(shares<wharf::round_robin>(std::vector<wharf::work_unit>(8), 3)[1] ==
             (std::vector<wharf::unit_id>{1, 4, 7}));
}

BOOST_AUTO_TEST_CASE(size_balanced_evens_out_what_round_robin_skews) {
  std::vector<wharf::work_unit> units(16);
  for (unsigned i = 0; i < 16; ++i) units[i].bytes = i % 4 == 0 ? 100 : 1;
  for (const auto& share : shares<wharf::size_balanced>(units, 4)) {
    std::uint64_t bytes = 0;
    for (const wharf::unit_id unit : share) bytes += units[unit].bytes;
    BOOST_TEST(bytes == 103U);
    BOOST_TEST(std::ranges::is_sorted(share));
  }
}

BOOST_AUTO_TEST_CASE(a_thief_takes_the_back_half_of_the_longest_range) {
  for (const auto way : {wharf::atomic_way::shared_memory, wharf::atomic_way::owner_calls}) {
    std::vector<wharf::unit_id> taken;
    test::all_succeed(test::on_ranks(3, [&](wharf::basic_port& port) {
      const std::vector<wharf::work_unit> units(24);
      wharf::work_stealing<> partitioner({.in_blocks = true, .way = way});
      partitioner.start(units, port);
      for (int i = 0; port.rank() == 1 && i < 3; ++i) partitioner.next();
      port.barrier();
      while (const auto unit = port.rank() == 0 ? partitioner.next() : std::nullopt)
        taken.push_back(*unit);
      port.barrier();
      EXPECT(!partitioner.next() && partitioner.stolen() == (port.rank() == 0 ? 13U : 0U));
      port.barrier();
    }));
    BOOST_TEST(taken == (std::vector<wharf::unit_id>{0,  1,  2,  3,  4,  5,  6,  7,  20, 21, 22,
                                                     23, 13, 14, 15, 18, 19, 12, 17, 11, 16}));
  }
}

BOOST_AUTO_TEST_SUITE_END()
