#pragma once

#include <functional>
#include <memory>
#include <ostream>
#include <string>
#include <variant>
#include <vector>

#include <wharf/mpi.hpp>

namespace test {

using port_body = std::function<void(wharf::basic_port&)>;
using any_bootstrap = std::variant<wharf::mpi_bootstrap, wharf::tcp_bootstrap>;

/// One model of EndpointPolicy, on one provider. A new model adds a line to `endpoints()`.
struct endpoint_case {
  enum class ranks : std::uint8_t { processes, mpi_processes, threads };

  std::string name;
  ranks needs = ranks::processes;
  bool reads = false;  ///< Long parcels to other ranks move by remote reads.
  std::function<std::shared_ptr<wharf::basic_port>(const any_bootstrap&,
                                                   const wharf::port_options&)>
      open;
  std::function<std::shared_ptr<wharf::basic_port>(const wharf::inproc_job&, wharf::rank_id,
                                                   const wharf::port_options&)>
      open_in_process{};

  friend std::ostream& operator<<(std::ostream& out, const endpoint_case& self) {
    return out << self.name;
  }
};

const std::vector<endpoint_case>& endpoints();

/// A global fixture for a test program that runs under mpiexec.
struct mpi_world {
  mpi_world();
  mpi_world(const mpi_world&) = delete;
  mpi_world& operator=(const mpi_world&) = delete;
  ~mpi_world();
};

/// Collective. Runs `body` on a port of as many ranks as MPI_COMM_WORLD has, and then `quiesce`.
/// Ranks that are threads all run in its rank 0. Returns the errors of this process's ranks.
std::string on_world(const endpoint_case& endpoint, const port_body& body,
                     const wharf::port_options& options = {});

}  // namespace test
