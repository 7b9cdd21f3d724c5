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
inline std::vector<std::string> on_ranks(int size, const std::function<void(inproc_port&)>& body) {
  const wharf::inproc_job job(size);
  std::vector<std::string> errors(static_cast<std::size_t>(size));
  std::vector<std::thread> threads;
  threads.reserve(errors.size());
  for (int rank = 0; rank < size; ++rank) {
    threads.emplace_back([&, rank] {
      inproc_port port(job, rank);
      errors[static_cast<std::size_t>(rank)] = error_of([&] { body(port); });
    });
  }
  for (std::thread& each : threads) each.join();
  return errors;
}

}  // namespace test
