#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include <wharf/parcel/fabric/controller.hpp>

namespace wharf::detail {

/// One operation in flight.
struct fabric_operation {
  enum class kind : std::uint8_t { send, receive, read, atomic };

  fi_context2 context{};  ///< The provider's, until it completes.
  kind what = kind::send;
  rank_id peer = 0;
  bytes data{};
  void* descriptor = nullptr;
  fid_ep* queue = nullptr;       ///< Where a receive is posted.
  std::size_t length = 0;        ///< What it got.
  std::optional<int> outcome{};  ///< An atomic's error number or 0, once it has ended.
};

/// Buffers of one size in registered memory. The pool grows by slabs, and never shrinks.
class fabric_pool {
 public:
  fabric_pool(const fabric_controller& controller, std::size_t size,
              std::uint64_t access = FI_SEND | FI_RECV)
      : controller_(controller), access_(access), size_(size), stride_((size + 63) / 64 * 64) {}

  fabric_operation& take(fid_ep* endpoint) {
    if (idle_.empty()) grow(endpoint);
    fabric_operation& next = *idle_.back();
    idle_.pop_back();
    return next;
  }

  void give_back(fabric_operation& done) { idle_.push_back(&done); }

  /// Regions must close before an endpoint that they are bound to, and memory must last longer.
  void unregister() {
    for (slab& each : slabs_) each.region = {};
  }

 private:
  static constexpr std::size_t per_slab = 16;

  struct slab {
    std::unique_ptr<std::byte[]> memory;  // NOLINT(modernize-avoid-c-arrays): left untouched.
    registered_memory region;
    std::array<fabric_operation, per_slab> operations;
  };

  void grow(fid_ep* endpoint) {
    slab& made = slabs_.emplace_back();
    made.memory.reset(new std::byte[per_slab * stride_]);
    bytes rest(made.memory.get(), per_slab * stride_);
    made.region = controller_.enrol(rest, access_, endpoint);
    for (fabric_operation& each : made.operations) {
      each.data = rest.first(size_);
      each.descriptor = made.region.descriptor();
      rest = rest.subspan(stride_);
      idle_.push_back(&each);
    }
  }

  const fabric_controller& controller_;
  std::uint64_t access_;
  std::size_t size_;
  std::size_t stride_;
  std::deque<slab> slabs_;
  std::vector<fabric_operation*> idle_;
};

}  // namespace wharf::detail
