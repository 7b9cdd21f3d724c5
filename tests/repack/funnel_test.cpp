// Input and output through rank 0, with threads that pass for other hosts; and the trace.

#include <filesystem>

#include <wharf/core/bytes.hpp>

#include "repack/harness.hpp"
#include "repack/mixed_input.hpp"

using namespace test;
using wharf::io_route;
using wharf::mib;

namespace {

const job on_two_hosts{.ranks = 3, .tamper = [](int rank, auto&, auto&) {
                         pretended_host = rank == 2 ? "elsewhere" : "";
                       }};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(funnel, in_folder)

BOOST_AUTO_TEST_CASE(only_a_rank_on_another_host_funnels_unless_told_otherwise) {
  write_mixed_input();
  for (const io_route route :
       {io_route::automatic, io_route::direct, io_route::funnel, io_route::funnel_all}) {
    const auto ranks =
        repack_same(asking("-f GZIP=2", {.split_elements = 1000, .io = route}), on_two_hosts).ranks;
    BOOST_TEST(ranks[0].bytes_funnelled + ranks[0].bytes_fetched == 0U);
    BOOST_TEST(ranks[2].bytes_written > 0U);
    BOOST_TEST(ranks[1].bytes_funnelled ==
               (route >= io_route::funnel ? ranks[1].bytes_written : 0));
    BOOST_TEST(ranks[2].bytes_funnelled ==
               (route == io_route::direct ? 0 : ranks[2].bytes_written));
    BOOST_TEST((ranks[2].bytes_fetched > 0) == (route == io_route::funnel_all));
  }
}

BOOST_AUTO_TEST_CASE(every_route_and_tiling_works_on_fetched_input) {
  write_mixed_input();
  make_dataset(open_file("in.h5", H5F_ACC_RDWR), "frames",
               {.extent = {50, 200, 250}, .chunk = {1, 200, 250}});
  make_dataset(open_file("in.h5", H5F_ACC_RDWR), "huge",
               {.extent = {1'500'000}, .chunk = {1'500'000}});
  for (const char* text :
       {"", "-f SHUF -f GZIP=1 -f FLET", "-l CONTI", "-f SZIP=8,NN",
        "-l frames:CHUNK=50x4x4 -l contiguous:CHUNK=700x3 -l sparse:CHUNK=7x900"}) {
    for (const std::size_t memory : {4 * mib, 512 * mib}) {
      BOOST_TEST_CONTEXT(text << " in " << memory) {
        const auto report = repack_same(
            asking(text, {.memory = memory, .split_elements = 1000, .io = io_route::funnel_all}),
            {.ranks = 3});
        BOOST_TEST(report.ranks[1].bytes_fetched + report.ranks[2].bytes_fetched > 0U);
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(a_damaged_chunk_on_a_funnelling_rank_changes_nothing) {
  make_dataset(create_file(), "x", {.extent = {400'000}, .chunk = {20'000}, .tune = gzip(1)});
  std::string image = read_file("in.h5");
  image.replace(image.size() / 2, image.size() / 3, image.size() / 3, 'x');
  write_file("in.h5", image);
  TEST_CONTAINS(refusal(asking("-f NONE", {.split_elements = 1000, .io = io_route::funnel_all}),
                        {.ranks = 3}),
                "the chunk at");
}

BOOST_AUTO_TEST_CASE(a_trace_has_every_rank_and_replaces_only_a_trace) {
  write_mixed_input();
  for (int run = 0; run < 2; ++run)
    repack_same(asking("-f GZIP=1", {.split_elements = 1000, .trace = "trace.json"}), {.ranks = 3});
  const std::string trace = read_file("trace.json");
  for (const char* part : {R"("name":"encode","pid":2)", R"("name":"write","pid":1)",
                           R"("name":"serve","pid":0)", R"("name":"rank 2")"})
    TEST_CONTAINS(trace, part);
  TEST_CONTAINS(refusal({.trace = "in.h5"}), "in.h5 exists, and is not a trace");
  TEST_CONTAINS(refusal({.trace = "./out.h5"}), "cannot both be");
  TEST_CONTAINS(refusal({.trace = "nowhere/trace.json"}, {.ranks = 2}), "cannot write nowhere");
}

BOOST_AUTO_TEST_SUITE_END()
