#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <limits>
#include <random>
#include <vector>

#include <boost/test/unit_test.hpp>

#include <wharf/gmp.hpp>

#include "suite.hpp"
#include "support/ranks.hpp"

namespace {

using wharf::atomic_way;
using wharf::global_heap;
using limits = std::numeric_limits<double>;

void on_heaps(int size, const std::function<void(global_heap&)>& body) {
  for (const atomic_way way : {atomic_way::shared_memory, atomic_way::owner_calls})
    test::all_succeed(test::on_ranks(size, [&](wharf::basic_port& port) {
      global_heap heap(port, {.way = way});
      body(heap);
      heap.quiesce();
    }));
}

struct summer {
  double operator()(const std::vector<double>& values) {
    const wharf::exact_sum<> sum(heap);
    sum.add(values);
    return sum.value();
  }

  test::inproc_port port;
  global_heap heap{port};
};

/// Finite, with exponents from a random part of the whole range.
std::vector<double> random_doubles(std::mt19937_64& random, std::size_t count, unsigned spread) {
  const std::uint64_t lowest = random() % (2047 - spread + 1);
  std::vector<double> values(count);
  for (double& each : values)
    each = std::bit_cast<double>((random() & ~(2047UL << 52)) | (lowest + random() % spread) << 52);
  return values;
}

}  // namespace

BOOST_AUTO_TEST_CASE(a_big_integer_loses_no_update) {
  on_heaps(3, [](global_heap& heap) {
    const wharf::global_big_integer<> factorial(heap, 1);
    const wharf::global_big_integer<wharf::compressed_pointer> sum(heap);
    if (heap.port().rank() == 0) factorial.store(1);
    heap.port().barrier();
    for (int factor = heap.port().rank() + 1; factor <= 300; factor += 3) {
      factorial.fetch_update([&](const mpz_class& now) { return mpz_class(now * factor); });
      sum.fetch_sub(mpz_class(1) << static_cast<unsigned>(factor));
    }
    heap.port().barrier();
    EXPECT(factorial.load() == mpz_class::factorial(300) &&
           sum.load() == 2 - (mpz_class(2) << 300));
    heap.port().barrier();
    if (heap.port().rank() == 2) factorial.destroy(), sum.destroy();
    EXPECT(test::live_objects(heap) == 0);
  });
}

BOOST_AUTO_TEST_CASE(a_big_integer_compares_values) {
  on_heaps(1, [](global_heap& heap) {
    const mpz_class large = mpz_class(-7) << 1000;
    const wharf::global_big_integer<> number(heap);
    EXPECT(number.exchange(large) == 0 && number.exchange(large) == large);
    mpz_class expected = -large;
    EXPECT(!number.compare_exchange_strong(expected, 1) && expected == large);
    EXPECT(number.compare_exchange_strong(expected, 0) && number.fetch_add(3) == 0);
  });
}

BOOST_AUTO_TEST_CASE(a_sum_depends_on_neither_order_nor_rank_count) {
  std::mt19937_64 random(1);
  std::vector<double> values = random_doubles(random, 600, 90);
  mpq_class truth;
  for (const double each : values) truth += each;
  const double expected = summer()(values);
  std::set<double> plain_sums;
  for (const int size : {1, 2, 5}) {
    std::ranges::shuffle(values, random);
    plain_sums.insert(std::ranges::fold_left(values, 0.0, std::plus()));
    on_heaps(size, [&](global_heap& heap) {
      const wharf::exact_sum<> sum(heap);
      for (int i = heap.port().rank(); i < std::ssize(values); i += size)
        sum.add(values.begin()[i]);
      heap.port().barrier();
      EXPECT(sum.value() == expected && sum.exact() == truth);
    });
  }
  BOOST_TEST(plain_sums.size() > 1U);
}

// The hardware rounds the sum of two correctly, and rationals show that of many to be the nearest.
BOOST_AUTO_TEST_CASE(a_sum_is_rounded_correctly) {
  summer sum;
  std::mt19937_64 random(2);
  for (unsigned round = 0; round < 20'000; ++round) {
    const std::vector<double> two = random_doubles(random, 2, round % 60 + 1);
    BOOST_TEST_REQUIRE(sum(two) == two[0] + two[1]);
  }
  for (unsigned round = 0; round < 200; ++round) {
    const std::vector<double> many = random_doubles(random, 100, round * 10 + 1);
    const double result = sum(many);
    if (std::isinf(result)) continue;
    mpq_class truth;
    for (const double each : many) truth += each;
    for (const double side : {limits::lowest(), limits::max()})
      BOOST_TEST_REQUIRE((abs(truth - result) <= abs(truth - std::nextafter(result, side))));
  }
}

BOOST_AUTO_TEST_CASE(a_sum_follows_ieee_at_the_edges) {
  summer sum;
  constexpr double infinity = limits::infinity();
  constexpr double half = limits::epsilon() / 2;
  BOOST_TEST(sum({1e300, 1, -1e300}) == 1);
  BOOST_TEST(sum({1, half}) == 1);
  BOOST_TEST(sum({1, half, limits::denorm_min()}) == 1 + 2 * half);
  BOOST_TEST(sum({limits::denorm_min(), -limits::min()}) == limits::denorm_min() - limits::min());
  BOOST_TEST(sum({limits::max(), limits::max(), -limits::max()}) == limits::max());
  BOOST_TEST(sum({-limits::max(), -limits::max()}) == -infinity);
  BOOST_TEST(sum({infinity, -5, infinity}) == infinity);
  BOOST_TEST(sum({-infinity, 5}) == -infinity);
  BOOST_TEST(std::isnan(sum({infinity, -infinity})));
  BOOST_TEST(std::isnan(sum({-1, limits::quiet_NaN()})));
  BOOST_TEST((sum({}) == 0 && !std::signbit(sum({-0.0}))));
}
