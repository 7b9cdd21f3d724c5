#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

#include <rdma/fabric.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>

#include <wharf/core/handle.hpp>
#include <wharf/parcel/fabric/options.hpp>

// Ownership and error checks for libfabric's C interface.
namespace wharf::detail {

struct close_fid {
  template <class T>
  void operator()(T* object) const noexcept {
    fi_close(&object->fid);
  }
};

template <class T>
using unique_fid = std::unique_ptr<T, close_fid>;
using unique_info = unique_handle<fi_info, fi_freeinfo>;

[[noreturn, gnu::cold]] inline void fail_fi(int code, std::string_view action) {
  throw fabric_error(code, fmt::format("cannot {}: {}", action, fi_strerror(code)));
}

inline void check_fi(std::ptrdiff_t result, std::string_view action) {
  if (result < 0) fail_fi(static_cast<int>(-result), action);
}

/// Whether a call did nothing for now. Providers pass on the EINTR of their system calls.
inline bool must_retry(std::ptrdiff_t result) {
  return result == -FI_EAGAIN || result == -FI_EINTR;
}

/// Owns what `open(&object)` makes.
template <class T, class Open>
unique_fid<T> open_fid(std::string_view action, Open open) {
  T* object = nullptr;
  check_fi(open(&object), action);
  return unique_fid<T>(object);
}

}  // namespace wharf::detail
