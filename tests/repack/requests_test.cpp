// Which datasets a request reaches, and what happens where it cannot suit.

#include "repack/harness.hpp"

using namespace test;
using ids = std::vector<int>;

namespace {

struct with_datasets : in_folder {
  with_datasets() {
    const handle file = create_file();
    make_group(file, "g");
    for (const char* name : {"a", "b", "g/c", "g/d", "t:0", "x,y", "größe 1"})
      make_dataset(file, name, {.extent = {200, 100}});
    make_dataset(file, "line", {{3000}, {64}, H5T_STD_I32LE, {unlimited}, gzip(2)});
    ok(H5Lcreate_hard(file, "a", file, "z", H5P_DEFAULT, H5P_DEFAULT));
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(requests, with_datasets)

BOOST_AUTO_TEST_CASE(a_name_overrides_a_pattern_which_overrides_the_global_request) {
  repack_same(asking(
      "-f z,/a:SHUF -f /a:GZIP=1 -f g/d:NONE -f g/*:FLET -f SHUF -f GZIP=4 -l b:CHUNK=50x50"));
  BOOST_TEST(storage_of("a").filters == (ids{2, 1}));
  BOOST_TEST(storage_of("a").parameters[1][0] == 1U);
  BOOST_TEST(storage_of("b").filters == (ids{2, 1}));
  BOOST_TEST(storage_of("b").chunk == (coords{50, 50}));
  BOOST_TEST(storage_of("g/c").filters == ids{3});
  BOOST_TEST(storage_of("g/d").layout == H5D_CONTIGUOUS);
}

BOOST_AUTO_TEST_CASE(any_name_can_be_given) {
  for (const char* text : {R"(-f t:0,x\,y,größe 1:SHUF)", "-f t:0,x,y,größe 1:SHUF"}) {
    repack_same(asking(text));
    for (const char* name : {"t:0", "x,y", "größe 1"})
      BOOST_TEST(storage_of(name).filters == ids{2});
    BOOST_TEST(storage_of("a").filters.empty());
  }
}

BOOST_AUTO_TEST_CASE(a_request_that_reaches_nothing_is_not_silent) {
  TEST_CONTAINS(refusal(asking("-f a,absent:SHUF")), "no object absent");
  TEST_CONTAINS(refusal(asking("-f q*:SHUF")), "matches q*");
  TEST_CONTAINS(refusal(asking("-l a:CHUNK=5x5 -l z:CHUNK=6x6")), "/a: two different layouts");
  TEST_CONTAINS(refusal(asking("-f GZIP=10")), "0 to 9");
  TEST_CONTAINS(refusal(asking("-f SZIP=7,NN")), "even");
  TEST_CONTAINS(refusal(asking("-l CHUNK=0x4")), "1 or more");
  TEST_CONTAINS(warnings_of(repack(asking("-f g:SHUF"))), "g: not a dataset");
}

BOOST_AUTO_TEST_CASE(what_cannot_suit_is_left_out_and_the_rest_applied) {
  TEST_CONTAINS(warnings_of(repack_same(asking("-f FLET -l CHUNK=1000x10"))),
                "/line: it does not have 2 axes");
  BOOST_TEST(storage_of("line").filters == ids{3});
  BOOST_TEST(storage_of("a").chunk == (coords{200, 10}));
  TEST_CONTAINS(warnings_of(repack_same(asking("-f a:SHUF -l a:COMPA"))),
                "/a: too big for the compact layout");
  BOOST_TEST(storage_of("a").filters == ids{2});
  TEST_CONTAINS(warnings_of(repack_same(asking("-f a:SOFF=2,DS -f a:GZIP=1"))),
                "/a: SOFF=2,DS is left out");
  BOOST_TEST(storage_of("a").filters == ids{1});
  TEST_CONTAINS(warnings_of(repack_same(asking("-f a:GZIP=1 -f a:NBIT"))), "cannot follow GZIP=1");
  TEST_CONTAINS(warnings_of(repack_same(asking("-l line:CHUNK=2000000000"))), "under 4 GiB");
}

BOOST_AUTO_TEST_CASE(layouts_without_chunks_drop_the_filters_and_fix_the_extent) {
  for (const auto& [text, layout] :
       {std::pair{"-l line:CONTI", H5D_CONTIGUOUS}, {"-l line:COMPA", H5D_COMPACT}}) {
    repack(asking(text, {.verify = true}));
    BOOST_TEST(storage_of("line").layout == layout);
    BOOST_TEST(difference() == fmt::format("/line: limit: {}  became 3000 ", unlimited));
  }
  TEST_CONTAINS(warnings_of(repack(asking("-f GZIP=1 -f a:SHUF -l CONTI"))),
                "only chunked data can be filtered");
  BOOST_TEST(storage_of("a").filters == ids{2});
  BOOST_TEST(storage_of("b").layout == H5D_CONTIGUOUS);
}

BOOST_AUTO_TEST_CASE(datasets_under_the_minimum_are_left_as_they_are) {
  repack_same(asking("-f SHUF -l line:CONTI", {.minimum_size = 80'000}));
  BOOST_TEST(storage_of("a").filters == ids{2});
  BOOST_TEST(storage_of("line").filters == ids{1});
  repack_same(asking("-f SHUF", {.minimum_size = 80'001}));
  BOOST_TEST(storage_of("a").filters.empty());
}

BOOST_AUTO_TEST_CASE(contiguous_data_gets_even_chunks_of_about_a_mebibyte) {
  make_dataset(create_file(), "x", {.extent = {3, 700, 1000}});
  repack_same(asking("-f SHUF"));
  BOOST_TEST(storage_of("x").chunk == (coords{1, 234, 1000}));
}

BOOST_AUTO_TEST_CASE(a_larger_output_is_explained) {
  make_dataset(create_file(), "x", {.extent = {30'000}, .chunk = {10'000}, .tune = gzip(6, true)});
  TEST_CONTAINS(repack(asking("-f NONE")).warnings.at(0),
                "most of all /x, which went from CHUNK=10000 SHUF GZIP=6 to CHUNK=10000 NONE");
}

BOOST_AUTO_TEST_CASE(an_inherited_lossy_filter_never_changes_values) {
  std::vector<double> numbers(1000);
  for (std::size_t i = 0; i < numbers.size(); ++i)
    numbers[i] = std::sin(static_cast<double>(i)) * 10 + static_cast<double>(i) / 7;
  write_all(make_dataset(create_file(), "x",
                         {{1000},
                          {100},
                          H5T_IEEE_F32LE,
                          {},
                          [](hid_t list) { ok(H5Pset_scaleoffset(list, H5Z_SO_FLOAT_DSCALE, 2)); },
                          false}),
            H5T_NATIVE_DOUBLE, numbers.data());
  const std::string message = refusal(asking("-l CHUNK=333"));
  TEST_CONTAINS(message, "/x: ");
  TEST_CONTAINS(message, "-f SHUF -f GZIP=6");
  for (const char* text : {"", "-f SOFF=2,DS", "-f SHUF -f GZIP=6 -l CHUNK=333"})
    repack_same(asking(text));
  TEST_CONTAINS(warnings_of(repack(asking("-f SOFF=1,DS", {.verify = true}))),
                "/x: SOFF=1,DS has changed values");
}

BOOST_AUTO_TEST_CASE(a_pattern_may_start_from_any_link_to_a_group) {
  hard_link(open_file("in.h5", H5F_ACC_RDWR), "h", "g");
  repack(asking("-f h/[c]:SHUF"));
  BOOST_TEST(storage_of("g/c").filters == ids{2});
  BOOST_TEST(storage_of("g/d").filters.empty());
}

BOOST_AUTO_TEST_CASE(szip_is_left_out_where_it_would_drop_bytes) {
  make_dataset(create_file(), "x", {.extent = {500}, .type = H5T_IEEE_F64LE});
  TEST_CONTAINS(warnings_of(repack_same(asking("-f FLET -f SZIP=8,NN"))), "cannot follow FLET");
}

BOOST_AUTO_TEST_CASE(unwritten_strings_keep_their_fill_value_without_chunks) {
  const char* const fill = "none";
  const handle type = string_type();
  write_part(make_dataset(create_file(), "x",
                          {{9},
                           {3},
                           type,
                           {},
                           [&](hid_t list) {
                             ok(H5Pset_fill_value(list, type, static_cast<const void*>(&fill)));
                           },
                           false}),
             {0}, {2});
  repack(asking("-l CONTI", {.verify = true}));
  std::vector<char*> after(9);
  ok(H5Dread(own(H5Dopen2(open_file("out.h5"), "x", H5P_DEFAULT)), type, H5S_ALL, H5S_ALL,
             H5P_DEFAULT, static_cast<void*>(after.data())));
  BOOST_TEST(after[8] == "none");
  for (char* text : after) H5free_memory(text);
}

BOOST_AUTO_TEST_SUITE_END()
