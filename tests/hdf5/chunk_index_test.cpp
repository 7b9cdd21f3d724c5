#include <random>
#include <set>

#include <boost/test/unit_test.hpp>

#include <wharf/hdf5/chunk_index.hpp>
#include <wharf/hdf5/chunk_probe.hpp>

#include "support/folder.hpp"
#include "support/h5_build.hpp"

using namespace test;
namespace h5 = wharf::hdf5;

namespace {

struct index_case {
  H5D_chunk_index_t kind;
  coords extent;
  coords limit;
  std::size_t chunks;  ///< To write, at random places.
};

constexpr hsize_t far = 3'000'000;
const std::vector<index_case> cases{
    {H5D_CHUNK_IDX_BTREE, {200, 300}, {}, 5000},
    {H5D_CHUNK_IDX_BTREE, {far, far}, {}, 300},
    {H5D_CHUNK_IDX_SINGLE, {2, 3}, {}, 1},
    {H5D_CHUNK_IDX_NONE, {9, 10}, {15, 20}, 20},
    {H5D_CHUNK_IDX_FARRAY, {21, 20}, {30, 50}, 40},
    {H5D_CHUNK_IDX_FARRAY, {600, 900}, {}, 30},
    {H5D_CHUNK_IDX_EARRAY, {400, 30}, {unlimited, 40}, 1500},
    {H5D_CHUNK_IDX_EARRAY, {11, far}, {11, unlimited}, 200},
    {H5D_CHUNK_IDX_BT2, {far, far}, {unlimited, unlimited}, 9000},
    {H5D_CHUNK_IDX_BT2, {9, 9}, {unlimited, unlimited}, 3},
};
const coords chunk{2, 3};

/// Returns the numbers of the chunks written.
std::set<hsize_t> write_case(const index_case& each, bool filtered, hsize_t user_block) {
  const handle file = create_file(
      "in.h5", each.kind == H5D_CHUNK_IDX_BTREE ? H5F_LIBVER_EARLIEST : H5F_LIBVER_LATEST,
      [&](hid_t list) { ok(H5Pset_userblock(list, user_block)); });
  const auto tune = [&](hid_t list) {
    if (each.kind == H5D_CHUNK_IDX_NONE) ok(H5Pset_alloc_time(list, H5D_ALLOC_TIME_EARLY));
    if (filtered && each.kind != H5D_CHUNK_IDX_NONE) ok(H5Pset_fletcher32(list));
  };
  const handle data =
      make_dataset(file, "x", {each.extent, chunk, H5T_STD_I32LE, each.limit, tune, false});
  for (int i = 0; i < 12; ++i)
    make_attribute(data, std::to_string(i), H5T_STD_I32LE, {30});  // Continuations.
  BOOST_TEST_REQUIRE(h5::index_kind_of(data) == each.kind);
  const coords counts = h5::tile_counts(each.extent, chunk);
  std::set<hsize_t> written;
  coords origin;
  for (std::mt19937_64 random(each.chunks); written.size() < each.chunks;) {
    h5::tile_origin(*written.insert(random() % h5::volume(counts)).first, counts, chunk, origin);
    write_part(data, origin, {1, 1});
  }
  return written;
}

struct opened_input {
  handle file = open_file("in.h5");
  handle data = own(H5Dopen2(file, "x", H5P_DEFAULT));
  h5::shape space = h5::shape_of(own(H5Dget_space(data)));
  haddr_t header = h5::key_of(data).address;
  h5::format::image image = *h5::image_of(file);

  std::vector<h5::stored_chunk> list() const {
    return *h5::read_chunk_index(image, header, {space, chunk, 24});
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(chunk_index, in_folder)

BOOST_AUTO_TEST_CASE(every_kind_of_index_lists_the_bytes_that_libhdf5_reads) {
  for (const index_case& each : cases) {
    for (const bool filtered : {false, true}) {
      BOOST_TEST_CONTEXT("index " << each.kind << " of " << each.chunks << " chunks, filtered "
                                  << filtered) {
        const std::set<hsize_t> written = write_case(each, filtered, filtered ? 512 : 0);
        const opened_input input;
        std::set<hsize_t> listed;
        coords origin;
        for (const h5::stored_chunk& found : input.list()) {
          h5::tile_origin(found.number, h5::tile_counts(each.extent, chunk), chunk, origin);
          std::vector<std::byte> direct(found.size);
          std::vector<std::byte> expected(filtered && each.kind != H5D_CHUNK_IDX_NONE ? 28 : 24);
          input.image.source.read(found.offset, direct);
          BOOST_TEST_REQUIRE(h5::read_stored_chunk(input.data, origin.data(), expected) ==
                             found.skipped);
          BOOST_TEST_REQUIRE((direct == expected));
          listed.insert(found.number);
        }
        BOOST_TEST((listed == written));
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(probing_finds_the_same_chunks) {
  const std::set<hsize_t> written = write_case(cases[4], true, 0);
  const opened_input input;
  const wharf::hdf5::library_lock quiet;
  std::set<hsize_t> probed;
  for (const h5::stored_chunk& found : h5::probe_chunks(input.data, {input.space, chunk, 24}))
    probed.insert(found.number);
  BOOST_TEST((probed == written));
}

BOOST_AUTO_TEST_CASE(probing_refuses_a_chunk_beyond_the_extent) {
  write_case(cases[1], false, 0);
  opened_input input;
  input.space.extent[1] = far / 2;
  TEST_CONTAINS(error_of([&] { h5::probe_chunks(input.data, {input.space, chunk, 24}); }),
                "beyond the extent");
}

BOOST_AUTO_TEST_CASE(damage_is_refused_or_stays_inside_the_file) {
  std::mt19937_64 random(1);
  for (index_case each : cases) {
    if (each.kind == H5D_CHUNK_IDX_SINGLE || each.kind == H5D_CHUNK_IDX_NONE) continue;
    each.chunks = std::min<std::size_t>(each.chunks, 100);
    write_case(each, true, 0);
    const opened_input input;
    const wharf::file writable("in.h5", O_RDWR);
    const std::string content = read_file("in.h5");
    std::vector<std::size_t> blocks;
    for (const char* signature :
         {"TREE\1", "FAHD", "FADB", "EAHD", "EAIB", "EASB", "EADB", "BTHD", "BTIN", "BTLF"})
      if (const std::size_t at = content.rfind(signature); at != std::string::npos)
        blocks.push_back(at);
    int refused = 0;
    for (int trial = 0; trial < 300; ++trial) {
      const std::size_t at =
          std::min(blocks[random() % blocks.size()] + random() % 80, content.size() - 1);
      const std::array flipped{static_cast<std::byte>(content[at] ^ (1 << random() % 8))};
      writable.write(at, flipped);
      try {
        for (const h5::stored_chunk& found : input.list())
          BOOST_TEST_REQUIRE(found.offset + found.size <= content.size());
      } catch (const wharf::error&) {
        ++refused;
      }
      writable.write(at, std::as_bytes(std::span(content).subspan(at, 1)));
    }
    BOOST_TEST(refused > 30);
  }
}

BOOST_AUTO_TEST_CASE(an_extent_beyond_its_maximum_has_no_slots) {
  for (const index_case& each : {cases[3], cases[4], cases[6]}) {
    write_case(each, false, 0);
    opened_input input;
    for (const hsize_t limit : {0U, 3U}) {
      input.space.limit[1] = limit;
      TEST_CONTAINS(error_of([&] { input.list(); }), "larger than its maximum");
    }
  }
}

BOOST_AUTO_TEST_CASE(a_large_file_allows_no_block_over_256_mib_and_no_chunk_of_4_gib) {
  h5::format::image image{wharf::file("sparse", O_RDWR | O_CREAT), 8192 * wharf::mib};
  image.source.resize(image.size);
  TEST_CONTAINS(error_of([&] { h5::format::block_reader(image).read(0, 256 * wharf::mib + 1); }),
                "limit of 256 MiB");
  const h5::shape space{H5S_SIMPLE, chunk, chunk};
  const h5::chunk_grid grid{space, chunk, 24};
  h5::format::chunk_list list(image, grid);
  TEST_CONTAINS(error_of([&] { list.add({0, 4096 * wharf::mib}); }), "limit of 4 GiB");
  list.add({4096 * wharf::mib, UINT32_MAX});
  const h5::stored_chunk largest = std::move(list).sorted().at(0);
  BOOST_TEST((largest.offset == 4096 * wharf::mib && largest.size == UINT32_MAX));
}

BOOST_AUTO_TEST_SUITE_END()
