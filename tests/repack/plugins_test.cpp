// Filters from outside libhdf5. These tests need the LZ4, LZF, bzip2, bitshuffle and ZFP plugins.

#include <array>
#include <cstring>

#include <zstd.h>

#include <wharf/hdf5/class_registry.hpp>
#include <wharf/hdf5/objects.hpp>

#include "repack/harness.hpp"

using namespace test;
namespace h5 = wharf::hdf5;

namespace {

constexpr int bzip2_id = 307;
constexpr int absent_id = 400;
constexpr int lzf_id = 32000;
constexpr int lz4_id = 32004;
constexpr int bitshuffle_id = 32008;
constexpr int zfp_id = 32013;
constexpr int zstd_id = 32015;

/// For a stack that has no package of the LZF plugin.
const bool has_lzf_plugin = std::getenv("WHARF_TEST_NO_LZF_PLUGIN") == nullptr;

/// Loads the installed plugins even where a broken one would end libhdf5's own search.
struct with_plugins : in_folder {
  with_plugins() {
    const h5::library_lock lock;
    for (const int id : {bzip2_id, lzf_id, lz4_id, bitshuffle_id, zfp_id})
      if (id != lzf_id || has_lzf_plugin)
        BOOST_REQUIRE_MESSAGE(classes.load(id), "filter " << id << " is not installed");
  }
  h5::class_registry classes;
};

/// Hides every plugin while it lives.
struct no_plugins {
  no_plugins() {
    const h5::library_lock lock;
    for (const int id : {bzip2_id, lzf_id, lz4_id, bitshuffle_id, zstd_id}) H5Zunregister(id);
    ok(H5PLset_loading_state(0));
  }
  ~no_plugins() { H5PLset_loading_state(H5PL_ALL_PLUGIN); }
};

/// Adds 1 to every byte.
std::size_t increment(unsigned flags, std::size_t, const unsigned*, std::size_t size, std::size_t*,
                      void** data) {
  for (char& byte : std::span(static_cast<char*>(*data), size))
    byte = static_cast<char>(byte + ((flags & H5Z_FLAG_REVERSE) != 0 ? -1 : 1));
  return size;
}
constexpr H5Z_class2_t private_filter{H5Z_CLASS_T_VERS, absent_id, 1,       1,
                                      "private",        nullptr,   nullptr, increment};

}  // namespace

BOOST_AUTO_TEST_SUITE(plugins)

BOOST_FIXTURE_TEST_CASE(plugins_work_in_and_out_and_keep_their_parameters, with_plugins) {
  for (const auto& [id, values, text] :
       std::vector<std::tuple<int, std::vector<unsigned>, std::string>>{
           {bzip2_id, {5}, "UD=307,0,1,5"},
           {bitshuffle_id, {0, 2}, "UD=32008,0,2,0,2"},
           {lz4_id, {0}, "LZ4"},
           {lz4_id, {1000}, "UD=32004,0,1,1000"},
           {lzf_id, {}, "UD=32000,1,0"}}) {
    if (id == lzf_id && !has_lzf_plugin) continue;
    BOOST_TEST_CONTEXT(text) {
      make_dataset(
          create_file(), "x",
          {.extent = {300, 70}, .chunk = {64, 32}, .tune = plugin(id, values, H5Z_FLAG_OPTIONAL)});
      const auto parameters = storage_of("x", "in.h5").parameters;
      for (const std::string& same : {std::string(), "-f " + text}) {
        BOOST_TEST((repack_same(asking(same)).datasets[0].route == wharf::route::stored_bytes));
        BOOST_TEST((storage_of("x").parameters == parameters));
      }
      repack_same(asking("-l CHUNK=50x50"), {.ranks = 2});
      BOOST_TEST(storage_of("x").filters == std::vector{id});
      BOOST_TEST(storage_of("x").parameters[0].size() == parameters[0].size());
      repack_same(asking("-f NONE"), {.ranks = 3, .out = "plain.h5"});
      repack_same(asking("-f " + text), {.in = "plain.h5"});
      BOOST_TEST((storage_of("x").parameters == parameters));
      BOOST_TEST(storage_of("x").bytes < storage_of("x", "plain.h5").bytes);
    }
  }
}

BOOST_FIXTURE_TEST_CASE(bitshuffle_on_every_thread_agrees_with_its_plugin, with_plugins) {
  const auto first_chunk = [](const char* name) {
    const handle data = own(H5Dopen2(open_file(name), "x", H5P_DEFAULT));
    const hsize_t origin = 0;
    hsize_t size = 0;
    ok(H5Dget_chunk_storage_size(data, &origin, &size));
    std::vector<std::byte> stored(size);
    h5::read_stored_chunk(data, &origin, stored);
    return stored;
  };
  // The last has as many values as the plugin stores of its own, which they must not be taken for.
  for (const std::vector<unsigned>& values :
       {std::vector<unsigned>{}, {64}, {0, 2}, {24, 2}, {0, 2, 1}}) {
    for (const hid_t type : {H5T_NATIVE_UCHAR, H5T_STD_I16BE, H5T_NATIVE_DOUBLE}) {
      make_dataset(create_file(), "x",
                   {{25'000}, {10'003}, type, {}, plugin(bitshuffle_id, values)});
      repack_same(asking("-f NONE"), {.out = "plain.h5"});
      repack_same({.filters = {wharf::plugin_filter{bitshuffle_id, values}}}, {.in = "plain.h5"});
      BOOST_TEST((storage_of("x").parameters == storage_of("x", "in.h5").parameters));
      if (values.size() < 2) BOOST_TEST((first_chunk("out.h5") == first_chunk("in.h5")));
    }
  }
  for (const char* text : {"-f UD=32008,0,0 -f GZIP=1", "-f UD=32008,0,2,0,2 -f UD=307,0,1,5",
                           "-f UD=307,0,1,5 -f UD=32008,1,2,0,2", "-f FLET -f UD=32008,1,0"}) {
    repack_same(asking(text), {.in = "plain.h5", .out = "in.h5"});
    repack_same(asking("-f NONE"));
  }
  TEST_CONTAINS(refusal(asking("-f FLET -f UD=32008,0,0"), {.in = "plain.h5"}), "elements of 8");
}

BOOST_FIXTURE_TEST_CASE(zfp_keeps_its_header_and_is_rechunked_only_if_reversible, with_plugins) {
  make_dataset(create_file("plain.h5"), "x",
               {.extent = {64, 48}, .chunk = {16, 16}, .type = H5T_NATIVE_INT});
  repack(asking("-f UD=32013,0,4,2,0,8,0"), {.in = "plain.h5", .out = "in.h5"});
  for (const char* text : {"", "-f GZIP=1 -l CHUNK=9x9"}) repack_same(asking(text));
  TEST_CONTAINS(refusal(asking("-l CHUNK=32x32")), "would change values");

  repack_same(asking("-f UD=32013,0,4,5,0,0,0"), {.in = "plain.h5", .out = "in.h5"});
  repack_same();
  BOOST_TEST((storage_of("x").parameters == storage_of("x", "in.h5").parameters));
  for (const char* text : {"-l CHUNK=32x32", "-l CHUNK=4x5"}) repack_same(asking(text));
  TEST_CONTAINS(refusal(asking("-f FLET -f UD=32013,0,4,5,0,0,0")), "would change values");
}

BOOST_FIXTURE_TEST_CASE(lz4_lzf_and_zstd_need_no_plugin_even_for_strings, in_folder) {
  {
    const handle file = create_file();
    make_dataset(file, "numbers", {.extent = {9000}, .chunk = {2000}, .type = H5T_STD_I64LE});
    make_dataset(file, "strings", {.extent = {9000}, .chunk = {2000}, .type = string_type()});
  }
  for (const char* text : {"-f LZ4", "-f UD=32000,1,0", "-f SHUF -f ZSTD=5"}) {
    {
      const no_plugins hidden;
      BOOST_TEST(
          (repack(asking(text, {.verify = true})).datasets[0].route == wharf::route::codecs));
      BOOST_TEST(storage_of("strings").bytes < storage_of("strings", "in.h5").bytes);
      repack(asking("-f NONE"), {.in = "out.h5", .out = "back.h5"});
      BOOST_TEST(difference("in.h5", "back.h5") == "");
    }
    if (std::string_view(text).ends_with("ZSTD=5") || !has_lzf_plugin) continue;
    h5::class_registry classes;
    const h5::library_lock lock;
    BOOST_TEST_REQUIRE((classes.load(lz4_id) && classes.load(lzf_id)));
    BOOST_TEST(difference() == "");
  }
}

BOOST_FIXTURE_TEST_CASE(a_zstd_chunk_is_one_frame_with_its_size, in_folder) {
  make_dataset(create_file(), "x", {.extent = {9000}, .type = H5T_NATIVE_DOUBLE});
  repack({.filters = {wharf::zstd{7}}});
  const stored_as stored = storage_of("x");
  BOOST_TEST(stored.filters == std::vector{zstd_id});
  BOOST_TEST(stored.parameters[0] == std::vector{7U});
  std::vector<std::byte> frame(stored.bytes);
  const hsize_t origin = 0;
  h5::read_stored_chunk(own(H5Dopen2(open_file("out.h5"), "x", H5P_DEFAULT)), &origin, frame);
  BOOST_TEST(ZSTD_getFrameContentSize(frame.data(), frame.size()) == 72000U);
  std::vector<double> numbers(9000);
  ZSTD_decompress(numbers.data(), 72000, frame.data(), frame.size());
  BOOST_TEST(numbers == numbers_of("x", "in.h5"));
}

BOOST_FIXTURE_TEST_CASE(chunks_of_a_missing_filter_are_copied_untouched, in_folder) {
  ok(H5Zregister(&private_filter));
  {
    const handle file = create_file();
    make_dataset(file, "ok", {.extent = {100}});
    make_dataset(file, "x", {.extent = {100}, .chunk = {30}, .tune = [](hid_t list) {
                               plugin(absent_id, {1, 2, 3})(list);
                               ok(H5Pset_alloc_time(list, H5D_ALLOC_TIME_EARLY));
                             }});
    make_dataset(create_file("strings.h5"), "s",
                 {{100}, {30}, string_type(), {}, plugin(absent_id, {}, H5Z_FLAG_OPTIONAL)});
  }
  repack_same(asking("-l CHUNK=7"));  // The program's own filter is used, and left registered.
  BOOST_TEST(storage_of("x").chunk == coords{7});
  ok(H5Zunregister(absent_id));

  TEST_CONTAINS(refusal(asking("-f x:GZIP=1")), "/x: filter 400 (private) is not installed");
  TEST_CONTAINS(refusal(asking("-f ok:UD=400,1,0")), "filter 400 is not installed");
  TEST_CONTAINS(refusal({}, {.in = "strings.h5"}), "/s: filter 400");
  TEST_CONTAINS(warnings_of(repack(asking("-f GZIP=1", {.verify = true}), {.ranks = 2})),
                "/x: filter 400 (private) is not installed");
  BOOST_TEST(storage_of("ok").filters == std::vector{H5Z_FILTER_DEFLATE});
  BOOST_TEST(storage_of("x").parameters[0] == (std::vector{1U, 2U, 3U}));
  {
    const h5::library_lock quiet;
    BOOST_TEST(H5Zfilter_avail(absent_id) <= 0);
  }
  ok(H5Zregister(&private_filter));
  BOOST_TEST(difference() == "");
  ok(H5Zunregister(absent_id));
}

BOOST_AUTO_TEST_SUITE_END()
