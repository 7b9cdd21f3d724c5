#include <numeric>

#include <boost/test/unit_test.hpp>

#include <wharf/hdf5/address_driver.hpp>
#include <wharf/hdf5/read_only_driver.hpp>

#include "support/folder.hpp"
#include "support/h5_facts.hpp"

using namespace test;
namespace h5 = wharf::hdf5;

namespace {

handle create_through(h5::address_driver& driver) {
  const handle access = h5::new_list(H5P_FILE_ACCESS);
  driver.install(access);
  return own(H5Fcreate("out.h5", H5F_ACC_TRUNC, H5P_DEFAULT, access));
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(address_driver, in_folder)

BOOST_AUTO_TEST_CASE(bytes_written_at_reserved_offsets_are_the_datasets) {
  std::vector<double> numbers(200);
  std::ranges::iota(numbers, 1);
  const auto all = std::as_bytes(std::span(numbers));
  write_file("out.h5", "");
  {
    const wharf::file target("out.h5", O_RDWR);
    h5::address_driver driver(target);
    const handle file = create_through(driver);
    const handle chunked = make_dataset(
        file, "chunked",
        {.extent = {200}, .chunk = {100}, .type = H5T_NATIVE_DOUBLE, .written = false});
    const handle plain =
        make_dataset(file, "plain", {.extent = {200}, .type = H5T_NATIVE_DOUBLE, .written = false});
    for (const hsize_t origin : {100U, 0U})
      target.write(driver.reserve_chunk(chunked, &origin, 0, 800), all.subspan(8 * origin, 800));
    target.write(driver.reserve_contiguous(plain, H5T_NATIVE_DOUBLE, 1600), all);
  }
  BOOST_TEST(numbers_of("chunked") == numbers);
  BOOST_TEST(numbers_of("plain") == numbers);
}

BOOST_AUTO_TEST_CASE(a_failed_write_is_reported_and_libhdf5_can_still_close) {
  write_file("out.h5", "");
  const wharf::file unwritable("out.h5", O_RDONLY);
  h5::address_driver driver(unwritable);
  handle file = create_through(driver);
  for (int i = 0; i < 20000; ++i)
    make_group(file, std::to_string(i));  // More than its cache holds.
  BOOST_TEST(h5::handle(H5Gopen2(file, "0", H5P_DEFAULT), "open it").valid());
  file.close("close it");
  TEST_CONTAINS(error_of([&] { driver.throw_if_failed(); }), "cannot write out.h5");
}

BOOST_AUTO_TEST_CASE(an_external_link_does_not_lead_back_into_the_file) {
  write_file("out.h5", "");
  {
    const wharf::file target("out.h5", O_RDWR);
    h5::address_driver driver(target);
    const handle file = create_through(driver);
    external_link(file, "away", "other.h5", "/");
    ok(H5Fflush(file, H5F_SCOPE_LOCAL));
    make_dataset(file, "x", {.extent = {5000}});
    const h5::library_lock quiet;
    BOOST_TEST(!handle::adopt(H5Oopen(file, "away", H5P_DEFAULT)).valid());
  }
  BOOST_TEST(numbers_of("x").size() == 5000U);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_CASE(the_read_only_driver_reads_and_changes_nothing, in_folder) {
  make_group(create_file(), "old");
  const std::string before = read_file("in.h5");
  {
    const handle opened =
        own(H5Fopen("in.h5", H5F_ACC_RDWR, h5::read_only_driver::new_access_list()));
    BOOST_TEST(H5Lexists(opened, "old", H5P_DEFAULT) > 0);
    make_group(opened, "new");
  }
  BOOST_TEST((read_file("in.h5") == before));
}
