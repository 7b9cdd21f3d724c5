#pragma once

#include <concepts>
#include <memory>
#include <utility>

#include <wharf/parcel/basic_port.hpp>
#include <wharf/parcel/endpoint.hpp>

namespace wharf {

/// Typed remote calls and collectives over `Endpoint`. The members are those of `basic_port`.
/// Destruction is local. It runs no handlers, and goes on sending until peers have taken nothing
/// for 2 s, so call `quiesce` first if parcels may still be on their way.
template <EndpointPolicy Endpoint>
class parcelport final : public basic_port {
  using link = detail::endpoint_link<Endpoint>;

 public:
  /// Constructs the endpoint from `args`.
  template <class... Args>
    requires std::constructible_from<Endpoint, Args...>
  explicit parcelport(Args&&... args) : parcelport(port_options{}, std::forward<Args>(args)...) {}

  template <class... Args>
    requires std::constructible_from<Endpoint, Args...>
  explicit parcelport(const port_options& options, Args&&... args)
      : basic_port(std::make_unique<link>(std::in_place, std::forward<Args>(args)...), options) {}

  /// Returns `action(endpoint)`, run while the port leaves the endpoint alone. It must not use the
  /// port.
  template <class Action>
  auto with_endpoint(Action action) {
    return with_link([&](detail::link& any) { return action(static_cast<link&>(any).endpoint); });
  }
};

}  // namespace wharf
