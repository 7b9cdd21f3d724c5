#pragma once

#include <wharf/parcel/detail/fabric/connectionless.hpp>
#include <wharf/parcel/endpoints/reliable.hpp>

namespace wharf {

/// libfabric's bare datagrams, which may be lost, repeated or reordered.
using fabric_datagrams = detail::connectionless<FI_EP_DGRAM>;

/// Those made reliable. Constructed, collectively, from a bootstrap and `fabric_options`.
using fabric_dgram = reliable<fabric_datagrams>;

static_assert(EndpointPolicy<fabric_dgram>);

}  // namespace wharf
