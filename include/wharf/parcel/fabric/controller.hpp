#pragma once

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>
#include <utility>

#include <fmt/ranges.h>

#include <wharf/core/bytes.hpp>
#include <wharf/parcel/detail/fabric/hints.hpp>
#include <wharf/parcel/rendezvous.hpp>

namespace wharf {

/// Memory that a provider has been told of. An empty one stands where it need not be.
class registered_memory {
 public:
  registered_memory() = default;
  registered_memory(detail::unique_fid<fid_mr> region, std::uint64_t address)
      : region_(std::move(region)), address_(address) {}

  /// For local operations on it.
  void* descriptor() const { return region_ ? fi_mr_desc(region_.get()) : nullptr; }
  /// For peers' operations on its first byte.
  std::uint64_t key() const { return fi_mr_key(region_.get()); }
  std::uint64_t address() const { return address_; }

 private:
  detail::unique_fid<fid_mr> region_;
  std::uint64_t address_ = 0;
};

/// Opens a provider's fabric and domain, and registers memory as that provider demands.
class fabric_controller {
 public:
  /// `node` is the numeric address to listen at, for providers that have such.
  fabric_controller(fi_ep_type type, const fabric_options& options,
                    const std::string& node = "127.0.0.1") {
    set_registration_cache(options.registration_cache);
    detail::negotiation deal(type, options, node, std::to_string(options.port));
    info_ = std::move(deal.granted);
    describe(std::move(deal.refused));
    fabric_ = detail::open_fid<fid_fabric>("open the fabric", [&](fid_fabric** out) {
      return fi_fabric(info_->fabric_attr, out, nullptr);
    });
    domain_ = detail::open_fid<fid_domain>("open the domain", [&](fid_domain** out) {
      return fi_domain(fabric_.get(), info_.get(), out, nullptr);
    });
  }

  const fabric_report& report() const { return report_; }
  fi_info& info() const { return *info_; }
  fid_fabric* fabric() const { return fabric_.get(); }
  fid_domain* domain() const { return domain_.get(); }
  bool demands(int mr_mode) const { return (report_.mr_mode & mr_mode) != 0; }

  /// Registers `data` for `access`, through `endpoint` if the provider ties regions to one.
  registered_memory enrol(const_bytes data, std::uint64_t access, fid_ep* endpoint) const {
    const bool remote = (access & (FI_REMOTE_READ | FI_REMOTE_WRITE)) != 0;
    if (!remote && !demands(FI_MR_LOCAL)) return {};
    auto region = detail::open_fid<fid_mr>("register memory", [&](fid_mr** out) {
      int result = -FI_ENOKEY;
      for (int tries = 0; result == -FI_ENOKEY && tries < 100; ++tries)  // The key was taken.
        result = fi_mr_reg(domain_.get(), data.data(), data.size(), access, 0, new_key(), 0, out,
                           nullptr);
      return result;
    });
    if (demands(FI_MR_ENDPOINT)) {
      detail::check_fi(fi_mr_bind(region.get(), &endpoint->fid, 0), "bind memory to its endpoint");
      detail::check_fi(fi_mr_enable(region.get()), "enable memory");
    }
    return {std::move(region),
            demands(FI_MR_VIRT_ADDR) ? reinterpret_cast<std::uintptr_t>(data.data()) : 0};
  }

 private:
  /// Random, since a provider lets anyone who has the key read the region.
  std::uint64_t new_key() const {
    const std::size_t size = info_->domain_attr->mr_key_size;
    if (demands(FI_MR_PROV_KEY) || size == 0) return 0;
    return detail::random_token() >> (size >= 8 ? 1 : 64 - 8 * size);
  }

  static void set_registration_cache(bool wanted) {
    static std::atomic<bool> started = false;
    constexpr const char* setting = "FI_MR_CACHE_MAX_COUNT";
    const char* const now = std::getenv(setting);
    const bool too_late = started.exchange(true);
    if (wanted || (now && std::string_view(now) == "0")) return;
    if (too_late)
      fail("only a process's first fabric controller can turn the registration cache off");
    setenv(setting, "0", 1);
  }

  void describe(std::vector<std::string> refused) {
    const auto words = [](const auto& flags, fi_type type) {
      std::array<char, 1024> text{};
      fi_tostr_r(text.data(), text.size(), &flags, type);
      return std::string(text[0] == 0 ? "none" : text.data());
    };
    report_ = {info_->fabric_attr->prov_name,
               info_->domain_attr->name,
               std::move(refused),
               info_->caps,
               info_->mode,
               info_->domain_attr->mr_mode,
               {}};
    report_.text = fmt::format(
        "provider: {}\ndomain: {}\nendpoint: {}\ncaps: {}\nmode: {}\nmr_mode: {}\nrefused: {}\n",
        report_.provider, report_.domain, words(info_->ep_attr->type, FI_TYPE_EP_TYPE),
        words(report_.caps, FI_TYPE_CAPS), words(report_.mode, FI_TYPE_MODE),
        words(report_.mr_mode, FI_TYPE_MR_MODE), fmt::join(report_.refused, ", "));
  }

  detail::unique_info info_;
  fabric_report report_;
  detail::unique_fid<fid_fabric> fabric_;
  detail::unique_fid<fid_domain> domain_;
};

}  // namespace wharf
