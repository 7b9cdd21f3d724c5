#pragma once

#include <array>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <boost/test/unit_test.hpp>

#include <wharf/repack/options.hpp>
#include <wharf/repack/report.hpp>

#include "support/folder.hpp"
#include "support/h5_facts.hpp"

namespace wharf {
class basic_pool;
class basic_port;
}  // namespace wharf

namespace test {

/// A new model of ObjectPartitioner or Scheduler adds a name here, and a line to `repack_on`.
inline constexpr std::array partitioners{
    "size_balanced", "round_robin", "work_stealing<compressed_pointer>",
    "work_stealing<descriptor_table>", "work_stealing<remote_execution>"};
inline constexpr std::array schedulers{"greedy", "largest_first", "earliest_finish"};

/// Collective. The numbers are places in those lists.
wharf::repack_report repack_on(wharf::basic_port& port, std::size_t partitioner,
                               std::size_t scheduler, const std::string& in, const std::string& out,
                               const wharf::repack_options& options);

struct job {
  int ranks = 1;
  bool round_robin = false;
  std::string in = "in.h5";
  std::string out = "out.h5";
  /// Changes one rank's view before it runs.
  std::function<void(int rank, std::string& in, wharf::repack_options&)> tamper{};
  /// Makes a rank's pool, in place of one of host threads.
  std::function<std::shared_ptr<wharf::basic_pool>(wharf::repack_options&)> make_pool{};
};

/// Options from the text of an `-e` file, on top of `base`.
wharf::repack_options asking(std::string_view requests, wharf::repack_options base = {});

/// Repacks on in-process ranks, with the datasets listed. Throws unless every rank succeeds, or
/// every rank fails with the same message.
wharf::repack_report repack(wharf::repack_options options = {}, const job& how = {});

/// The same with `verify` on, followed by a check that the output means what the input does.
wharf::repack_report repack_same(wharf::repack_options options = {}, const job& how = {});

/// Returns the message of a repack that must fail, and checks that it changed no file.
std::string refusal(const wharf::repack_options& options = {}, const job& how = {});

/// The warnings, one to a line.
std::string warnings_of(const wharf::repack_report& report);

/// Repacks with a partitioner that leaves a unit out.
void repack_carelessly();

/// Repacks with `verify`, calling `damage` with the temporary file's name once it is complete.
void repack_with_damage(wharf::repack_options options,
                        const std::function<void(const std::string&)>& damage);

/// What gethostname() gives on this thread, if not empty.
extern thread_local std::string pretended_host;

}  // namespace test
