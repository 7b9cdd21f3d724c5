// Times the parcelport beside plain MPI and bare libfabric, between two processes on one host.

#include <memory>
#include <string>
#include <vector>

#include <wharf/fabric.hpp>
#include <wharf/mpi.hpp>

#include "baselines.hpp"
#include "collectives.hpp"
#include "work.hpp"

namespace {

using bench::pair_work;
using wharf::basic_port;
using wharf::kib;
using wharf::mib;

std::uint64_t sum = 0;

void add(std::uint64_t number) { sum += number; }
void add_text(const std::string& text, std::uint64_t number) { sum += number + text.size() - 20; }
std::uint64_t take_sum() { return std::exchange(sum, 0); }
long successor(long number) { return number + 1; }
void read(std::span<const std::uint64_t> words) { bench::read_bulk(words), ++sum; }

using our_work = std::function<void(basic_port&, long count)>;

void posts(basic_port& port, long count) {
  for (long i = 0; i < count; ++i) port.post<&add>(1, static_cast<std::uint64_t>(i));
  bench::require(port.call<&take_sum>(1).get() == bench::sum_below(count));
}

void text_posts(basic_port& port, long count) {
  const std::string text(20, 'x');
  for (long i = 0; i < count; ++i) port.post<&add_text>(1, text, static_cast<std::uint64_t>(i));
  bench::require(port.call<&take_sum>(1).get() == bench::sum_below(count));
}

void calls(basic_port& port, long count) {
  long number = 0;
  for (long i = 0; i < count; ++i) number = port.call<&successor>(1, number).get();
  bench::require(number == count);
}

our_work spans(std::size_t size) {
  return [words = bench::bulk_data(size)](basic_port& port, long count) {
    for (long i = 0; i < count; ++i) port.post<&read>(1, words);
    bench::require(port.call<&take_sum>(1).get() == static_cast<std::uint64_t>(count));
  };
}

our_work lent_spans(std::size_t size) {
  return [words = std::make_shared<std::vector<std::uint64_t>>(bench::bulk_data(size))](
             basic_port& port, long count) {
    for (long i = 0; i < count; ++i) port.post<&read>(1, wharf::lend(words));
    bench::require(port.call<&take_sum>(1).get() == static_cast<std::uint64_t>(count));
  };
}

/// Rank 0 does `work`, while rank 1 serves from inside a barrier.
template <class Endpoint, class... Args>
bench::rates race(double seconds, const our_work& work, const pair_work& baseline,
                  const Args&... args) {
  wharf::parcelport<Endpoint> port(wharf::mpi_bootstrap{}, args...);
  const auto ours = [&](long count) {
    if (port.rank() == 0) work(port, count);
    port.barrier();
  };
  return bench::race(ours, baseline, seconds);
}

using wharf::fabric_dgram;
using wharf::fabric_msg;
using wharf::fabric_rdm;
using wharf::mpi_endpoint;
using wharf::shm_endpoint;

const bench::command shared{"--mca", "btl", "vader,self"};
const bench::command loopback{"--mca", "btl", "tcp,self"};
constexpr std::nullopt_t extra = std::nullopt;

template <class Endpoint>
bench::pair_row against_mpi(const char* id, std::optional<double> target, const our_work& work,
                            pair_work (*baseline)(), const bench::command& settings = shared) {
  const bool rate = baseline == bench::mpi_rate && settings == shared;
  return {id, rate ? "M/s" : "k/s", rate ? 1e-6 : 1e-3, target, settings, [=](double seconds) {
            return race<Endpoint>(seconds, work, baseline());
          }};
}

template <class Endpoint>
bench::pair_row against_bare(const char* id, std::optional<double> target, fi_ep_type type,
                             const char* provider) {
  return {id, "k/s", 1e-3, target, shared, [=](double seconds) {
            return race<Endpoint>(seconds, calls, bench::fabric_ping_pong(type, provider),
                                  wharf::fabric_options{provider});
          }};
}

template <class Endpoint>
bench::pair_row bulk(const char* id, std::optional<double> target, std::size_t size,
                     our_work (*work)(std::size_t) = spans) {
  return {id, "GB/s", static_cast<double>(size) * 1e-9, target, shared, [=](double seconds) {
            if constexpr (std::is_same_v<Endpoint, fabric_msg>)
              return race<Endpoint>(seconds, work(size), bench::fabric_bulk(FI_EP_MSG, "tcp", size),
                                    wharf::fabric_options{"tcp"});
            else
              return race<Endpoint>(seconds, work(size), bench::mpi_bulk(size));
          }};
}

template <class Endpoint>
bench::pair_row collective(const char* id, bench::collective_race* measure, std::size_t size = 8) {
  const bool bulky = size > 8;
  return {id,
          bulky ? "GB/s" : "k/s",
          bulky ? static_cast<double>(size) * 1e-9 : 1e-3,
          extra,
          std::is_same_v<Endpoint, fabric_msg> ? loopback : shared,
          [=](double seconds) {
            wharf::parcelport<Endpoint> port(wharf::mpi_bootstrap{});
            return measure(port, size, seconds);
          }};
}

}  // namespace

int main(int argc, char** argv) {
  using bench::mpi_ping_pong;
  using bench::mpi_rate;
  return bench::pair_main(
      argc, argv,
      {against_mpi<shm_endpoint>("rate-shm", 6, posts, mpi_rate),
       against_mpi<fabric_msg>("rate-tcp", 350, posts, mpi_rate, loopback),
       against_mpi<shm_endpoint>("call-shm", 1, calls, mpi_ping_pong),
       against_bare<fabric_msg>("call-msg", 0.85, FI_EP_MSG, "tcp"),
       against_bare<fabric_rdm>("call-rdm", 0.85, FI_EP_RDM, "tcp;ofi_rxm"),
       against_bare<fabric_dgram>("call-dgram", 0.85, FI_EP_DGRAM, "udp"),
       against_mpi<mpi_endpoint>("call-mpi", 0.6, calls, mpi_ping_pong),
       bulk<shm_endpoint>("bulk-shm", 1.3, 16 * mib),
       bulk<fabric_msg>("bulk-tcp", 0.9, mib),

       against_mpi<shm_endpoint>("rate-shm-strings", extra, text_posts, mpi_rate),
       against_mpi<mpi_endpoint>("rate-mpi", extra, posts, mpi_rate),
       against_mpi<fabric_rdm>("rate-rdm", extra, posts, mpi_rate, loopback),
       against_mpi<fabric_dgram>("rate-dgram", extra, posts, mpi_rate, loopback),
       against_mpi<wharf::routed<shm_endpoint, fabric_msg>>("call-routed", extra, calls,
                                                            mpi_ping_pong),
       against_bare<fabric_rdm>("call-rdm-shm", extra, FI_EP_RDM, "shm"),
       bulk<shm_endpoint>("bulk-shm-8k", extra, 8 * kib),
       bulk<shm_endpoint>("bulk-shm-100k", extra, 100 * kib),
       bulk<shm_endpoint>("bulk-shm-1m", extra, mib),
       bulk<shm_endpoint>("bulk-shm-200m", extra, 200 * mib),
       bulk<mpi_endpoint>("bulk-mpi", extra, 16 * mib),
       bulk<fabric_msg>("bulk-tcp-lent", extra, mib, lent_spans),
       bulk<fabric_msg>("bulk-tcp-100k", extra, 100 * kib),
       bulk<fabric_msg>("bulk-tcp-400k", extra, 400 * kib),
       bulk<fabric_msg>("bulk-tcp-16m", extra, 16 * mib),
       collective<shm_endpoint>("barrier-shm", bench::race_barrier),
       collective<fabric_msg>("barrier-tcp", bench::race_barrier),
       collective<shm_endpoint>("broadcast-shm", bench::race_broadcast),
       collective<shm_endpoint>("broadcast-shm-16m", bench::race_broadcast, 16 * mib),
       collective<fabric_msg>("broadcast-tcp-16m", bench::race_broadcast, 16 * mib),
       collective<shm_endpoint>("all-reduce-shm", bench::race_all_reduce),
       collective<shm_endpoint>("all-reduce-shm-16m", bench::race_all_reduce, 16 * mib),
       collective<shm_endpoint>("all-gather-shm", bench::race_all_gather),
       collective<shm_endpoint>("all-gather-shm-16m", bench::race_all_gather, 16 * mib)});
}
