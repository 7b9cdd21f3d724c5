#include <array>
#include <filesystem>

#include <wharf/hdf5/objects.hpp>

#include "repack/harness.hpp"

using namespace test;

namespace {

hobj_ref_t reference_to(hid_t object) {
  hobj_ref_t made = 0;
  ok(H5Rcreate(&made, object, ".", H5R_OBJECT, H5I_INVALID_HID));
  return made;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(references, in_folder)

BOOST_AUTO_TEST_CASE(both_kinds_follow_their_targets_from_every_container) {
  {
    const handle file = create_file("in.h5", H5F_LIBVER_EARLIEST, track_order);
    make_dataset(file, "padding", {.extent = {5000}});
    const handle holder = make_group(file, "holder", track_order);
    make_dataset(file, "target", {.extent = {20, 30}});
    const std::vector<std::string> targets{"/", "/holder", "/target", "/padding"};
    int count = 0;
    for (const hid_t kind : {H5T_STD_REF_OBJ, H5T_STD_REF_DSETREG}) {
      const handle record = compound_of({H5T_STD_U8LE, kind, string_type()}, 1);
      const std::array containers{own(H5Tcopy(kind)), own(H5Tcopy(record)), array_of(kind, 3),
                                  sequence_of(kind), sequence_of(array_of(record, 2))};
      for (const handle& type : containers) {
        const std::string name = std::to_string(++count);
        write_part(make_dataset(holder, name, {.extent = {40}, .type = type, .written = false}),
                   {0}, {40}, targets);
        make_attribute(holder, name, type, {6}, targets);
        make_attribute(holder, name + " after", H5T_STD_U8LE);
      }
    }
  }

  for (const char* text : {"", "-f SHUF -f GZIP=4", "-l COMPA"})
    repack_same(asking(text), {.ranks = 2});
}

BOOST_AUTO_TEST_CASE(a_fill_value_may_refer_to_a_later_object) {
  {
    const handle file = create_file();
    const handle later = make_group(file, "z");
    make_dataset(later, "inside", {.extent = {5}});
    const hobj_ref_t fill = reference_to(later);
    make_dataset(file, "a",
                 {{9},
                  {3},
                  H5T_STD_REF_OBJ,
                  {},
                  [&](hid_t list) { ok(H5Pset_fill_value(list, H5T_STD_REF_OBJ, &fill)); },
                  false});
  }
  repack_same();
}

BOOST_AUTO_TEST_CASE(an_object_that_only_a_reference_leads_to_is_kept) {
  {
    const handle file = create_file();
    const handle hidden = make_group(file, "hidden");
    make_dataset(hidden, "inside", {.extent = {500}});
    const hobj_ref_t to_hidden = reference_to(hidden);
    write_all(make_dataset(file, "x", {.type = H5T_STD_REF_OBJ}), H5T_STD_REF_OBJ, &to_hidden);
    ok(H5Oincr_refcount(hidden));
    ok(H5Ldelete(file, "hidden", H5P_DEFAULT));
  }
  BOOST_TEST(repack_same().objects == 4U);
}

BOOST_AUTO_TEST_CASE(a_dimension_scale_does_not_bring_a_deleted_dataset_back) {
  {
    const handle file = create_file();
    make_dataset(file, "deleted", {.extent = {100'000}});
    make_attribute(make_dataset(file, "scale", {.extent = {9}}), "REFERENCE_LIST",
                   compound_of({H5T_STD_REF_OBJ, H5T_STD_I32LE}), {9}, {"/deleted"});
  }
  ok(H5Ldelete(open_file("in.h5", H5F_ACC_RDWR), "deleted", H5P_DEFAULT));
  BOOST_TEST(repack({.verify = true}).output_bytes < 10'000U);
}

BOOST_AUTO_TEST_CASE(a_deleted_object_that_cannot_be_read_does_not_stop_the_run) {
  {
    const handle file = create_file();
    make_dataset(file, "deleted", {.extent = {1000}, .chunk = {100}});
    make_attribute(file, "stale", H5T_STD_REF_OBJ, {9}, {"/deleted"});
  }
  ok(H5Ldelete(open_file("in.h5", H5F_ACC_RDWR), "deleted", H5P_DEFAULT));
  std::string content = read_file("in.h5");
  write_file("in.h5",
             content.replace(content.find("TREE\1"), 4, "used"));  // As a later object would.
  TEST_CONTAINS(warnings_of(repack({.verify = true})), "no longer exist");
}

BOOST_AUTO_TEST_CASE(a_dangling_reference_becomes_null_with_a_warning) {
  const std::array<hobj_ref_t, 2> nowhere{1 << 30, 12};
  write_all(make_dataset(create_file(), "x", {.extent = {2}, .type = H5T_STD_REF_OBJ}),
            H5T_STD_REF_OBJ, nowhere.data());
  TEST_CONTAINS(warnings_of(repack({.verify = true})),
                "/x: it has references to objects that no longer exist");
  std::array<hobj_ref_t, 2> after{1, 1};
  ok(H5Dread(own(H5Dopen2(open_file("out.h5"), "x", H5P_DEFAULT)), H5T_STD_REF_OBJ, H5S_ALL,
             H5S_ALL, H5P_DEFAULT, after.data()));
  BOOST_TEST((after == std::array<hobj_ref_t, 2>{}));
}

BOOST_AUTO_TEST_CASE(references_in_an_external_file_are_pulled_in) {
  {
    const handle file = create_file();
    make_group(file, "z");
    const handle data =
        make_dataset(file, "a", {.extent = {9}, .type = H5T_STD_REF_OBJ, .tune = [](hid_t list) {
                                   ok(H5Pset_external(list, "raw", 0, 72));
                                 }});
    write_part(data, {0}, {9}, {"/z", "/a"});
  }
  TEST_CONTAINS(warnings_of(repack_same()), "pulled in");
}

#if H5_VERSION_GE(1, 12, 0)
BOOST_AUTO_TEST_CASE(references_of_hdf5_1_12_follow_their_targets) {
  std::array<H5R_ref_t, 5> refs{};
  make_group(create_file("other.h5"), "far");
  {
    const handle file = create_file();
    const handle target = make_dataset(file, "target", {.extent = {20}});
    make_attribute(target, "note", H5T_STD_U8LE);
    const handle region = own(H5Dget_space(target));
    const hsize_t point = 7;
    ok(H5Sselect_elements(region, H5S_SELECT_SET, 1, &point));
    ok(H5Rcreate_object(file, "target", H5P_DEFAULT, refs.data()));
    ok(H5Rcreate_region(file, "target", region, H5P_DEFAULT, &refs[1]));
    ok(H5Rcreate_attr(file, "target", "note", H5P_DEFAULT, &refs[2]));
    ok(H5Rcreate_object(open_file("other.h5"), "far", H5P_DEFAULT, &refs[3]));
    write_all(make_dataset(file, "a", {.extent = {5}, .type = H5T_STD_REF, .written = false}),
              H5T_STD_REF, refs.data());
    for (H5R_ref_t& each : refs) H5Rdestroy(&each);
  }
  const auto long_ago = std::filesystem::last_write_time("other.h5") - std::chrono::hours(1);
  std::filesystem::last_write_time("other.h5", long_ago);
  {
    const handle reader = open_file("other.h5");
    repack(asking("-f GZIP=1", {.verify = true}));
  }
  BOOST_TEST((std::filesystem::last_write_time("other.h5") == long_ago));
  std::filesystem::remove("in.h5");
  refs = {};
  const handle file = open_file("out.h5");
  ok(H5Dread(own(H5Dopen2(file, "a", H5P_DEFAULT)), H5T_STD_REF, H5S_ALL, H5S_ALL, H5P_DEFAULT,
             refs.data()));
  const auto opened = [](H5R_ref_t& each) {
    return own(H5Ropen_object(&each, H5P_DEFAULT, H5P_DEFAULT));
  };
  BOOST_TEST((wharf::hdf5::key_of(opened(refs[0])) ==
              wharf::hdf5::key_of(own(H5Dopen2(file, "target", H5P_DEFAULT)))));
  BOOST_TEST(H5Sget_select_npoints(own(H5Ropen_region(&refs[1], H5P_DEFAULT, H5P_DEFAULT))) == 1);
  BOOST_TEST(own(H5Ropen_attr(&refs[2], H5P_DEFAULT, H5P_DEFAULT)).valid());
  BOOST_TEST(wharf::hdf5::file_name_of(opened(refs[3])).ends_with("other.h5"));
  for (H5R_ref_t& each : refs) H5Rdestroy(&each);
}
#else
BOOST_AUTO_TEST_CASE(references_of_hdf5_1_12_are_refused_by_name) {
  make_dataset(create_file(), "x", {.extent = {2}, .type = H5T_STD_REF_DSETREG});
  std::string content = read_file("in.h5");
  content.at(content.find(std::string("\x17\x01\0\0\x0c\0\0\0", 8)) + 1) =
      2;  // The kind of reference.
  write_file("in.h5", content);
  TEST_CONTAINS(refusal(), "/x: it holds references that need libhdf5 1.12");
}
#endif

BOOST_AUTO_TEST_SUITE_END()
