// Everything in a file that is not a dataset's values.

#include <wharf/hdf5/class_registry.hpp>
#include <wharf/hdf5/objects.hpp>

#include "repack/harness.hpp"

using namespace test;
namespace h5 = wharf::hdf5;

BOOST_FIXTURE_TEST_SUITE(model, in_folder)

BOOST_AUTO_TEST_CASE(links_cycles_order_and_comments_survive) {
  {
    const handle file = create_file("in.h5", H5F_LIBVER_EARLIEST, track_order);
    const handle group = make_group(file, "z", track_order);
    for (int i = 30; i > 0; --i) {  // Enough for dense storage.
      make_attribute(group, std::to_string(i), H5T_STD_U8LE);
      make_group(group, std::to_string(i));
    }
    ok(H5Oset_comment(make_dataset(file, "y", {.extent = {5}, .tune = track_order}), "a comment"));
    ok(H5Oset_comment(file, "on the root"));
    hard_link(group, "up", "/");
    hard_link(group, "self", "/z");
    hard_link(file, "again", "/y");
    soft_link(file, "soft", "z/../odd");
    external_link(file, "external", "absent.h5", "/x");
    const handle utf8 = h5::new_list(H5P_LINK_CREATE);
    ok(H5Pset_char_encoding(utf8, H5T_CSET_UTF8));
    own(H5Gcreate2(file, "größe", utf8, H5P_DEFAULT, H5P_DEFAULT));
  }
  repack_same();
  repack({.sort_by = wharf::sort_key::name, .descending = true});
  BOOST_TEST(facts_of("out.h5").at("/: link order") == "z y soft größe external again ");
}

BOOST_AUTO_TEST_CASE(user_defined_links_keep_their_values) {
  constexpr auto type = static_cast<H5L_type_t>(187);
  {
    h5::class_registry classes;
    classes.load_link_class(type);
    ok(H5Lcreate_ud(create_file(), "mine", type, "abc\0def", 7, H5P_DEFAULT, H5P_DEFAULT));
  }
  repack({.verify = true});
  BOOST_TEST(H5Lis_registered(type) == 0);
  h5::class_registry classes;
  classes.load_link_class(type);
  BOOST_TEST(h5::link_value(open_file("out.h5"), "mine") == std::string("abc\0def", 7));
}

BOOST_AUTO_TEST_CASE(committed_types_stay_shared_with_or_without_a_link) {
  {
    const handle file = create_file();
    const handle named = compound_of({H5T_STD_I16BE, string_type()});
    const handle anonymous = own(H5Tcopy(H5T_IEEE_F32LE));
    ok(H5Tcommit2(file, "z_named_last", named, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    ok(H5Tcommit_anon(file, anonymous, H5P_DEFAULT, H5P_DEFAULT));
    hard_link(file, "z_second_link", "z_named_last");
    make_attribute(named, "own kind", named, {2});
    make_attribute(anonymous, "note", string_type());
    ok(H5Oset_comment(anonymous, "nameless"));
    make_attribute(file, "on the root", anonymous);
    for (const char* name : {"a", "b"})
      make_dataset(file, name, {.extent = {40}, .type = anonymous});
    make_dataset(file, "c", {.extent = {40}, .type = named});
  }
  for (const char* text : {"", "-f GZIP=1"}) repack_same(asking(text));
}

BOOST_AUTO_TEST_CASE(scalar_null_empty_and_compact_datasets_and_odd_types) {
  {
    const handle file = create_file();
    const handle nothing = own(H5Screate(H5S_NULL));
    own(H5Dcreate2(file, "null", H5T_STD_I32LE, nothing, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    own(H5Acreate2(file, "null", H5T_STD_I32LE, nothing, H5P_DEFAULT, H5P_DEFAULT));
    make_dataset(file, "scalar", {});
    make_dataset(file, "scalar string", {.type = string_type()});
    make_dataset(file, "empty", {.extent = {0, 3}});
    make_dataset(file, "growable", {{0}, {8}, H5T_STD_I32LE, {unlimited}});
    make_dataset(file, "compact", {.extent = {50}, .tune = [](hid_t list) {
                                     ok(H5Pset_layout(list, H5D_COMPACT));
                                   }});
    make_dataset(file, "time", {.extent = {50}, .type = H5T_UNIX_D32BE});
    make_dataset(file, "opaque", {.extent = {50}, .type = own(H5Tcreate(H5T_OPAQUE, 5))});
    make_dataset(file, "no fill", {.extent = {50}, .tune = [](hid_t list) {
                                     ok(H5Pset_fill_value(list, H5T_NATIVE_INT, nullptr));
                                   }});
    const handle utf8 = string_type();
    ok(H5Tset_cset(utf8, H5T_CSET_UTF8));
    make_dataset(file, "utf8", {.extent = {5}, .type = utf8});
    const char* const fill = "none";
    make_dataset(file, "filled",
                 {{50}, {8}, utf8, {}, [&](hid_t list) {
                    ok(H5Pset_fill_value(list, utf8, static_cast<const void*>(&fill)));
                  }});
  }
  repack_same();
  const std::string warnings = warnings_of(repack_same(asking("-f GZIP=4")));
  TEST_CONTAINS(
      warnings,
      "/empty, /null, /scalar, /scalar string: a scalar or empty dataset cannot be chunked");
  BOOST_TEST(storage_of("compact").filters == std::vector{H5Z_FILTER_DEFLATE});
}

BOOST_AUTO_TEST_CASE(strings_in_arrays_of_compounds_survive_an_old_libhdf5) {
  const handle type = array_of(compound_of({string_type()}), 2);
  const std::vector<const char*> words{"one", "two", "three", "four", "five", "six"};
  {
    const handle data =
        make_dataset(create_file(), "x", {.extent = {3}, .type = type, .written = false});
    const handle space = own(H5Dget_space(data));
    for (hsize_t i = 0; i < 3; ++i) {  // One at a time, which any release gets right.
      ok(H5Sselect_elements(space, H5S_SELECT_SET, 1, &i));
      ok(H5Dwrite(data, type, h5::make_space(coords{1}), space, H5P_DEFAULT,
                  static_cast<const void*>(&words[2 * i])));
    }
  }
  repack();
  std::vector<char*> after(words.size());
  ok(H5Dread(own(H5Dopen2(open_file("out.h5"), "x", H5P_DEFAULT)), type, H5S_ALL, H5S_ALL,
             H5P_DEFAULT, static_cast<void*>(after.data())));
  for (std::size_t i = 0; i < words.size(); ++i) {
    BOOST_TEST(std::string(after[i]) == words[i]);
    H5free_memory(after[i]);
  }
}

BOOST_AUTO_TEST_CASE(attributes_of_any_size_fit_any_format_bound) {
  create_file();
  {
    const handle access = h5::new_list(H5P_FILE_ACCESS);
    ok(H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_LATEST));
    const handle file = own(H5Fopen("in.h5", H5F_ACC_RDWR, access));
    make_attribute(make_group(file, "g"), "strings", string_type(), {5000});
    make_attribute(make_dataset(file, "x", {.extent = {9}}), "numbers", H5T_IEEE_F64LE, {300'000});
  }
  repack_same({.memory = 4 * wharf::mib});
  BOOST_TEST(read_file("out.h5")[8] == 0);
  make_attribute(create_file("in.h5", H5F_LIBVER_V18), "numbers", H5T_IEEE_F64LE, {20'000});
  repack_same({.format = {.low = 0}});
}

BOOST_AUTO_TEST_CASE(deep_nesting_needs_no_stack) {
  constexpr int depth = 30'000;
  const auto descend = [](const handle& file, const std::function<handle(hid_t)>& step) {
    handle group = h5::open_object(file, h5::key_of(file).address);
    for (int level = 0; level < depth; ++level) group = step(group);
    return group;
  };
  make_dataset(descend(create_file(), [](hid_t group) { return make_group(group, "g"); }), "x",
               {.extent = {5}});
  BOOST_TEST(repack({.verify = true}, {.ranks = 2}).objects == depth + 2U);
  BOOST_TEST(H5Lexists(descend(open_file("out.h5"),
                               [](hid_t group) { return own(H5Gopen2(group, "g", H5P_DEFAULT)); }),
                       "x", H5P_DEFAULT) > 0);
}

BOOST_AUTO_TEST_SUITE_END()
