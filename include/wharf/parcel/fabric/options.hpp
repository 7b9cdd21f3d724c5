#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include <wharf/core/error.hpp>

namespace wharf {

struct fabric_options {
  /// Such as "verbs", "efa", "cxi", "tcp", "tcp;ofi_rxm", "shm", "udp" or "sockets". By default,
  /// libfabric's first choice for the interface.
  std::string provider{};
  /// A domain of that provider, such as "mlx5_0".
  std::string domain{};
  /// The network interface or numeric address to listen at. By default loopback if the job is on
  /// one host, and otherwise the one that leads to rank 0, or the first that is up.
  std::string interface{};
  /// The n-th rank of a host listens at `port + 2n` and the port after. 0 lets the system choose.
  std::uint16_t port = 0;
  /// Whether providers may keep memory registered after its use. libfabric reads this once in a
  /// process, so only the first controller can turn it off.
  bool registration_cache = true;
  /// How long a peer's host may be silent before the peer counts as lost. Its kernel answers for it
  /// while it computes.
  std::chrono::seconds silence_limit{10};
};

/// What a controller asked its provider for, and got.
struct fabric_report {
  std::string provider;
  std::string domain;
  std::vector<std::string> refused;  ///< The hints that had to be dropped, by their names.
  std::uint64_t caps = 0;
  std::uint64_t mode = 0;
  int mr_mode = 0;
  std::string text;  ///< All of it, in words.
};

class fabric_error : public error {
 public:
  fabric_error(int code, const std::string& text) : error(text), code_(code) {}
  /// A positive libfabric error number.
  int code() const { return code_; }

 private:
  int code_;
};

}  // namespace wharf
