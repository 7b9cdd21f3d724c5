#include <algorithm>
#include <filesystem>

#include <wharf/hdf5/objects.hpp>

#include "repack/harness.hpp"

using namespace test;
using wharf::route;
using ids = std::vector<int>;

BOOST_FIXTURE_TEST_SUITE(routes, in_folder)

BOOST_AUTO_TEST_CASE(each_dataset_takes_the_cheapest_route) {
  {
    const handle file = create_file();
    make_dataset(file, "a_plain", {.extent = {300, 70}, .chunk = {64, 32}});
    make_dataset(file, "b_as_asked",
                 {.extent = {300, 70}, .chunk = {64, 32}, .tune = gzip(6, true)});
    make_dataset(file, "c_szip", {.extent = {300, 70}, .chunk = {64, 32}, .tune = [](hid_t list) {
                                    ok(H5Pset_szip(list, H5_SZIP_NN_OPTION_MASK, 8));
                                  }});
    make_dataset(file, "d_strings",
                 {.extent = {300, 70}, .chunk = {64, 32}, .type = string_type()});
    make_dataset(file, "e_unwritten", {.extent = {300, 70}, .chunk = {64, 32}, .written = false});
  }
  const auto report = repack_same({.filters = {wharf::shuffle{}, wharf::gzip{6}}});
  const std::vector expected{route::codecs, route::stored_bytes, route::libhdf5_filters,
                             route::libhdf5, route::no_data};
  BOOST_TEST_REQUIRE(report.datasets.size() == expected.size());
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const wharf::dataset_report& each = report.datasets[i];
    const stored_as stored = storage_of(each.path);
    BOOST_CHECK_MESSAGE((each.route == expected[i]), each.path);
    BOOST_TEST(stored.filters == (ids{H5Z_FILTER_SHUFFLE, H5Z_FILTER_DEFLATE}));
    BOOST_TEST(stored.parameters[1][0] == 6U);
    BOOST_TEST(stored.chunk == (coords{64, 32}));
    BOOST_TEST(stored.bytes == each.output_bytes);
  }
  BOOST_TEST(storage_of("b_as_asked").bytes == storage_of("b_as_asked", "in.h5").bytes);
  BOOST_TEST(report.ranks[0].chunks_decoded == 30U);
  BOOST_TEST(report.output_bytes == std::filesystem::file_size("out.h5"));
  BOOST_TEST(report.output_bytes < report.input_bytes);
}

BOOST_AUTO_TEST_CASE(any_pipeline_can_be_written_and_then_removed) {
  make_dataset(create_file(), "x", {.extent = {301, 67}, .chunk = {50, 21}, .type = H5T_STD_I64BE});
  for (const auto& [text, filters] :
       std::vector<std::pair<std::string, ids>>{{"-f FLET -f SHUF -f GZIP=9", {3, 2, 1}},
                                                {"-f GZIP=0 -f SHUF -f FLET", {1, 2, 3}},
                                                {"-f GZIP=1 -f NONE -f GZIP=2", {1, 1}},
                                                {"-f SZIP=16,EC", {4}},
                                                {"-f SHUF -f SZIP=8,NN -f FLET", {2, 4, 3}},
                                                {"-f NBIT", {5}},
                                                {"-f NBIT -f SHUF -f GZIP=6 -f FLET", {5, 2, 1, 3}},
                                                {"-f SOFF=0,IN -f GZIP=1", {6, 1}}}) {
    BOOST_TEST_CONTEXT(text) {
      repack_same(asking(text));
      BOOST_TEST(storage_of("x").filters == filters);
      repack_same(asking("-f NONE"), {.in = "out.h5", .out = "plain.h5"});
      BOOST_TEST(storage_of("x", "plain.h5").filters.empty());
      BOOST_TEST(storage_of("x", "plain.h5").chunk == (coords{50, 21}));
    }
  }
}

BOOST_AUTO_TEST_CASE(szip_chunks_are_those_that_libhdf5_makes) {
  const auto chunks_of = [](const std::string& file) {
    const handle data = own(H5Dopen2(open_file(file), "x", H5P_DEFAULT));
    std::vector<std::pair<std::uint32_t, std::vector<std::byte>>> found;
    for (hsize_t row = 0; row < 301; row += 50) {
      const coords origin{row, 0};
      hsize_t size = 0;
      ok(H5Dget_chunk_storage_size(data, origin.data(), &size));
      auto& [mask, stored] = found.emplace_back(0, size);
      mask = wharf::hdf5::read_stored_chunk(data, origin.data(), stored);
    }
    return found;
  };
  std::mt19937_64 random(3);
  std::vector<std::uint64_t> values(std::size_t{301} * 67);
  for (std::size_t i = 0; i < values.size(); ++i)  // The first chunks do not compress.
    values[i] = i < values.size() / 4 ? random() : random() % 16;
  for (const hid_t type : {H5T_STD_U8LE, H5T_STD_I16BE, H5T_IEEE_F32LE, H5T_STD_I64BE}) {
    for (const auto& [text, coding, pixels] :
         {std::tuple("-f SZIP=32,NN", H5_SZIP_NN_OPTION_MASK, 32U),
          std::tuple("-f SZIP=6,EC", H5_SZIP_EC_OPTION_MASK, 6U)}) {
      const auto szip = [coding = coding, pixels = pixels](hid_t list) {
        ok(H5Pset_szip(list, static_cast<unsigned>(coding), pixels));
      };
      write_all(make_dataset(create_file(), "x", {{301, 67}, {50, 67}, type, {}, szip, false}),
                type, values.data());
      repack_same(asking("-f NONE"), {.out = "plain.h5"});
      repack_same(asking(text), {.in = "plain.h5"});
      BOOST_CHECK_MESSAGE((chunks_of("out.h5") == chunks_of("in.h5")), text);
      BOOST_TEST((storage_of("x").parameters == storage_of("x", "in.h5").parameters));
    }
  }
}

BOOST_AUTO_TEST_CASE(every_rank_writes_part_of_a_large_dataset_and_one_writes_a_small_one) {
  make_dataset(create_file(), "x", {.extent = {1100, 1000}, .type = H5T_STD_I16LE});
  const auto writers = [](const wharf::repack_report& report) {
    return std::ranges::count_if(
        report.ranks, [](const wharf::rank_report& rank) { return rank.bytes_written > 0; });
  };
  for (const int ranks : {2, 3, 5}) {
    for (const bool round_robin : {false, true}) {
      const auto catalog =
          round_robin ? wharf::catalog_reader::every_rank : wharf::catalog_reader::rank_0;
      const auto report = repack_same(asking("-f GZIP=1 -l CHUNK=50x500", {.catalog = catalog}),
                                      {ranks, round_robin});
      BOOST_TEST(writers(report) == ranks);
      std::uint64_t written = 0;
      for (const wharf::rank_report& rank : report.ranks) written += rank.bytes_written;
      BOOST_TEST(written == storage_of("x").bytes);
    }
    BOOST_TEST(writers(repack_same({}, {ranks})) == ranks);
    BOOST_TEST(writers(repack_same({.split_elements = 2'000'000}, {ranks})) == 1);
  }
}

BOOST_AUTO_TEST_CASE(small_datasets_are_batched_and_shared) {
  {
    const handle file = create_file();
    for (int i = 0; i < 600; ++i)
      make_dataset(make_group(file, std::to_string(i)), "x", {.extent = {100}});
  }
  for (const wharf::rank_report& rank : repack_same(asking("-f GZIP=1"), {.ranks = 3}).ranks)
    BOOST_TEST((rank.units > 0 && rank.units < 20));
}

BOOST_AUTO_TEST_CASE(filter_masks_are_kept_when_copying_and_obeyed_when_decoding) {
  for (const auto allocation : {H5D_ALLOC_TIME_INCR, H5D_ALLOC_TIME_EARLY}) {
    {
      const handle data =
          make_dataset(create_file(), "x", {.extent = {8}, .chunk = {4}, .tune = [&](hid_t list) {
                                              ok(H5Pset_shuffle(list));
                                              ok(H5Pset_alloc_time(list, allocation));
                                            }});
      const std::vector<int> unshuffled{1, 2, 3, 4, 0};
      const hsize_t origin = 4;
      for (const std::size_t size : {17U, 16U})
        ok(H5Dwrite_chunk(data, H5P_DEFAULT, 1, &origin, size, unshuffled.data()));
    }
    for (const char* text : {"", "-f SHUF -f GZIP=1", "-l CHUNK=3"}) {
      repack_same(asking(text));
      BOOST_TEST(numbers_of("x")[5] == 2);
      BOOST_TEST(storage_of("x").allocation == allocation);
    }
  }
}

BOOST_AUTO_TEST_CASE(unfiltered_edge_chunks_are_not_decoded) {
  make_dataset(create_file(), "x",
               {.extent = {25, 25}, .chunk = {10, 10}, .tune = [](hid_t list) {
                  ok(H5Pset_deflate(list, 3));
                  ok(H5Pset_chunk_opts(list, H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS));
                }});
  for (const char* text : {"", "-f GZIP=3", "-f GZIP=4", "-l CHUNK=7x7"}) repack_same(asking(text));
}

BOOST_AUTO_TEST_CASE(native_types_keep_the_values) {
  {
    const handle file = create_file();
    const double fill = 2.5;
    const handle data = make_dataset(
        file, "chunked",
        {.extent = {90, 40},
         .chunk = {16, 16},
         .type = H5T_IEEE_F32BE,
         .tune = [&](hid_t list) { ok(H5Pset_fill_value(list, H5T_NATIVE_DOUBLE, &fill)); },
         .written = false});
    write_part(data, {0, 0}, {20, 40});
    make_attribute(data, "a", H5T_STD_I16BE, {3});
    const handle narrow = own(H5Tcopy(H5T_STD_U32BE));
    ok(H5Tset_size(narrow, 3));
    make_dataset(file, "narrow", {.extent = {5000}, .type = narrow});
    const handle wide = own(H5Tcopy(H5T_STD_U64BE));
    ok(H5Tset_size(wide, 16));
    ok(H5Tset_precision(wide, 128));
    make_dataset(file, "wide", {.extent = {5}, .type = wide});
    make_dataset(
        file, "record",
        {.extent = {50}, .type = compound_of({H5T_STD_I8BE, H5T_STD_I64BE, string_type()})});
  }
  for (const char* text : {"", "-f SHUF -l CHUNK=7x9"}) {
    TEST_CONTAINS(warnings_of(repack(asking(text, {.native_types = true, .verify = true}))),
                  "/wide: no native type");
    const facts after = facts_of("out.h5");
    for (const char* key : {"/chunked: type", "/narrow: type", "/chunked: attribute a type"})
      TEST_CONTAINS(after.at(key),
                    fmt::format("order {}", static_cast<int>(H5Tget_order(H5T_NATIVE_INT))));
    BOOST_TEST(after.at("/wide: values") == facts_of("in.h5").at("/wide: values"));
    for (const char* path : {"chunked", "narrow"})
      BOOST_TEST(numbers_of(path) == numbers_of(path, "in.h5"));
  }
}

BOOST_AUTO_TEST_CASE(long_strings_are_copied_in_slabs_that_fit_the_budget) {
  const std::string text(20'000, 'x');
  const std::vector<const char*> strings(300, text.c_str());
  write_all(make_dataset(create_file(), "x",
                         {.extent = {30, 10}, .type = string_type(), .written = false}),
            string_type(), static_cast<const void*>(strings.data()));
  repack_same({.memory = 4 * wharf::mib});
}

BOOST_AUTO_TEST_CASE(a_dry_run_writes_nothing_and_predicts_the_sizes) {
  {
    const handle file = create_file();
    make_dataset(file, "large", {.extent = {3000, 2000}});
    make_dataset(file, "same", {.extent = {9000}, .chunk = {1000}, .tune = gzip(4, true)});
  }
  const auto options = asking("-f SHUF -f GZIP=4 -l large:CHUNK=100x100");
  auto dry = options;
  dry.dry_run = true;
  const auto predicted = repack(dry, {.ranks = 2});
  BOOST_TEST(listing() == "in.h5");
  const auto real = repack(options);
  BOOST_TEST(predicted.datasets[0].layout == "CHUNK=100x100");
  BOOST_TEST(predicted.datasets[0].filters == "SHUF GZIP=4");
  BOOST_TEST(predicted.datasets[1].output_bytes == real.datasets[1].output_bytes);
  BOOST_TEST(static_cast<double>(predicted.output_bytes) == static_cast<double>(real.output_bytes),
             boost::test_tools::tolerance(0.03));
}

BOOST_AUTO_TEST_CASE(native_leaves_types_whose_conversion_would_change_values) {
  {
    const handle file = create_file();
    const handle flags = own(H5Tenum_create(
        H5Tget_order(H5T_NATIVE_INT) == H5T_ORDER_LE ? H5T_STD_I16BE : H5T_STD_I16LE));
    const short zero = 0;
    ok(H5Tenum_insert(flags, "none", &zero));
    make_dataset(file, "flags", {.extent = {9}, .type = flags});
    const handle huge = own(H5Tcopy(H5T_IEEE_F32LE));
    ok(H5Tset_ebias(huge, 1));
    make_dataset(file, "huge", {.extent = {9}, .type = huge});
  }
  TEST_CONTAINS(warnings_of(repack_same({.native_types = true})), "/flags, /huge: no native type");
}

BOOST_AUTO_TEST_SUITE_END()
