#pragma once

#include <wharf/parcel/basic_port.hpp>

// What a port promises on every endpoint. Each is collective, and throws if a promise is broken.
namespace test {

/// Needs a port without a progress thread.
void check_manual_port(wharf::basic_port& port, bool reads);
void check_threaded_port(wharf::basic_port& port, bool reads);
/// Needs a port with `small_limits`.
void check_flow_control(wharf::basic_port& port);
void check_a_million_parcels(wharf::basic_port& port);

inline constexpr wharf::port_options small_limits{.send_limit = 256 * wharf::kib,
                                                  .parcel_limit = wharf::mib};

}  // namespace test
