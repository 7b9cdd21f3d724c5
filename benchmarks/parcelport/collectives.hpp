#pragma once

#include <cstddef>

#include <wharf/parcel/basic_port.hpp>

#include "support/pair.hpp"

// Each times a collective of `port` beside MPI's, on `size` bytes a rank. The ranks take turns as
// the root of a broadcast, so that neither runs ahead.
namespace bench {

using collective_race = rates(wharf::basic_port& port, std::size_t size, double seconds);

collective_race race_barrier, race_broadcast, race_all_reduce, race_all_gather;

}  // namespace bench
