#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include <boost/test/tree/test_unit.hpp>

#include <wharf/parcel/tcp_bootstrap.hpp>

namespace test {

using rank_body = std::function<void(const wharf::tcp_bootstrap&)>;

/// The first of `count` loopback ports that are free.
std::uint16_t free_ports(int count = 1);

/// Forks `size` ranks that meet on loopback. Returns each one's `error_of`, or "signal N".
std::vector<std::string> on_processes(int size, const rank_body& body);

/// Whether this process may make the namespaces that `on_hosts` needs. It suits `precondition`.
bool can_make_hosts(boost::unit_test::test_unit_id = 0);

/// Like `on_processes`, but rank r has network and mount namespaces of its own, as root, with the
/// address 10.79.10.(r + 1) on an interface eth0 that is bridged to the others' and to nothing
/// else.
std::vector<std::string> on_hosts(int size, const rank_body& body);

/// Throws unless the shell command succeeds.
void shell(const std::string& command);

}  // namespace test
