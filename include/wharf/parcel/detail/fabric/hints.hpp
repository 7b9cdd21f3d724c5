#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <new>
#include <string>
#include <string_view>
#include <vector>

#include <wharf/parcel/detail/fabric/api.hpp>
#include <wharf/parcel/detail/socket.hpp>

// Finds a provider that can do what an endpoint needs, and as much more as it will grant.
namespace wharf::detail {

inline constexpr std::uint64_t rma_caps =
    FI_RMA | FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE;

struct wish {
  std::string_view name;
  void (*add)(fi_info& hints);
};

/// In the order of their worth.
inline constexpr std::array<wish, 10> wishes{{
    {"FI_RMA", [](fi_info& hints) { hints.caps |= rma_caps; }},
    {"FI_ORDER_SAS",
     [](fi_info& hints) { hints.tx_attr->msg_order = hints.rx_attr->msg_order = FI_ORDER_SAS; }},
    {"FI_RM_ENABLED", [](fi_info& hints) { hints.domain_attr->resource_mgmt = FI_RM_ENABLED; }},
    {"FI_SHARED_CONTEXT", [](fi_info& hints) { hints.ep_attr->rx_ctx_cnt = FI_SHARED_CONTEXT; }},
    {"FI_PROGRESS_MANUAL",
     [](fi_info& hints) {
       hints.domain_attr->control_progress = hints.domain_attr->data_progress = FI_PROGRESS_MANUAL;
     }},
    {"FI_THREAD_SAFE", [](fi_info& hints) { hints.domain_attr->threading = FI_THREAD_SAFE; }},
    {"FI_COMPLETION",
     [](fi_info& hints) { hints.tx_attr->op_flags = hints.rx_attr->op_flags = FI_COMPLETION; }},
    {"FI_ATOMIC", [](fi_info& hints) { hints.caps |= FI_ATOMIC | (rma_caps & ~FI_RMA); }},
    {"FI_SOURCE", [](fi_info& hints) { hints.caps |= FI_SOURCE; }},
    {"FI_RMA_EVENT", [](fi_info& hints) { hints.caps |= FI_RMA_EVENT; }},
}};

inline unique_info copy_of(const fi_info* info) {
  unique_info copy(fi_dupinfo(info));
  if (!copy) throw std::bad_alloc();
  return copy;
}

inline void set_name(char*& field, const std::string& name) {
  std::free(field);
  field = name.empty() ? nullptr : strdup(name.c_str());
}

class negotiation {
 public:
  /// The endpoint will listen at `node`, where the provider's addresses are those of IP.
  negotiation(fi_ep_type type, const fabric_options& options, std::string node, std::string service)
      : hints_(copy_of(nullptr)),
        node_(std::move(node)),
        service_(std::move(service)),
        domain_(options.domain) {
    hints_->ep_attr->type = type;
    hints_->caps = FI_MSG | FI_SEND | FI_RECV;
    // What this code can put up with. A region can be bound to only one endpoint.
    hints_->mode = FI_CONTEXT | FI_CONTEXT2 | FI_RX_CQ_DATA;
    hints_->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED |
                                   FI_MR_PROV_KEY | (type == FI_EP_MSG ? 0 : FI_MR_ENDPOINT);
    set_name(hints_->fabric_attr->prov_name, options.provider);
    set_name(hints_->domain_attr->name, options.domain);
    choose_provider(type, options);
    for (const wish& each : wishes) {
      unique_info more = copy_of(hints_.get());
      each.add(*more);
      if (unique_info offer = ask(*more)) {
        hints_ = std::move(more);
        granted = std::move(offer);
      } else {
        refused.emplace_back(each.name);
      }
    }
  }

  unique_info granted;
  std::vector<std::string> refused;

 private:
  static bool speaks_ip(const fi_info& info) {
    return info.addr_format == FI_SOCKADDR || info.addr_format == FI_SOCKADDR_IN ||
           info.addr_format == FI_SOCKADDR_IN6;
  }

  /// Fixes the provider first, or a wish could trade it for a slower one that grants more.
  void choose_provider(fi_ep_type type, const fabric_options& options) {
    if (!options.provider.empty() || !options.domain.empty()) {
      by_address_ = false;
      granted = ask(*hints_);
      by_address_ = granted && speaks_ip(*granted);
      if (by_address_ && !options.domain.empty() && options.interface.empty() && granted->src_addr)
        node_ = socket_address::from(granted->src_addr, granted->src_addrlen).host();
    }
    if (by_address_) granted = ask(*hints_);
    if (!granted)
      throw fabric_error(
          FI_ENODATA,
          fmt::format(
              "libfabric has no provider{}{} with {} endpoints{}; fi_info lists what it has",
              options.provider.empty() ? "" : " " + options.provider,
              options.domain.empty() ? "" : " in the domain " + options.domain,
              fi_tostr(&type, FI_TYPE_EP_TYPE), by_address_ ? " at " + node_ : ""));
    provider_ = granted->fabric_attr->prov_name;
    set_name(hints_->fabric_attr->prov_name, provider_);
  }

  unique_info ask(const fi_info& hints) const {
    fi_info* list = nullptr;
    const int result = fi_getinfo(FI_VERSION(1, 11), by_address_ ? node_.c_str() : nullptr,
                                  by_address_ ? service_.c_str() : nullptr,
                                  by_address_ ? FI_SOURCE : 0, &hints, &list);
    if (result != -FI_ENODATA) check_fi(result, "query libfabric");
    const unique_info owner(result == 0 ? list : nullptr);
    for (const fi_info* offer = owner.get(); offer; offer = offer->next)
      if ((provider_.empty() || provider_ == offer->fabric_attr->prov_name) &&
          (domain_.empty() || domain_ == offer->domain_attr->name) &&
          (!by_address_ || speaks_ip(*offer)))
        return copy_of(offer);
    return nullptr;
  }

  unique_info hints_;
  std::string node_;
  std::string service_;
  std::string domain_;  // Some providers ignore this hint.
  std::string provider_;
  bool by_address_ = true;
};

}  // namespace wharf::detail
