#pragma once

#include <wharf/parcel/detail/fabric/connectionless.hpp>
#include <wharf/parcel/detail/fabric/window.hpp>

namespace wharf {

/// libfabric's reliable datagrams: one endpoint and an address vector, so the provider decides what
/// a peer costs. Constructed, collectively, from a bootstrap and `fabric_options`.
class fabric_rdm : public detail::connectionless<FI_EP_RDM> {
 public:
  using connectionless::connectionless;

  atomic_support atomics() { return detail::fabric_window::support(controller(), endpoint()); }
  std::unique_ptr<atomic_window> open_window(std::size_t size) {
    return std::make_unique<detail::fabric_window>(controller(), queues(), endpoint(), size);
  }
};

static_assert(ReadingEndpoint<fabric_rdm> && AtomicEndpoint<fabric_rdm>);

}  // namespace wharf
