#include <algorithm>
#include <array>
#include <cstdlib>
#include <string>
#include <vector>

#include <boost/test/unit_test.hpp>

#include <wharf/fabric.hpp>

#include "conformance.hpp"
#include "support/expect.hpp"
#include "support/lossy.hpp"
#include "support/processes.hpp"
#include "support/strict_fabric.hpp"

namespace {

using namespace std::chrono_literals;
using test::all_succeed;
using wharf::fabric_controller;
using wharf::parcelport;
using wharf::tcp_bootstrap;
using wharf::detail::check_fi;
using wharf::detail::socket_address;

// Each test forks, since libfabric keeps settings and threads for the life of a process.
void in_child(const std::function<void()>& body) {
  all_succeed(test::on_processes(1, [&](const tcp_bootstrap&) { body(); }));
}

template <class Endpoint>
void check_strictly(const char* provider, bool reads) {
  all_succeed(test::on_processes(3, [&](const tcp_bootstrap& job) {
    test::strict_fabric::enable();
    {
      parcelport<Endpoint> port(job, wharf::fabric_options{provider});
      EXPECT(port.with_endpoint([](Endpoint& own) { return own.report().provider; }) == provider);
      test::check_manual_port(port, reads);
      port.quiesce();
    }
    const auto& [violations, transfers, remote_reads, atomics] = test::strict_fabric::so_far();
    test::expect(violations.empty(), __FILE__, __LINE__, violations);
    EXPECT(transfers > 100 && (remote_reads > 0) == reads);
  }));
}

/// A bare endpoint that is not of the job.
struct stranger {
  stranger(fi_ep_type type, const char* provider) : controller(type, {provider}) {
    fi_cq_attr queue_attributes{};
    queue_attributes.format = FI_CQ_FORMAT_MSG;
    check_fi(fi_cq_open(controller.domain(), &queue_attributes, &queue, nullptr), "open");
    controller.info().ep_attr->rx_ctx_cnt = 1;
    check_fi(fi_endpoint(controller.domain(), &controller.info(), &endpoint, nullptr), "open");
    check_fi(fi_ep_bind(endpoint, &queue->fid, FI_TRANSMIT | FI_RECV), "bind");
    if (type == FI_EP_MSG) {
      fi_eq_attr attributes{};
      attributes.wait_obj = FI_WAIT_UNSPEC;
      check_fi(fi_eq_open(controller.fabric(), &attributes, &events, nullptr), "open");
      check_fi(fi_ep_bind(endpoint, &events->fid, 0), "bind");
    } else {
      fi_av_attr attributes{};
      check_fi(fi_av_open(controller.domain(), &attributes, &addresses, nullptr), "open");
      check_fi(fi_ep_bind(endpoint, &addresses->fid, 0), "bind");
    }
    check_fi(fi_enable(endpoint), "enable");
  }

  /// Tries to pass for rank 1 at `port`. Call it until that has been noticed.
  void knock(std::uint16_t port) {
    const auto address = socket_address::resolve("127.0.0.1", std::to_string(port));
    const std::array<wharf::detail::fabric_envelope, 4> forged{{{12345, 1}}};
    if (!std::exchange(started, true))
      check_fi(events ? fi_connect(endpoint, address.get(), forged.data(), sizeof forged[0])
                      : fi_av_insert(addresses, address.get(), 1, &target, 0, nullptr),
               "knock");
    std::array<char, 512> entry{};
    std::uint32_t event = 0;
    if (events) EXPECT(fi_eq_read(events, &event, entry.data(), entry.size(), 0) < 0);
    if (!events && !sent) sent = fi_inject(endpoint, forged.data(), sizeof forged, target) == 0;
    fi_cq_read(queue, entry.data(), 1);
  }

  fabric_controller controller;
  fid_cq* queue = nullptr;
  fid_eq* events = nullptr;
  fid_av* addresses = nullptr;
  fid_ep* endpoint = nullptr;
  fi_addr_t target = 0;
  bool started = false;
  bool sent = false;
};

int twice(int number) { return 2 * number; }

template <class Endpoint>
void check_strangers(fi_ep_type type, const char* provider) {
  const std::uint16_t first = test::free_ports(4);
  all_succeed(test::on_processes(2, [&](const tcp_bootstrap& job) {
    parcelport<Endpoint> port(job, wharf::fabric_options{.provider = provider, .port = first});
    if (port.rank() == 0) {
      stranger other(type, provider);
      EXPECT(
          port.wait_until([&] { return other.knock(first), port.counters().rejected == 1; }, 20s));

      const auto lifeline = socket_address::resolve("127.0.0.1", std::to_string(first + 1));
      const wharf::file socket = wharf::detail::open_socket(lifeline);
      wharf::detail::start_connecting(socket, lifeline);
      EXPECT(wharf::detail::send_all(socket, std::vector<std::byte>(1000), wharf::detail::never));
      EXPECT(port.wait_until([&] { return port.counters().rejected == 2; }, 20s));
      EXPECT(port.template call<&twice>(1, 21).get() == 42);
      port.quiesce();
    } else {
      port.quiesce();
    }
  }));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(fabric)

BOOST_AUTO_TEST_CASE(the_controller_drops_only_the_hints_that_a_provider_refuses) {
  in_child([] {
    using names = std::vector<std::string>;
    EXPECT(fabric_controller(FI_EP_MSG, {"sockets"}).report().refused.empty());
    const wharf::fabric_report shm = fabric_controller(FI_EP_RDM, {"shm"}).report();
    EXPECT(shm.refused == names{"FI_SHARED_CONTEXT"} && (shm.mr_mode & FI_MR_VIRT_ADDR) != 0);
    const wharf::fabric_report udp = fabric_controller(FI_EP_DGRAM, {"udp", "lo"}).report();
    EXPECT(udp.provider == "udp" && udp.domain == "lo" && (udp.caps & FI_RMA) == 0);
    EXPECT(udp.refused[0] == "FI_RMA" && udp.text.contains("FI_EP_DGRAM"));
    EXPECT(!std::ranges::contains(udp.refused, "FI_THREAD_SAFE"));
  });
}

BOOST_AUTO_TEST_CASE(what_cannot_be_had_is_named_on_every_rank) {
  all_succeed(test::on_processes(2, [](const tcp_bootstrap& job) {
    using port = parcelport<wharf::fabric_msg>;
    using options = wharf::fabric_options;
    EXPECT_ERROR(port(job, options{job.rank == 1 ? "carrier-pigeon" : "tcp"}),
                 "no provider carrier-pigeon with FI_EP_MSG");
    EXPECT_ERROR(port(job, options{"udp"}), "no provider udp with FI_EP_MSG");
    EXPECT_ERROR(port(job, options{"tcp", "nowhere"}), "in the domain nowhere");
    EXPECT_ERROR(port(job, options{.interface = "none0"}), "no interface or address \"none0\"");
    EXPECT_ERROR(port(job, options{.port = 65535}), "there is no port 65536");
    EXPECT_ERROR(port(job, options{job.rank == 1 ? "sockets" : "tcp"}),
                 "rank 1 has the provider sockets");
  }));
}

BOOST_AUTO_TEST_CASE(only_the_first_controller_can_turn_the_registration_cache_off) {
  const wharf::fabric_options off{.provider = "tcp", .registration_cache = false};
  in_child([&] {
    fabric_controller(FI_EP_MSG, off).report();
    EXPECT(std::getenv("FI_MR_CACHE_MAX_COUNT") == std::string("0"));
    fabric_controller(FI_EP_MSG, off).report();
  });
  in_child([&] {
    fabric_controller(FI_EP_MSG, {"tcp"}).report();
    EXPECT_ERROR(fabric_controller(FI_EP_MSG, off), "only a process's first");
  });
}

BOOST_AUTO_TEST_CASE(the_modes_of_rdma_hardware_are_obeyed) {
  check_strictly<wharf::fabric_msg>("tcp", true);
  check_strictly<wharf::fabric_rdm>("tcp;ofi_rxm", true);
  check_strictly<wharf::fabric_dgram>("udp", false);
}

BOOST_AUTO_TEST_CASE(the_strict_layer_notices_disobedience) {
  in_child([] {
    test::strict_fabric::enable();
    const stranger careless(FI_EP_DGRAM, "udp");
    std::array<std::byte, 64> data{};
    fi_context2 context{};
    const auto region = careless.controller.enrol(data, FI_RECV, careless.endpoint);
    const auto receive = [&](std::size_t size, void* descriptor, void* own) {
      fi_recv(careless.endpoint, data.data(), size, descriptor, FI_ADDR_UNSPEC, own);
    };
    receive(64, nullptr, &context);
    receive(65, region.descriptor(), &context);
    receive(64, region.descriptor(), nullptr);
    receive(64, region.descriptor(), &context);
    receive(64, region.descriptor(), &context);
    EXPECT(test::strict_fabric::so_far().violations ==
           "a buffer is not registered\na buffer lies outside its region\n"
           "an operation has no context\na context is used twice at once\n");
  });
}

BOOST_AUTO_TEST_CASE(strangers_are_turned_away_and_the_job_goes_on) {
  check_strangers<wharf::fabric_msg>(FI_EP_MSG, "tcp");
  check_strangers<wharf::fabric_rdm>(FI_EP_RDM, "tcp;ofi_rxm");
  check_strangers<wharf::fabric_dgram>(FI_EP_DGRAM, "udp");
}

BOOST_AUTO_TEST_CASE(a_million_parcels_cross_a_lossy_link_exactly_once) {
  all_succeed(test::on_processes(2, [](const tcp_bootstrap& job) {
    parcelport<wharf::reliable<test::lossy<wharf::fabric_datagrams>>> port(
        2027U, job, wharf::fabric_options{"udp"});
    test::check_a_million_parcels(port);
    EXPECT(port.counters().retransmissions > 500);
  }));
}

BOOST_AUTO_TEST_SUITE_END()
