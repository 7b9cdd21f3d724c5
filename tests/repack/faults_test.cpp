// Errors through the library. `refusal` checks that every rank throws alike and no file changes.

#include <filesystem>

#include <wharf/core/file.hpp>
#include <wharf/hdf5/objects.hpp>

#include "repack/harness.hpp"

using namespace test;
namespace fs = std::filesystem;

namespace {

struct with_input : in_folder {
  with_input() { make_dataset(create_file(), "x", {.extent = {1100, 1000}, .chunk = {100, 1000}}); }
};

void flip_byte(const std::string& name, std::uint64_t offset) {
  const wharf::file target(name, O_RDWR);
  std::array<std::byte, 1> byte{};
  target.read(offset, byte);
  byte[0] ^= std::byte{0x10};
  target.write(offset, byte);
}

void damage_chunk(const std::string& name, hsize_t number) {
  haddr_t address = 0;
  {
    const handle data = own(H5Dopen2(open_file(name), "x", H5P_DEFAULT));
    ok(H5Dget_chunk_info(data, own(H5Dget_space(data)), number, nullptr, nullptr, &address,
                         nullptr));
  }
  flip_byte(name, address + 500);
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(faults, with_input)

BOOST_AUTO_TEST_CASE(bad_files_are_named) {
  write_file("text", std::string(5000, 'x'));
  write_file("short.h5", read_file("in.h5").substr(0, 100'000));
  fs::create_hard_link("in.h5", "same.h5");
  fs::create_directory("folder");
  for (const int ranks : {1, 3}) {
    TEST_CONTAINS(refusal({}, {.ranks = ranks, .in = "absent.h5"}),
                  "cannot open absent.h5: No such file");
    TEST_CONTAINS(refusal({}, {.ranks = ranks, .in = "text"}), "text is not an HDF5 file");
    TEST_CONTAINS(refusal({}, {.ranks = ranks, .in = "folder"}), "folder is not a regular file");
    TEST_CONTAINS(refusal({}, {.ranks = ranks, .in = "short.h5"}), "truncated");
    TEST_CONTAINS(refusal({}, {.ranks = ranks, .out = "same.h5"}), "same.h5 is the input");
    TEST_CONTAINS(refusal({}, {.ranks = ranks, .out = "absent/out.h5"}),
                  "cannot write absent/out.h5");
  }
}

BOOST_AUTO_TEST_CASE(a_damaged_chunk_on_any_rank_stops_them_all) {
  for (const bool checksum : {true, false}) {
    for (const hsize_t number : {0U, 4U, 8U}) {
      make_dataset(create_file(), "x",
                   {.extent = {1100, 1000},
                    .chunk = {100, 1000},
                    .tune = checksum ? list_tuner(H5Pset_fletcher32) : gzip(1)});
      damage_chunk("in.h5", number);
      const std::string message =
          refusal(asking(checksum ? "-f FLET" : "-f GZIP=2"), {.ranks = 3, .round_robin = true});
      TEST_CONTAINS(message, fmt::format("/x: the chunk at ({}, 0)", 100 * number));
      if (checksum) TEST_CONTAINS(message, "Fletcher32");
      if (number > 0) TEST_CONTAINS(message, fmt::format("(on rank {})", number % 3));
    }
  }
}

BOOST_AUTO_TEST_CASE(ranks_must_agree_on_the_host_the_file_and_the_plan) {
  fs::copy_file("in.h5", "copy.h5");
  const auto on_rank_1 =
      [](const std::function<void(std::string&, wharf::repack_options&)>& change) {
        return job{.ranks = 3,
                   .tamper = [=](int rank, std::string& in, wharf::repack_options& options) {
                     if (rank == 1) change(in, options);
                   }};
      };
  TEST_CONTAINS(refusal({}, on_rank_1([](auto& in, auto&) { in = "copy.h5"; })),
                "another file here than on rank 0");
  TEST_CONTAINS(
      refusal({.catalog = wharf::catalog_reader::every_rank},
              on_rank_1([](auto&, auto& options) { options.filters = {wharf::shuffle{}}; })),
      "the plan differs");
}

BOOST_AUTO_TEST_CASE(a_partitioner_that_drops_a_unit_is_caught) {
  TEST_CONTAINS(error_of(repack_carelessly), "exactly once");
  BOOST_TEST(listing() == "in.h5");
}

BOOST_AUTO_TEST_CASE(progress_rises_to_the_total_and_can_cancel) {
  std::vector<wharf::repack_progress> seen;
  auto options = asking("-f GZIP=1");
  options.progress = [&](const wharf::repack_progress& now) {
    seen.push_back(now);
    return true;
  };
  repack(options, {.ranks = 2});
  BOOST_TEST(std::ranges::is_sorted(seen, {}, &wharf::repack_progress::done));
  BOOST_TEST((seen.back().done == 4'400'000U && seen.back().total == 4'400'000U));

  for (const std::uint64_t at : {0U, 1U, 4'400'000U}) {
    options.progress = [at](const wharf::repack_progress& now) { return now.done < at; };
    TEST_CONTAINS(refusal(options, {.ranks = 3}), "cancelled");
    BOOST_CHECK_THROW(repack(options), wharf::repack_cancelled);
  }
}

BOOST_AUTO_TEST_CASE(an_input_that_changes_midway_is_noticed) {
  wharf::repack_options options;
  options.progress = [](const wharf::repack_progress& now) {
    if (now.total > 0)
      fs::last_write_time("in.h5", fs::file_time_type::clock::now() + std::chrono::seconds(5));
    return true;
  };
  TEST_CONTAINS(refusal(options), "in.h5 changed while it was being read");
}

BOOST_AUTO_TEST_CASE(verification_catches_a_damaged_output) {
  const auto in_the_middle = [](const std::string& name) {
    flip_byte(name, fs::file_size(name) / 2);
  };
  TEST_CONTAINS(error_of([&] { repack_with_damage({}, in_the_middle); }),
                "/x: verification failed: the copy differs in its values");
  TEST_CONTAINS(error_of([&] { repack_with_damage(asking("-l CHUNK=1100x10"), in_the_middle); }),
                "differs in its values");
  TEST_CONTAINS(error_of([&] { repack_with_damage(asking("-f GZIP=1"), in_the_middle); }),
                "/x: cannot read its values");
  BOOST_TEST(listing() == "in.h5");

  repack(asking("-f SHUF"));  // Its stored bytes are then copied.
  fs::rename("out.h5", "in.h5");
  TEST_CONTAINS(error_of([&] { repack_with_damage({}, in_the_middle); }), "differs in its values");
}

BOOST_AUTO_TEST_CASE(in_place_replaces_the_input_and_keeps_its_permissions) {
  fs::copy_file("in.h5", "original.h5");
  fs::permissions("in.h5", fs::perms(0604));
  const auto report = repack(asking("-f GZIP=1", {.in_place = true}), {.ranks = 2, .out = "in.h5"});
  BOOST_TEST(report.seconds.verify > 0);
  BOOST_TEST(difference("original.h5", "in.h5") == "");
  BOOST_TEST(storage_of("x", "in.h5").filters == std::vector{H5Z_FILTER_DEFLATE});
  BOOST_TEST((fs::status("in.h5").permissions() == fs::perms(0604)));
  damage_chunk("in.h5", 3);
  TEST_CONTAINS(refusal({.in_place = true}, {.out = "in.h5"}), "/x: cannot read its values");
}

BOOST_AUTO_TEST_CASE(the_callers_libhdf5_is_left_as_it_was) {
  H5E_auto2_t printer = nullptr;
  void* printer_data = nullptr;
  ok(H5Eget_auto2(H5E_DEFAULT, &printer, &printer_data));
  int calls = 0;
  const H5E_auto2_t counter = [](hid_t, void* count) { return ++*static_cast<int*>(count); };
  ok(H5Eset_auto2(H5E_DEFAULT, counter, &calls));
  const handle mine = open_file("in.h5");
  repack(asking("-f ZSTD -f UD=307,0,1,1", {.verify = true}));
  refusal(asking("-f absent:SHUF"));
  BOOST_TEST(calls == 0);
  BOOST_TEST(H5Fget_obj_count(H5F_OBJ_ALL,
                              H5F_OBJ_FILE | H5F_OBJ_DATASET | H5F_OBJ_GROUP | H5F_OBJ_ATTR) == 1);
  H5Dopen2(mine, "absent", H5P_DEFAULT);
  BOOST_TEST(calls == 1);
  ok(H5Eset_auto2(H5E_DEFAULT, printer, printer_data));
}

BOOST_AUTO_TEST_SUITE_END()
