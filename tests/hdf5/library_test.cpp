#include <boost/test/unit_test.hpp>

#include <wharf/hdf5/class_registry.hpp>

#include "support/folder.hpp"
#include "support/h5_build.hpp"

using namespace test;
namespace h5 = wharf::hdf5;

BOOST_FIXTURE_TEST_SUITE(library, in_folder)

BOOST_AUTO_TEST_CASE(no_error_stays_on_the_stack_after_the_outermost_lock) {
  {
    const h5::library_lock outer;
    {
      const h5::library_lock inner;
      BOOST_TEST(H5Fopen("absent.h5", H5F_ACC_RDONLY, H5P_DEFAULT) < 0);
    }
    TEST_CONTAINS(h5::last_error(), "absent.h5");
  }
  BOOST_TEST(H5Eget_num(H5E_DEFAULT) == 0);
}

BOOST_AUTO_TEST_CASE(a_stand_in_that_was_in_use_is_not_taken_for_the_filter_and_goes_later) {
  constexpr int id = 401;
  const h5::library_lock lock;
  const handle file = create_file();
  handle data;
  {
    h5::class_registry first;
    BOOST_TEST(!first.load(id));
    first.stand_in_for({.id = id, .name = "a name too long to be kept inside a string"});
    data = make_dataset(file, "x",
                        {.extent = {9}, .chunk = {3}, .tune = plugin(id), .written = false});
  }
  {
    h5::class_registry second;
    BOOST_TEST(!second.load(id));
    data.close("close it");
  }
  BOOST_TEST(H5Zfilter_avail(id) <= 0);
}

BOOST_AUTO_TEST_SUITE_END()
