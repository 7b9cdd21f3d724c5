#pragma once

#include <wharf/parcel/fabric/connectionless.hpp>

namespace wharf {

/// libfabric's reliable datagrams: one endpoint and an address vector, so the provider decides what
/// a peer costs. Constructed, collectively, from a bootstrap and `fabric_options`.
class fabric_rdm : public detail::connectionless<FI_EP_RDM> {
 public:
  using connectionless::connectionless;
};

static_assert(ReadingEndpoint<fabric_rdm>);

}  // namespace wharf
