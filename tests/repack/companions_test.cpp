// Inputs that reach into other files.

#include <filesystem>

#include <sys/file.h>
#include <sys/resource.h>

#include <wharf/core/file.hpp>
#include <wharf/core/handle.hpp>

#include "repack/harness.hpp"

using namespace test;
namespace h5 = wharf::hdf5;

namespace {

void write_linked_files() {
  {
    const handle other = create_file("other.h5");
    make_dataset(other, "scale", {.extent = {4}});
    make_attribute(make_dataset(make_group(other, "g"), "far", {.extent = {500}}), "scale",
                   H5T_STD_REF_OBJ, {6}, {"/scale"});
    external_link(other, "g/back", "in.h5", "/near");
  }
  const handle file = create_file();
  make_dataset(file, "near", {.extent = {500}});
  soft_link(file, "soft", "/near");
  soft_link(file, "dangling", "/nowhere");
  soft_link(file, "through", "/external/far");
  external_link(file, "external", "other.h5", "/g");
  external_link(file, "lost", "absent.h5", "/");
}

std::string links_in(const std::string& file) {
  std::string text;
  for (const auto& [key, value] : facts_of(file))
    if (key.ends_with(": link"))
      text += key.substr(0, key.size() - 6) + "=" + value.substr(0, value.find(' ')) + " ";
  return text;
}

void make_virtual(hid_t file, const char* name, const char* source_file, const char* source) {
  const handle space = h5::make_space(coords{500});
  make_dataset(
      file, name,
      {.extent = {500},
       .tune = [&](hid_t list) { ok(H5Pset_virtual(list, space, source_file, source, space)); },
       .written = false});
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(companions, in_folder)

BOOST_AUTO_TEST_CASE(prune_keeps_only_soft_links_that_resolve_inside) {
  write_linked_files();
  repack({.prune = true, .verify = true});
  BOOST_TEST(links_in("out.h5") == "/near=0 /soft=1 ");
}

BOOST_AUTO_TEST_CASE(merge_brings_targets_in_with_filters_and_references) {
  write_linked_files();
  repack(asking("-f GZIP=1", {.merge = true, .verify = true}), {.ranks = 2});
  BOOST_TEST(links_in("out.h5") ==
             "/dangling=1 /external/back=0 /external/far=0 /external=0 /lost=64 /near=0 /soft=0 "
             "/through=0 ");
  BOOST_TEST(numbers_of("external/far") == numbers_of("g/far", "other.h5"));
  BOOST_TEST(storage_of("external/far").filters == std::vector{H5Z_FILTER_DEFLATE});
  BOOST_TEST(facts_of("out.h5").at("unlinked 4: values") ==
             facts_of("other.h5").at("/scale: values"));
  repack({.merge = true, .prune = true});
  BOOST_TEST(links_in("out.h5") ==
             "/external/back=0 /external/far=0 /external=0 /near=0 /soft=0 /through=0 ");
}

BOOST_AUTO_TEST_CASE(merge_takes_more_files_than_may_be_open_and_knows_them_again) {
  constexpr int files = 120;
  {
    const handle file = create_file();
    for (int i = 0; i < files; ++i) {
      const std::string name = fmt::format("part{}.h5", i);
      const handle part = create_file(name);
      make_attribute(
          make_dataset(part, "x",
                       {.extent = {hsize_t{100} + static_cast<hsize_t>(i % 7)}, .chunk = {30}}),
          "self", H5T_STD_REF_OBJ, {1}, {"/x"});
      for (const char* round : {"a", "b"})
        external_link(file, fmt::format("{}{}", round, i).c_str(), name.c_str(), "/x");
    }
  }
  rlimit before{};
  getrlimit(RLIMIT_NOFILE, &before);
  const rlimit few{files / 2, before.rlim_max};
  setrlimit(RLIMIT_NOFILE, &few);
  const wharf::detail::on_exit restore([&] { setrlimit(RLIMIT_NOFILE, &before); });
  BOOST_TEST(repack(asking("-f GZIP=1", {.merge = true, .verify = true})).objects == files + 1U);
  repack(asking("-f a7:SHUF", {.merge = true}));
  BOOST_TEST(storage_of("b7").filters == std::vector{H5Z_FILTER_SHUFFLE});
  for (const int i : {0, 50, files - 1})
    BOOST_TEST(numbers_of(fmt::format("b{}", i)) == numbers_of("x", fmt::format("part{}.h5", i)));
}

BOOST_AUTO_TEST_CASE(a_merged_file_is_read_past_its_user_block_and_must_not_change) {
  {
    const handle other = create_file("other.h5", H5F_LIBVER_LATEST,
                                     [](hid_t list) { ok(H5Pset_userblock(list, 1024)); });
    make_dataset(other, "flat", {.extent = {90, 70}});
    make_dataset(other, "tiled", {.extent = {90, 70}, .chunk = {32, 9}, .tune = gzip(1)});
    external_link(create_file(), "g", "other.h5", "/");
  }
  for (const char* text : {"", "-f SHUF", "-l CHUNK=7x7"}) {
    repack(asking(text, {.merge = true}), {.ranks = 2});
    for (const std::string name : {"flat", "tiled"})
      BOOST_TEST(numbers_of("g/" + name) == numbers_of(name, "other.h5"));
  }
  wharf::repack_options options{.merge = true};
  const auto touched = std::filesystem::last_write_time("other.h5");
  options.progress = [&, calls = 0](const wharf::repack_progress&) mutable {
    std::filesystem::last_write_time("other.h5", touched + std::chrono::seconds(++calls));
    return true;
  };
  TEST_CONTAINS(error_of([&] { repack(options); }), "other.h5 changed while it was being read");
}

BOOST_AUTO_TEST_CASE(a_source_that_many_mappings_share_is_followed_once) {
  {
    const handle file = create_file();
    make_dataset(file, "level0", {.extent = {8}});
    const handle space = h5::make_space(coords{8});
    for (int level = 1; level <= 12; ++level) {  // 8^12 ways lead to the bottom.
      const auto map = [&](hid_t list) {
        for (hsize_t i = 0, one = 1; i < 8; ++i) {
          ok(H5Sselect_hyperslab(space, H5S_SELECT_SET, &i, nullptr, &one, nullptr));
          ok(H5Pset_virtual(list, space, ".", fmt::format("level{}", level - 1).c_str(), space));
        }
      };
      make_dataset(file, fmt::format("level{}", level),
                   {.extent = {8}, .tune = map, .written = false});
    }
  }
  BOOST_TEST(!warnings_of(repack({.prune = true})).contains("source"));
  BOOST_TEST(storage_of("level2").layout == H5D_VIRTUAL);
  BOOST_TEST(numbers_of("level2") == numbers_of("level0", "in.h5"));
}

BOOST_AUTO_TEST_CASE(virtual_and_external_data_is_left_alone_or_pulled_in) {
  make_dataset(create_file("source.h5"), "x", {.extent = {500}});
  {
    const handle file = create_file();
    const int fill = 9;
    make_virtual(file, "virtual", "source.h5", "x");
    make_virtual(file, "lost file", "absent.h5", "x");
    make_virtual(file, "lost dataset", "source.h5", "absent");
    make_dataset(file, "external", {.extent = {500}, .tune = [&](hid_t list) {
                                      ok(H5Pset_external(list, "values.raw", 0, 2000));
                                      ok(H5Pset_fill_value(list, H5T_NATIVE_INT, &fill));
                                      ok(H5Pset_alloc_time(list, H5D_ALLOC_TIME_EARLY));
                                    }});
  }
  const std::string raw = read_file("values.raw");
  repack_same();
  BOOST_TEST(storage_of("virtual").layout == H5D_VIRTUAL);
  BOOST_TEST(storage_of("external").external_files == 1);
  for (const char* companion : {"values.raw", "source.h5"})
    TEST_CONTAINS(refusal({}, {.out = companion}), "depends on");
  std::filesystem::create_directory("elsewhere");
  TEST_CONTAINS(warnings_of(repack({}, {.out = "elsewhere/out.h5"})), "relative paths");

  const std::string warnings = warnings_of(repack_same(asking("-f GZIP=1"), {.ranks = 3}));
  TEST_CONTAINS(warnings, "/lost file: its source absent.h5 is missing");
  TEST_CONTAINS(warnings, "/lost dataset: its source source.h5 is missing");
  BOOST_TEST(storage_of("lost file").layout == H5D_VIRTUAL);
  for (const char* path : {"virtual", "external"})
    BOOST_TEST(storage_of(path).filters == std::vector{H5Z_FILTER_DEFLATE});
  BOOST_TEST((read_file("values.raw") == raw));
}

BOOST_AUTO_TEST_CASE(family_split_and_multi_inputs_become_one_file) {
  const auto write = [](const handle& file) {
    make_dataset(file, "plain", {.extent = {3000}});
    write_part(make_dataset(file, "sparse",
                            {.extent = {3000}, .chunk = {100}, .tune = gzip(1), .written = false}),
               {200}, {250});
  };
  write(create_file());
  for (const std::string name : {"part%03d.h5", "split", "multi"}) {
    const handle access = h5::new_list(H5P_FILE_ACCESS);
    if (name == "split")
      ok(H5Pset_fapl_split(access, "-m.h5", H5P_DEFAULT, "-r.h5", H5P_DEFAULT));
    else if (name == "multi")
      ok(H5Pset_fapl_multi(access, nullptr, nullptr, nullptr, nullptr, true));
    else
      ok(H5Pset_fapl_family(access, 4096, H5P_DEFAULT));
    write(own(H5Fcreate(name.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access)));
    for (const char* text : {"", "-f SHUF -l CHUNK=100"}) {
      repack(asking(text, {.verify = true}), {.ranks = 2, .in = name});
      BOOST_TEST(difference() == "");
      BOOST_TEST(storage_of("sparse").chunks == 3U);
    }
  }
  TEST_CONTAINS(refusal({}, {.in = "part%03d.h5", .out = "part001.h5"}), "is the input");
  TEST_CONTAINS(error_of([] { repack({.in_place = true}, {.in = "split", .out = "split"}); }),
                "several files");
}

BOOST_AUTO_TEST_CASE(merge_tells_a_locked_file_from_a_missing_one) {
  write_linked_files();
  const wharf::file locked("other.h5", O_RDONLY);
  flock(locked.descriptor(), LOCK_EX);
  TEST_CONTAINS(refusal({.merge = true, .prune = true}), "other.h5: unable to lock");
}

BOOST_AUTO_TEST_CASE(a_merged_link_that_dangles_does_not_find_a_namesake) {
  write_linked_files();
  soft_link(open_file("other.h5", H5F_ACC_RDWR), "g/broken", "/near");
  repack({.merge = true, .verify = true});
  TEST_CONTAINS(links_in("out.h5"), "/external/broken=64 ");
}

BOOST_AUTO_TEST_CASE(the_sources_of_sources_count_too) {
  make_dataset(create_file("leaf.h5"), "x", {.extent = {500}});
  make_virtual(create_file("middle.h5"), "x", "leaf.h5", "x");
  make_virtual(create_file(), "x", "middle.h5", "x");
  TEST_CONTAINS(refusal({}, {.out = "leaf.h5"}), "depends on");
  std::filesystem::rename("leaf.h5", "away.h5");
  TEST_CONTAINS(warnings_of(repack(asking("-f GZIP=1"))), "leaf.h5 is missing");
  std::filesystem::rename("away.h5", "leaf.h5");
  BOOST_TEST(numbers_of("x") == numbers_of("x", "leaf.h5"));
}

BOOST_AUTO_TEST_CASE(a_series_of_sources_with_a_gap_is_left_virtual) {
  for (const char* name : {"s0.h5", "s1.h5", "s3.h5"})
    make_dataset(create_file(name), "x", {.extent = {10}});
  make_dataset(
      create_file(), "x",
      {.extent = {0},
       .limit = {unlimited},
       .tune =
           [](hid_t list) {
             const hsize_t start = 0;
             const hsize_t block = 10;
             const handle all = h5::make_space(coords{0}, &unlimited);
             ok(H5Sselect_hyperslab(all, H5S_SELECT_SET, &start, &block, &unlimited, &block));
             ok(H5Pset_virtual(list, all, "s%b.h5", "x", h5::make_space(coords{10})));
           },
       .written = false});
  TEST_CONTAINS(warnings_of(repack(asking("-f GZIP=1"))), "s2.h5 is missing");
  BOOST_TEST(storage_of("x").layout == H5D_VIRTUAL);
  std::filesystem::copy_file("s0.h5", "s2.h5");
  repack_same(asking("-f GZIP=1"));
  BOOST_TEST(storage_of("x").filters == std::vector{H5Z_FILTER_DEFLATE});
}

BOOST_AUTO_TEST_CASE(prune_pulls_in_what_a_mapping_finds_by_an_external_link) {
  write_linked_files();
  make_virtual(open_file("in.h5", H5F_ACC_RDWR), "v", ".", "/external/far");
  repack({.prune = true});
  BOOST_TEST(numbers_of("v") == numbers_of("g/far", "other.h5"));
}

BOOST_AUTO_TEST_CASE(only_the_mapped_part_of_a_vast_virtual_dataset_is_stored) {
  make_dataset(create_file("source.h5"), "x", {.extent = {500}});
  const coords vast{100'000'000'000};
  make_dataset(
      create_file(), "x",
      {.extent = vast,
       .tune =
           [&](hid_t list) {
             const hsize_t start = 7'000'000'900;
             const hsize_t count = 500;
             const handle part = h5::make_space(vast);
             ok(H5Sselect_hyperslab(part, H5S_SELECT_SET, &start, nullptr, &count, nullptr));
             ok(H5Pset_virtual(list, part, "source.h5", "x", h5::make_space(coords{500})));
           },
       .written = false});
  repack(asking("-l CHUNK=1000", {.verify = true}));
  BOOST_TEST(storage_of("x").chunks == 2U);
}

BOOST_AUTO_TEST_CASE(values_that_stay_in_another_file_keep_their_type_under_native) {
  {
    const handle file = create_file();
    const handle type =
        own(H5Tcopy(H5Tget_order(H5T_NATIVE_INT) == H5T_ORDER_LE ? H5T_STD_I32BE : H5T_STD_I32LE));
    ok(H5Tcommit2(file, "type", type, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    make_dataset(file, "x", {.extent = {9}, .type = type, .tune = [](hid_t list) {
                               ok(H5Pset_external(list, "raw", 0, 36));
                             }});
  }
  TEST_CONTAINS(warnings_of(repack({.native_types = true, .verify = true})),
                "/x: its values are not being read");
  BOOST_TEST(numbers_of("x") == numbers_of("x", "in.h5"));
}

BOOST_AUTO_TEST_SUITE_END()
