// Every pair of an endpoint, a partitioner and a scheduler repacks one file. It runs under mpiexec.

#include <filesystem>
#include <optional>

#include <boost/test/data/test_case.hpp>

#include "repack/harness.hpp"
#include "repack/mixed_input.hpp"
#include "support/endpoints.hpp"
#include "support/expect.hpp"

using test::mpi_world;

BOOST_TEST_GLOBAL_FIXTURE(mpi_world);

BOOST_DATA_TEST_CASE(every_pair_of_policies_gives_the_same_content, test::endpoints(), endpoint) {
  const wharf::rendezvous world(wharf::mpi_bootstrap{});
  std::optional<test::in_folder> folder;
  const std::filesystem::path place = world.share([&] {
    if (world.rank() == 0) {
      folder.emplace();
      test::write_mixed_input();
    }
    return std::filesystem::current_path().string();
  })[0];

  static std::size_t turn = 0;  // Shifts the pairing from one endpoint to the next.
  ++turn;
  const auto output = [&](std::size_t number) { return place / std::to_string(number); };
  const auto body = [&](wharf::basic_port& port) {
    for (std::size_t number = 0; number < test::partitioners.size(); ++number) {
      const wharf::repack_options options{
          .filters = {wharf::shuffle{}, wharf::gzip{2}},
          .split_elements = 1000,
          .io = number % 2 == turn % 2 ? wharf::io_route::automatic : wharf::io_route::funnel_all};
      const wharf::repack_report report =
          test::repack_on(port, number, (number + turn) % test::schedulers.size(), place / "in.h5",
                          output(number), options);
      EXPECT(std::ssize(report.ranks) == port.size());
    }
  };
  BOOST_TEST(test::on_world(endpoint, body, {.progress_thread = turn % 4 == 0}) == "");
  for (std::size_t number = 0; folder && number < test::partitioners.size(); ++number)
    BOOST_CHECK_MESSAGE(test::difference("in.h5", output(number)) == "",
                        test::partitioners.at(number));
}
