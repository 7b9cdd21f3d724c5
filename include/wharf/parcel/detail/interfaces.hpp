#pragma once

#include <memory>
#include <string>

#include <ifaddrs.h>
#include <net/if.h>

#include <wharf/parcel/detail/socket.hpp>
#include <wharf/parcel/rendezvous.hpp>

namespace wharf::detail {

/// The numeric address at which this rank should listen. `interface` is the user's choice, if any.
inline std::string listening_address(const rendezvous& job, const std::string& interface) {
  if (interface.empty() && !job.spans_hosts()) return "127.0.0.1";
  if (interface.empty() && !job.address().empty()) return job.address();
  unique_handle<ifaddrs, freeifaddrs> list;
  if (getifaddrs(std::out_ptr(list)) != 0) fail_errno("cannot list the network interfaces");
  for (const int family : {AF_INET, AF_INET6}) {
    for (const ifaddrs* each = list.get(); each; each = each->ifa_next) {
      if (!each->ifa_addr || each->ifa_addr->sa_family != family) continue;
      const auto address = socket_address::from(
          each->ifa_addr, family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6));
      const bool leads_out = (each->ifa_flags & (IFF_RUNNING | IFF_LOOPBACK)) == IFF_RUNNING;
      if (interface.empty() ? leads_out
                            : interface == each->ifa_name || interface == address.host())
        return address.host();
    }
  }
  if (interface.empty()) fail("the job spans hosts, but this one has only a loopback interface");
  fail("this host has no interface or address \"{}\"", interface);
}

}  // namespace wharf::detail
