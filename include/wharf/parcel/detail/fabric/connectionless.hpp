#pragma once

#include <cstddef>
#include <vector>

#include <wharf/parcel/detail/fabric/transport.hpp>

namespace wharf::detail {

/// One libfabric endpoint, with all peers in an address vector.
template <fi_ep_type Type>
class connectionless : public fabric_transport {
 public:
  /// Collective.
  explicit connectionless(const rendezvous& job, const fabric_options& options = {})
      : fabric_transport(job, Type, options), regions_first_([this] { close_bound_regions(); }) {
    const auto names = job.share([&] {
      open();
      return name_of(endpoint_->fid);
    });
    job.together([&] {
      for (rank_id peer = 0; peer < size(); ++peer) {
        fi_addr_t address = FI_ADDR_UNSPEC;
        const std::byte* const name = names[static_cast<std::size_t>(peer)].data();
        const bool used = peer != rank() || (report().caps & FI_ATOMIC) != 0;
        if (used && fi_av_insert(addresses_.get(), name, 1, &address, 0, nullptr) != 1)
          fail("libfabric does not take the address of rank {}", peer);
        queues().set_route(peer, {endpoint_.get(), address});
      }
    });
  }

 protected:
  fid_ep* endpoint() const { return endpoint_.get(); }

 private:
  void open() {
    fi_av_attr attributes{};
    attributes.type = controller().info().domain_attr->av_type;
    attributes.count = static_cast<std::size_t>(size());
    addresses_ = open_fid<fid_av>("open an address vector", [&](fid_av** out) {
      return fi_av_open(controller().domain(), &attributes, out, nullptr);
    });
    const unique_info info = copy_of(&controller().info());
    info->ep_attr->rx_ctx_cnt = 1;  // There is no second endpoint to share a context with.
    endpoint_ = open_fid<fid_ep>("open an endpoint", [&](fid_ep** out) {
      return fi_endpoint(controller().domain(), info.get(), out, nullptr);
    });
    check_fi(fi_ep_bind(endpoint_.get(), &addresses_->fid, 0), "bind the address vector");
    queues().attach(endpoint_.get());
    check_fi(fi_enable(endpoint_.get()), "enable an endpoint");
    queues().receive_on(endpoint_.get(), Type == FI_EP_DGRAM ? 256 : 16);
  }

  void close_bound_regions() {
    if (controller().demands(FI_MR_ENDPOINT)) unregister();
  }

  unique_fid<fid_av> addresses_;
  unique_fid<fid_ep> endpoint_;
  on_exit<std::function<void()>> regions_first_;
};

}  // namespace wharf::detail
