#pragma once

#include <concepts>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include <wharf/parcel/basic_port.hpp>
#include <wharf/parcel/endpoint.hpp>

namespace wharf {

/// Typed remote calls and collectives over `Endpoint`. The members are those of `basic_port`.
/// Destruction is local; pass a barrier first if parcels may still be on their way.
template <EndpointPolicy Endpoint>
class parcelport final : public basic_port {
 public:
  /// Constructs the endpoint from `args`.
  template <class... Args>
    requires std::constructible_from<Endpoint, Args...>
  explicit parcelport(Args&&... args) : endpoint_(std::forward<Args>(args)...) {
    doorbell* bell = nullptr;
    if constexpr (RingingEndpoint<Endpoint>) bell = &endpoint_.bell();
    open(endpoint_.rank(), endpoint_.size(), bell);
  }

 private:
  void send(rank_id target, std::vector<std::byte> data) override {
    endpoint_.send(target, std::move(data));
  }
  std::optional<message> receive() override { return endpoint_.poll(); }
  bool sending() override { return endpoint_.sending(); }

  Endpoint endpoint_;
};

}  // namespace wharf
