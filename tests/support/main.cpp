#define BOOST_TEST_MODULE wharf
#include <boost/test/unit_test.hpp>
