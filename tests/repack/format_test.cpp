// The settings of the output as a file.

#include <algorithm>
#include <filesystem>

#include <wharf/hdf5/objects.hpp>

#include "repack/harness.hpp"

using namespace test;
namespace h5 = wharf::hdf5;
using wharf::file_format;

namespace {

void write_input(H5F_libver_t format = H5F_LIBVER_EARLIEST, const list_tuner& tune = {}) {
  const handle file = create_file("in.h5", format, tune);
  make_dataset(file, "chunked", {.extent = {100, 100}, .chunk = {30, 30}});
  make_dataset(make_group(file, "g"), "plain", {.extent = {1000}});
}

handle creation_after(const file_format& format) {
  repack_same({.format = format}, {.ranks = 2});
  return own(H5Fget_create_plist(open_file("out.h5")));
}

unsigned superblock_after(const file_format& format) {
  repack_same({.format = format});
  H5F_info2_t info{};
  ok(H5Fget_info2(open_file("out.h5"), &info));
  return info.super.version;
}

std::string space_settings(hid_t list) {
  H5F_fspace_strategy_t strategy{};
  hbool_t persist = false;
  hsize_t threshold = 0;
  hsize_t page = 0;
  ok(H5Pget_file_space_strategy(list, &strategy, &persist, &threshold));
  ok(H5Pget_file_space_page_size(list, &page));
  return fmt::format("{} {} {} {}", static_cast<int>(strategy), persist, threshold, page);
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(format, in_folder)

BOOST_AUTO_TEST_CASE(the_format_is_no_newer_than_the_inputs_unless_asked) {
  write_input();
  BOOST_TEST(superblock_after({}) == 0U);
  BOOST_TEST(superblock_after({.low = 1}) == 2U);
  BOOST_TEST(superblock_after({.low = 0, .high = 1, .latest = true}) == 3U);
  write_input(H5F_LIBVER_V18);
  BOOST_TEST(superblock_after({}) == 2U);
  write_input(H5F_LIBVER_V110);
  BOOST_TEST(superblock_after({}) == 3U);
  BOOST_TEST(superblock_after({.low = 0}) == 0U);
  TEST_CONTAINS(refusal({.format = {.high = 1}}), "/chunked: its chunk index is newer");
  repack_same(asking("-f SHUF", {.format = {.high = 1}}));
}

BOOST_AUTO_TEST_CASE(impossible_settings_are_refused) {
  write_input();
  for (const auto& [format, cause] : std::vector<std::pair<file_format, std::string>>{
           {{.low = 2, .high = 1}, "at least the low"},
           {{.high = 0}, "at least 1"},
           {{.low = 99}, "bounds from 0"},
           {{.max_compact_links = 2, .min_indexed_links = 5}, "--indexed"},
           {{.user_block = "absent"}, "cannot open absent"},
           {{.user_block_size = 1000}, "power of two"},
           {{.alignment_threshold = 1}, "needs --alignment"},
           {{.page_size = 100}, "from 512"}})
    TEST_CONTAINS(refusal({.format = format}), cause);
  TEST_CONTAINS(refusal({.source = {.connector = {.name = "daos"}}}), "native VOL");
  TEST_CONTAINS(refusal({.source = {.driver = {.name = "unheard-of"}}}), "unheard-of");
  TEST_CONTAINS(refusal({.destination = {.driver = {.name = "family"}}}), "one plain file");
  TEST_CONTAINS(refusal({.memory = 1000}), "at least 4 MiB");
  repack_same({.source = {.driver = {.name = "core"}}, .page_buffer_size = 1 << 20});
}

BOOST_AUTO_TEST_CASE(file_space_settings_are_inherited_one_by_one) {
  write_input(H5F_LIBVER_EARLIEST, [](hid_t list) {
    ok(H5Pset_file_space_strategy(list, H5F_FSPACE_STRATEGY_PAGE, true, 5));
    ok(H5Pset_file_space_page_size(list, 2048));
  });
  BOOST_TEST(space_settings(creation_after({})) == "1 true 5 2048");
  BOOST_TEST(space_settings(creation_after({.persist_free_space = false, .page_size = 512})) ==
             "1 false 5 512");
  BOOST_TEST(space_settings(creation_after({.strategy = wharf::space_strategy::managed,
                                            .free_space_threshold = 9})) == "0 true 9 2048");
  BOOST_TEST(space_settings(creation_after({.strategy = wharf::space_strategy::none})) ==
             "3 false 1 2048");
}

BOOST_AUTO_TEST_CASE(user_blocks_are_kept_replaced_and_padded) {
  write_input(H5F_LIBVER_EARLIEST, [](hid_t list) { ok(H5Pset_userblock(list, 1024)); });
  write_file("in.h5", read_file("in.h5").replace(0, 3, "old"));
  write_file("block", "new");
  const auto block_after = [](const file_format& format) {
    hsize_t size = 0;
    ok(H5Pget_userblock(creation_after(format), &size));
    return read_file("out.h5").substr(0, size);
  };
  const auto padded = [](const std::string& text, std::size_t size) {
    return text + std::string(size - 3, '\0');
  };
  BOOST_TEST(block_after({}) == padded("old", 1024));
  BOOST_TEST(block_after({.user_block_size = 4096}) == padded("old", 4096));
  BOOST_TEST(block_after({.user_block = "block", .user_block_size = 512}) == padded("new", 512));
  BOOST_TEST(block_after({.user_block = "block"}) == padded("new", 1024));
  BOOST_TEST(block_after({.cloud = true}) == padded("old", 1024));
  TEST_CONTAINS(refusal({.format = {.user_block_size = 512}}), "would not fit");
}

BOOST_AUTO_TEST_CASE(alignment_blocks_sharing_and_group_forms_are_applied) {
  write_input();
  repack_same({.format = {.alignment = 4096, .alignment_threshold = 2000}});
  BOOST_TEST(H5Dget_offset(own(H5Dopen2(open_file("out.h5"), "g/plain", H5P_DEFAULT))) % 4096 ==
             0U);
  repack_same({.format = {.metadata_block_size = 100'000}});
  BOOST_TEST(H5Dget_offset(own(H5Dopen2(open_file("out.h5"), "g/plain", H5P_DEFAULT))) >= 100'000U);

  unsigned first = 0;
  unsigned second = 0;
  ok(H5Pget_shared_mesg_index(
      creation_after({.shared_messages = {{8, wharf::shared_message::datatype}}}), 0, &first,
      &second));
  BOOST_TEST((first == H5O_SHMESG_DTYPE_FLAG && second == 8));
  creation_after({.max_compact_links = 20, .min_indexed_links = 3});
  ok(H5Pget_link_phase_change(
      own(H5Gget_create_plist(own(H5Gopen2(open_file("out.h5"), "g", H5P_DEFAULT)))), &first,
      &second));
  BOOST_TEST((first == 20 && second == 3));
}

BOOST_AUTO_TEST_CASE(a_cloud_file_has_its_metadata_in_front_and_wastes_little) {
  for (const coords& chunk : {coords{3, 100}, coords{40, 200}, coords{500, 1000}}) {
    {
      const handle file = create_file();
      make_dataset(file, "fixed", {{1500, 1000}, chunk});
      make_dataset(file, "growing", {{700, 1000}, chunk, H5T_STD_I32LE, {unlimited, 1000}});
      make_dataset(file, "open", {{700, 1000}, chunk, H5T_STD_I32LE, {unlimited, unlimited}});
      for (int i = 0; i < 20; ++i)
        make_attribute(make_dataset(file, "small" + std::to_string(i), {{100}, {10}}), "a",
                       string_type());
    }
    const auto unpaged =
        static_cast<double>(repack(asking("-f GZIP=1", {.format = {.low = 2}})).output_bytes);
    const auto paged = static_cast<double>(
        repack_same(asking("-f GZIP=1", {.format = {.cloud = true}}), {.ranks = 2}).output_bytes);
    BOOST_CHECK_MESSAGE(paged < 1.05 * unpaged,
                        paged / unpaged << " with chunks of " << chunk[0] << " rows");
    BOOST_TEST(space_settings(own(H5Fget_create_plist(open_file("out.h5")))).starts_with("1 "));

    // With all but the front wiped, every object opens and every index can be walked.
    const auto data_bytes =
        storage_of("fixed").bytes + storage_of("growing").bytes + storage_of("open").bytes;
    std::string content = read_file("out.h5");
    std::fill(content.end() - static_cast<std::ptrdiff_t>(data_bytes), content.end(), '\0');
    write_file("front.h5", content);
    for (const char* path : {"fixed", "growing", "open", "small0", "small19"})
      BOOST_TEST(storage_of(path, "front.h5").bytes == storage_of(path).bytes);
  }
}

BOOST_AUTO_TEST_CASE(nothing_points_at_the_inputs_shared_messages) {
  make_dataset(create_file("source.h5"), "x", {.extent = {5}});
  {
    const handle file = create_file("in.h5", H5F_LIBVER_LATEST, [](hid_t list) {
      ok(H5Pset_shared_mesg_nindexes(list, 1));
      ok(H5Pset_shared_mesg_index(list, 0, H5O_SHMESG_ALL_FLAG, 1));
    });
    const handle space = h5::make_space(coords{5});
    for (const std::string name : {"1", "2"}) {
      make_attribute(make_dataset(file, "numbers" + name, {.extent = {500}}), "a", H5T_IEEE_F64LE);
      make_dataset(file, "strings" + name, {.extent = {5}, .type = string_type()});
      make_dataset(
          file, "virtual" + name,
          {.extent = {5},
           .tune = [&](hid_t list) { ok(H5Pset_virtual(list, space, "source.h5", "x", space)); },
           .written = false});
    }
  }
  for (const char* text : {"", "-f GZIP=1", "-f numbers1:SZIP=8,NN"})
    for (const unsigned size : {1U, 1000U})
      repack_same(asking(text, {.format = {.shared_messages = {{size}}}}));
}

BOOST_AUTO_TEST_CASE(a_newer_format_gives_sparse_data_no_vast_index) {
  {
    const handle file = create_file();
    make_dataset(file, "roomy", {{5}, {1}, H5T_STD_I32LE, {10'000'000}});
    write_part(make_dataset(file, "long",
                            {{1'000'000'000'000}, {1}, H5T_STD_I32LE, {unlimited}, {}, false}),
               {999'999'999'999}, {1});
  }
  BOOST_TEST(repack({.format = {.latest = true}, .verify = true}).output_bytes < 20'000U);
  BOOST_TEST(repack({.format = {.cloud = true}, .verify = true}).output_bytes < 20'000U);
}

BOOST_AUTO_TEST_SUITE_END()
