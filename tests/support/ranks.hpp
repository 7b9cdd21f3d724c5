#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <thread>
#include <vector>

#include <wharf/parcel.hpp>

#include "support/folder.hpp"

namespace test {

using inproc_port = wharf::parcelport<wharf::inproc_endpoint>;

/// Runs `body` on `size` ranks that are threads. Returns each one's `error_of`.
template <class Port = inproc_port>
std::vector<std::string> on_ranks(int size,
                                  const std::function<void(std::type_identity_t<Port>&)>& body,
                                  const wharf::port_options& options = {}) {
  const wharf::inproc_job job(size);
  std::vector<std::string> errors(static_cast<std::size_t>(size));
  std::vector<std::thread> threads;
  threads.reserve(errors.size());
  for (int rank = 0; rank < size; ++rank) {
    threads.emplace_back([&, rank] {
      Port port(options, job, rank);
      errors[static_cast<std::size_t>(rank)] = error_of([&] { body(port); });
    });
  }
  for (std::thread& each : threads) each.join();
  return errors;
}

}  // namespace test
