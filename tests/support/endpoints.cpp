#include "support/endpoints.hpp"

#include <thread>

#include <wharf/fabric.hpp>

#include "support/folder.hpp"
#include "support/lossy.hpp"

namespace test {

namespace {

using ranks = endpoint_case::ranks;
using wharf::parcelport;
using wharf::port_options;
using wharf::rank_id;
using any_port = std::shared_ptr<wharf::basic_port>;

wharf::rendezvous meet(const any_bootstrap& job) {
  return std::visit([](const auto& each) { return each.meet(); }, job);
}

wharf::fabric_options provider(const char* name) {
  return {.provider = name, .silence_limit = std::chrono::seconds(2)};
}

template <class Endpoint, class... Args>
endpoint_case across(const char* name, bool reads, const Args&... args) {
  return {name, ranks::processes, reads,
          [=](const any_bootstrap& job, const port_options& options) {
            return std::make_shared<parcelport<Endpoint>>(options, meet(job), args...);
          }};
}

template <class Endpoint, class... Args>
endpoint_case within(const char* name, bool reads, const Args&... args) {
  return {name, ranks::threads, reads, nullptr,
          [=](const wharf::inproc_job& job, rank_id rank, const port_options& options) {
            return std::make_shared<parcelport<Endpoint>>(options, args..., job, rank);
          }};
}

any_port open_mpi(const any_bootstrap& job, const port_options& options) {
  return std::make_shared<parcelport<wharf::mpi_endpoint>>(options, std::get<0>(job));
}

/// Ranks 0 and 1 are near each other, as are 2 and 3, and so on.
template <class Far, class Bootstrap>
any_port open_routed(const Bootstrap& job, rank_id rank, const port_options& options) {
  return std::make_shared<parcelport<wharf::routed<wharf::shm_endpoint, Far>>>(
      options, job, wharf::near_group{rank / 2});
}

any_port open_routed_fabric(const any_bootstrap& job, const port_options& options) {
  if (const auto* const plain = std::get_if<wharf::tcp_bootstrap>(&job))
    return open_routed<wharf::fabric_msg>(*plain, plain->rank, options);
  return open_routed<wharf::fabric_msg>(std::get<0>(job), std::get<0>(job).rank(), options);
}

any_port open_routed_mpi(const any_bootstrap& job, const port_options& options) {
  return open_routed<wharf::mpi_endpoint>(std::get<0>(job), std::get<0>(job).rank(), options);
}

any_port open_lossy(const any_bootstrap& job, const port_options& options) {
  return std::make_shared<parcelport<wharf::reliable<lossy<wharf::fabric_datagrams>>>>(
      options, 7U, meet(job), provider("udp"));
}

}  // namespace

const std::vector<endpoint_case>& endpoints() {
  static const std::vector<endpoint_case> all{
      within<wharf::inproc_endpoint>("inproc", true),
      within<wharf::reliable<lossy<wharf::inproc_endpoint>>>("inproc-lossy", false, 7U),
      {"mpi", ranks::mpi_processes, true, open_mpi},
      across<wharf::shm_endpoint>("shm", false),
      across<wharf::fabric_msg>("msg-tcp", true, provider("tcp")),
      across<wharf::fabric_msg>("msg-sockets", true, provider("sockets")),
      across<wharf::fabric_rdm>("rdm-rxm", true, provider("tcp;ofi_rxm")),
      across<wharf::fabric_rdm>("rdm-shm", true, provider("shm")),
      across<wharf::fabric_rdm>("rdm-sockets", true, provider("sockets")),
      across<wharf::fabric_dgram>("dgram-udp", false, provider("udp")),
      across<wharf::fabric_dgram>("dgram-sockets", false, provider("sockets")),
      {"dgram-lossy", ranks::processes, false, open_lossy},
      {"routed-msg", ranks::processes, false, open_routed_fabric},
      {"routed-mpi", ranks::mpi_processes, false, open_routed_mpi}};
  return all;
}

mpi_world::mpi_world() {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &provided);
}

mpi_world::~mpi_world() { MPI_Finalize(); }

std::string on_world(const endpoint_case& endpoint, const port_body& body,
                     const port_options& options) {
  const wharf::mpi_bootstrap world;
  const auto run = [&](const std::function<any_port()>& open) {
    const std::string problem = error_of([&] {
      const any_port port = open();
      body(*port);
      port->quiesce();
    });
    return problem == "no error" ? "" : problem + "\n";
  };
  std::string errors;
  if (endpoint.needs != ranks::threads) {
    errors = run([&] { return endpoint.open(world, options); });
  } else if (world.rank() == 0) {
    const wharf::inproc_job job(world.size());
    std::vector<std::string> each(static_cast<std::size_t>(job.size()));
    std::vector<std::jthread> threads;
    threads.reserve(each.size());
    for (std::string& mine : each)
      threads.emplace_back([&, rank = static_cast<rank_id>(threads.size())] {
        mine = run([&] { return endpoint.open_in_process(job, rank, options); });
      });
    threads.clear();
    for (const std::string& mine : each) errors += mine;
  }
  MPI_Request request = MPI_REQUEST_NULL;  // A plain barrier would take the threads' cores.
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE), done == 0;)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  return errors;
}

}  // namespace test
