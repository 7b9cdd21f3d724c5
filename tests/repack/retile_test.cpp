#include <array>

#include "repack/harness.hpp"

using namespace test;
using wharf::mib;

BOOST_FIXTURE_TEST_SUITE(retile, in_folder)

BOOST_AUTO_TEST_CASE(frames_become_time_series_with_each_frame_decoded_once) {
  make_dataset(create_file(), "x",
               {.extent = {90, 200, 250}, .chunk = {1, 200, 250}, .tune = gzip(1)});
  for (const std::size_t memory : {512 * mib, 8 * mib}) {
    const auto report = repack_same(asking("-l CHUNK=90x4x4", {.memory = memory}));
    BOOST_TEST(storage_of("x").chunk == (coords{90, 4, 4}));
    BOOST_TEST(storage_of("x").filters == std::vector{H5Z_FILTER_DEFLATE});
    BOOST_TEST(report.ranks[0].chunks_decoded == 90U);
    BOOST_TEST(report.ranks[0].bytes_spilled == (memory == 8 * mib ? 18'000'000U : 0U));
    BOOST_TEST(report.ranks[0].peak_memory <= memory);
    repack_same(asking("-l CHUNK=1x200x250", {.memory = memory}),
                {.ranks = 3, .in = "out.h5", .out = "back.h5"});
    BOOST_TEST(listing() == "back.h5 in.h5 out.h5");
  }
}

BOOST_AUTO_TEST_CASE(a_budget_just_too_small_costs_a_second_decoding_and_no_scratch_file) {
  make_dataset(create_file(), "x", {.extent = {90, 200, 250}, .chunk = {1, 200, 250}});
  const auto report = repack_same(asking("-l CHUNK=90x4x4", {.memory = 24 * mib}));
  BOOST_TEST(report.ranks[0].chunks_decoded == 180U);
  BOOST_TEST(report.ranks[0].bytes_spilled == 0U);
}

BOOST_AUTO_TEST_CASE(any_layout_becomes_any_other_under_any_budget) {
  make_dataset(create_file(), "x", {.extent = {37, 211, 301}, .type = H5T_STD_I16LE});
  std::string in = "in.h5";
  int step = 0;
  for (const char* text : {"-l CHUNK=37x3x5", "-l CONTI", "-l CHUNK=1x1x301", "-l CHUNK=37x211x301",
                           "-l CHUNK=7x13x11", "-l CHUNK=10x64x64", "-l CONTI"}) {
    const std::string out = std::to_string(++step);
    for (const std::size_t memory : {4 * mib, 512 * mib})
      repack_same(asking(text, {.memory = memory}), {.ranks = step % 3 + 1, .in = in, .out = out});
    in = out;
  }
}

BOOST_AUTO_TEST_CASE(one_huge_chunk_is_deflated_in_slices_and_reads_back) {
  make_dataset(create_file(), "x", {.extent = {3'000'001}, .chunk = {1000}});
  for (const char* text : {"-f SHUF -f GZIP=6", "-f GZIP=1 -f FLET"}) {
    const auto options = asking(text + std::string(" -l CHUNK=3000001"));
    repack_same(options);
    BOOST_TEST(storage_of("x").chunks == 1U);
    const auto sliced = static_cast<double>(storage_of("x").bytes);
    auto alone = options;
    alone.threads = 1;
    repack_same(alone);
    BOOST_TEST(sliced != static_cast<double>(storage_of("x").bytes));
    BOOST_TEST(sliced == static_cast<double>(storage_of("x").bytes),
               boost::test_tools::tolerance(0.02));
  }
}

BOOST_AUTO_TEST_CASE(edge_chunks_are_padded_with_the_fill_value) {
  const int fill = -7;
  make_dataset(create_file(), "x", {{10}, {10}, H5T_STD_I32LE, {unlimited}, [&](hid_t list) {
                                      ok(H5Pset_fill_value(list, H5T_NATIVE_INT, &fill));
                                    }});
  repack_same(asking("-f GZIP=1 -l CHUNK=16"));
  const hsize_t longer = 16;
  ok(H5Dset_extent(own(H5Dopen2(open_file("out.h5", H5F_ACC_RDWR), "x", H5P_DEFAULT)), &longer));
  BOOST_TEST(numbers_of("x")[15] == -7);
}

BOOST_AUTO_TEST_CASE(unwritten_chunks_stay_unwritten_and_read_as_the_fill_value) {
  const int fill = -7;
  for (const bool strings : {false, true}) {
    {
      const handle text = string_type();
      const handle data = make_dataset(create_file(), "x",
                                       {.extent = {400, 400},
                                        .chunk = {10, 10},
                                        .type = strings ? hid_t{text} : H5T_STD_I32LE,
                                        .tune =
                                            [&](hid_t list) {
                                              if (!strings)
                                                ok(H5Pset_fill_value(list, H5T_NATIVE_INT, &fill));
                                            },
                                        .written = false});
      write_part(data, {10, 10}, {10, 10});
      write_part(data, {395, 200}, {1, 1});
    }
    for (const auto& [text, chunks] : {std::pair{"-f GZIP=1", 2U},
                                       {"-l CHUNK=16x16", 6U},
                                       {"-l CHUNK=5x5", 8U},
                                       {"-l CONTI", 0U}}) {
      repack_same(asking(text));
      BOOST_TEST(storage_of("x").chunks == chunks);
    }
  }
}

BOOST_AUTO_TEST_CASE(the_work_follows_what_is_stored_in_a_vast_dataset) {
  constexpr hsize_t side = 1'000'000'000;
  for (const H5F_libver_t format : {H5F_LIBVER_EARLIEST, H5F_LIBVER_LATEST}) {
    {
      const handle data =
          make_dataset(create_file("in.h5", format), "x",
                       {{side, side}, {4, 4}, H5T_STD_I32LE, {unlimited, unlimited}, {}, false});
      for (hsize_t i = 0; i < 2000; ++i) write_part(data, {i * 499'992, side - 8 - i * 80}, {4, 4});
    }
    for (const char* text : {"", "-f GZIP=1", "-l CHUNK=8x8"}) {
      repack(asking(text, {.verify = true}), {.ranks = 2});
      BOOST_TEST(storage_of("x").chunks == 2000U);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_chunk_beyond_a_fixed_limit_is_kept) {
  {
    const handle data = make_dataset(create_file(), "x", {{0}, {100}, H5T_STD_I32LE, {10}});
    const hsize_t extent = 10;
    ok(H5Dset_extent(data, &extent));
    write_part(data, {0}, {10});
  }
  for (const char* text : {"", "-f GZIP=1"}) {
    repack_same(asking(text));
    BOOST_TEST(storage_of("x").chunk == coords{100});
  }
}

BOOST_AUTO_TEST_SUITE_END()
