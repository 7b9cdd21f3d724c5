#include "support/strict_fabric.hpp"

#include <algorithm>
#include <cstring>
#include <list>
#include <map>
#include <set>
#include <span>

#include <rdma/fi_atomic.h>

#include <wharf/parcel/detail/fabric/api.hpp>

// NOLINTBEGIN(*-reserved-identifier, readability-identifier-naming): the linker fixes the names.
extern "C" {
decltype(fi_getinfo) __real_fi_getinfo, __wrap_fi_getinfo;
decltype(fi_fabric) __real_fi_fabric, __wrap_fi_fabric;
}
// NOLINTEND(*-reserved-identifier, readability-identifier-naming)

namespace test::strict_fabric {

namespace {

constexpr std::uint64_t key_mask = 0x5a5a'1234'5678'9abc;
constexpr unsigned serial_bits = 16;  // A real key is the region's address and a serial number.
constexpr unsigned char scribble = 0xc7;

struct region {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;
  std::uint64_t access = 0;
  std::uint64_t key = 0;
  const fid* endpoint = nullptr;
  bool enabled = false;
};

bool enabled = false;
findings found;
int demanded = 0;
int real_mr_mode = 0;
std::uint64_t real_mode = 0;
std::map<const void*, region> regions;  // By their fid, which is also their descriptor.
std::set<const void*> contexts;
std::uint64_t serial = 0;

int violation(const std::string& text) {
  found.violations += text + "\n";
  return -FI_EINVAL;
}

bool interrupted() {
  static unsigned calls = 0;
  return ++calls % 97 == 0;
}

/// The provider's own table for each object whose table has been replaced.
template <class Table>
std::map<const void*, const Table*> originals;

template <class Table>
const Table& real(const void* object) {
  return *originals<Table>.at(object);
}

template <class Table>
Table& patch(const void* object, Table*& table) {
  static std::list<Table> copies;
  originals<Table>[object] = table;
  return *(table = &copies.emplace_back(*table));
}

/// What the provider granted, without the demands of this layer.
wharf::detail::unique_info relaxed(const fi_info* info) {
  wharf::detail::unique_info copy(fi_dupinfo(info));
  copy->mode = real_mode;
  copy->domain_attr->mr_mode = real_mr_mode;
  return copy;
}

int check_buffer(const void* data, std::size_t size, const void* descriptor, std::uint64_t access) {
  const auto known = regions.find(descriptor);
  const auto begin = reinterpret_cast<std::uintptr_t>(data);
  if (known == regions.end()) return violation("a buffer is not registered");
  if (!known->second.enabled) return violation("a region is not enabled");
  if (begin < known->second.begin || begin + size > known->second.end)
    return violation("a buffer lies outside its region");
  if ((known->second.access & access) == 0) return violation("a region lacks the access");
  return 0;
}

/// Checks an operation, and overwrites its context as a provider may.
template <class Start>
ssize_t operate(const void* data, std::size_t size, const void* descriptor, std::uint64_t access,
                void* context, Start start) {
  if (check_buffer(data, size, descriptor, access) != 0) return -FI_EINVAL;
  if (!context) return violation("an operation has no context");
  if (contexts.contains(context)) return violation("a context is used twice at once");
  if (interrupted()) return -FI_EINTR;
  const ssize_t result = start();
  if (result != 0) return result;
  contexts.insert(context);
  std::memset(context, scribble, sizeof(fi_context2));
  if (access == FI_WRITE)
    ++found.atomics;
  else
    ++(access == FI_READ ? found.reads : found.transfers);
  return 0;
}

void complete(const void* context) {
  const std::span held(static_cast<const unsigned char*>(context), sizeof(fi_context2));
  if (contexts.erase(context) == 1 && std::ranges::count(held, scribble) != std::ssize(held))
    violation("a context was touched while it was the provider's");
}

void guard_messages(fid_ep* endpoint) {
  fi_ops_msg& messages = patch(endpoint, endpoint->msg);
  messages = {};  // Whatever is not checked here must not be used.
  messages.recv = [](fid_ep* self, void* data, std::size_t size, void* descriptor, fi_addr_t from,
                     void* context) {
    return operate(data, size, descriptor, FI_RECV, context, [&] {
      return real<fi_ops_msg>(self).recv(self, data, size, nullptr, from, context);
    });
  };
  messages.send = [](fid_ep* self, const void* data, std::size_t size, void* descriptor,
                     fi_addr_t to, void* context) {
    return operate(data, size, descriptor, FI_SEND, context, [&] {
      return real<fi_ops_msg>(self).send(self, data, size, nullptr, to, context);
    });
  };
}

/// Turns a virtual address and provider key into what the real provider takes.
bool translate(std::uint64_t& address, std::uint64_t& key) {
  key ^= key_mask;
  const std::uint64_t base = key >> serial_bits;
  if (address < base || address - base > std::uint64_t{1} << 40)
    return violation("a remote address or key is not the provider's") == 0;
  if ((real_mr_mode & FI_MR_VIRT_ADDR) == 0) address -= base;
  return true;
}

void guard_atomics(fid_ep* endpoint) {
  fi_ops_atomic& atomics = patch(endpoint, endpoint->atomic);
  atomics.readwrite = [](fid_ep* self, const void* data, std::size_t count, void* descriptor,
                         void* result, void* result_descriptor, fi_addr_t to, std::uint64_t address,
                         std::uint64_t key, fi_datatype type, fi_op op, void* context) -> ssize_t {
    if (!translate(address, key) || check_buffer(result, 8, result_descriptor, FI_READ) != 0)
      return -FI_EINVAL;
    return operate(data, 8, descriptor, FI_WRITE, context, [&] {
      return real<fi_ops_atomic>(self).readwrite(self, data, count, nullptr, result, nullptr, to,
                                                 address, key, type, op, context);
    });
  };
  atomics.compwrite = [](fid_ep* self, const void* data, std::size_t count, void* descriptor,
                         const void* expected, void* expected_descriptor, void* result,
                         void* result_descriptor, fi_addr_t to, std::uint64_t address,
                         std::uint64_t key, fi_datatype type, fi_op op, void* context) -> ssize_t {
    if (!translate(address, key) || check_buffer(result, 8, result_descriptor, FI_READ) != 0 ||
        check_buffer(expected, 8, expected_descriptor, FI_WRITE) != 0)
      return -FI_EINVAL;
    return operate(data, 8, descriptor, FI_WRITE, context, [&] {
      return real<fi_ops_atomic>(self).compwrite(self, data, count, nullptr, expected, nullptr,
                                                 result, nullptr, to, address, key, type, op,
                                                 context);
    });
  };
}

void guard(fid_ep* endpoint) {
  guard_messages(endpoint);
  if (endpoint->atomic) guard_atomics(endpoint);
  patch(endpoint, endpoint->fid.ops).close = [](fid* self) {
    for (const auto& [_, each] : regions)
      if (each.endpoint == self) violation("an endpoint closed before its regions");
    return real<fi_ops>(self).close(self);
  };
  if (!endpoint->rma) return;
  patch(endpoint, endpoint->rma).read = [](fid_ep* self, void* data, std::size_t size,
                                           void* descriptor, fi_addr_t from, std::uint64_t address,
                                           std::uint64_t key, void* context) -> ssize_t {
    if (!translate(address, key)) return -FI_EINVAL;
    return operate(data, size, descriptor, FI_READ, context, [&] {
      return real<fi_ops_rma>(self).read(self, data, size, nullptr, from, address, key, context);
    });
  };
}

void guard(fid_cq* queue) {
  fi_ops_cq& operations = patch(queue, queue->ops);
  operations.read = [](fid_cq* self, void* entries, std::size_t most) -> ssize_t {
    if (interrupted()) return -FI_EINTR;
    const ssize_t count = real<fi_ops_cq>(self).read(self, entries, most);
    for (ssize_t i = 0; i < count; ++i)
      complete(static_cast<fi_cq_msg_entry*>(entries)[i].op_context);
    return count;
  };
  operations.readerr = [](fid_cq* self, fi_cq_err_entry* entry, std::uint64_t flags) {
    const ssize_t count = real<fi_ops_cq>(self).readerr(self, entry, flags);
    if (count == 1) complete(entry->op_context);
    return count;
  };
}

/// The user gets a stand-in, whose key and descriptor the real provider would not take.
struct stand_in {
  fid_mr outer{};
  fi_ops operations{};
  fid_mr* inner = nullptr;

  void enable() {
    region& own = regions.at(this);
    own.enabled = true;
    outer.key = own.key ^ key_mask;
    outer.mem_desc = this;
  }
};

int register_region(fid* domain, const void* data, std::size_t size, std::uint64_t access,
                    std::uint64_t offset, std::uint64_t /*wanted_key*/, std::uint64_t flags,
                    fid_mr** out, void* context) {
  const auto begin = reinterpret_cast<std::uintptr_t>(data);
  const std::uint64_t key = begin << serial_bits | ++serial % (1U << serial_bits);
  auto made = std::make_unique<stand_in>();
  const int result = real<fi_ops_mr>(domain).reg(domain, data, size, access, offset, key, flags,
                                                 &made->inner, context);
  if (result != 0) return result;
  regions[made.get()] = {begin, begin + size, access, key};
  made->outer.key = FI_KEY_NOTAVAIL;
  made->outer.fid.ops = &made->operations;
  made->operations.close = [](fid* self) {
    const std::unique_ptr<stand_in> closing(reinterpret_cast<stand_in*>(self));
    regions.erase(self);
    return fi_close(&closing->inner->fid);
  };
  made->operations.bind = [](fid* self, fid* endpoint, std::uint64_t) {
    regions.at(self).endpoint = endpoint;
    return 0;
  };
  made->operations.control = [](fid* self, int command, void*) {
    if (command != FI_ENABLE || !regions.at(self).endpoint)
      return violation("a region is not bound");
    reinterpret_cast<stand_in*>(self)->enable();
    return 0;
  };
  if ((demanded & FI_MR_ENDPOINT) == 0) made->enable();
  *out = &made.release()->outer;
  return 0;
}

void guard(fid_domain* domain) {
  patch(domain, domain->mr).reg = register_region;
  fi_ops_domain& operations = patch(domain, domain->ops);
  operations.endpoint = [](fid_domain* self, fi_info* info, fid_ep** out, void* context) {
    const int result = real<fi_ops_domain>(self).endpoint(self, relaxed(info).get(), out, context);
    if (result == 0) guard(*out);
    return result;
  };
  operations.srx_ctx = [](fid_domain* self, fi_rx_attr* attributes, fid_ep** out, void* context) {
    const int result = real<fi_ops_domain>(self).srx_ctx(self, attributes, out, context);
    if (result == 0) guard_messages(*out);
    return result;
  };
  operations.cq_open = [](fid_domain* self, fi_cq_attr* attributes, fid_cq** out, void* context) {
    const int result = real<fi_ops_domain>(self).cq_open(self, attributes, out, context);
    if (result == 0) guard(*out);
    return result;
  };
}

void guard(fid_fabric* fabric) {
  fi_ops_fabric& operations = patch(fabric, fabric->ops);
  operations.domain = [](fid_fabric* self, fi_info* info, fid_domain** out, void* context) {
    const int result = real<fi_ops_fabric>(self).domain(self, relaxed(info).get(), out, context);
    if (result == 0) guard(*out);
    return result;
  };
  operations.passive_ep = [](fid_fabric* self, fi_info* info, fid_pep** out, void* context) {
    return real<fi_ops_fabric>(self).passive_ep(self, relaxed(info).get(), out, context);
  };
}

/// Returns whether the hints allow the demands.
bool demand(const fi_info& hints, fi_info& offer) {
  demanded = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY |
             (offer.ep_attr->type == FI_EP_MSG ? 0 : FI_MR_ENDPOINT);
  real_mode = std::exchange(offer.mode, FI_CONTEXT2);
  real_mr_mode = std::exchange(offer.domain_attr->mr_mode, demanded);
  offer.ep_attr->max_msg_size = std::min<std::size_t>(offer.ep_attr->max_msg_size, 1 << 20);
  return (hints.mode & FI_CONTEXT2) != 0 && (demanded & ~hints.domain_attr->mr_mode) == 0;
}

}  // namespace

void enable() { enabled = true; }
const findings& so_far() { return found; }

}  // namespace test::strict_fabric

// NOLINTBEGIN(*-reserved-identifier, readability-identifier-naming)
int __wrap_fi_getinfo(std::uint32_t version, const char* node, const char* service,
                      std::uint64_t flags, const fi_info* hints, fi_info** info) {
  const int result = __real_fi_getinfo(version, node, service, flags, hints, info);
  if (result != 0 || !test::strict_fabric::enabled) return result;
  fi_freeinfo(std::exchange((*info)->next, nullptr));
  if (test::strict_fabric::demand(*hints, **info)) return 0;
  fi_freeinfo(*info);
  return -FI_ENODATA;
}

int __wrap_fi_fabric(fi_fabric_attr* attr, fid_fabric** fabric, void* context) {
  const int result = __real_fi_fabric(attr, fabric, context);
  if (result == 0 && test::strict_fabric::enabled) test::strict_fabric::guard(*fabric);
  return result;
}
// NOLINTEND(*-reserved-identifier, readability-identifier-naming)
