#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <thread>
#include <vector>

#include <wharf/parcel/detail/backoff.hpp>
#include <wharf/parcel/detail/fabric/transport.hpp>

namespace wharf {

/// libfabric's connected endpoints: a passive listener, a connection to every peer, and one shared
/// receive context for all where the provider has them. Constructed, collectively, from a bootstrap
/// and `fabric_options`.
class fabric_msg : public detail::fabric_transport {
 public:
  explicit fabric_msg(const rendezvous& job, const fabric_options& options = {})
      : fabric_transport(job, FI_EP_MSG, options), connections_(static_cast<std::size_t>(size())) {
    const auto names = job.share([&] { return listen(); });
    // Only the higher rank dials: two that dial each other at once can both fail.
    job.together([&] { connect_all(names, silence_limit()); });
  }

  void count(port_counters& counters) const {
    fabric_transport::count(counters);
    if (shared_) counters.shared_receives += accepted();
  }

 private:
  using name = std::vector<std::byte>;

  name listen() {
    using detail::check_fi;
    fi_info& info = controller().info();
    fi_eq_attr attributes{};
    attributes.wait_obj = FI_WAIT_UNSPEC;
    events_ = detail::open_fid<fid_eq>("open an event queue", [&](fid_eq** out) {
      return fi_eq_open(controller().fabric(), &attributes, out, nullptr);
    });
    if (info.ep_attr->rx_ctx_cnt == FI_SHARED_CONTEXT)
      shared_ = detail::open_fid<fid_ep>("open a shared receive context", [&](fid_ep** out) {
        return fi_srx_context(controller().domain(), info.rx_attr, out, nullptr);
      });
    listener_ = detail::open_fid<fid_pep>("open a listener", [&](fid_pep** out) {
      return fi_passive_ep(controller().fabric(), &info, out, nullptr);
    });
    check_fi(fi_pep_bind(listener_.get(), &events_->fid, 0), "bind the listener");
    check_fi(fi_listen(listener_.get()), "listen");
    return name_of(listener_->fid);
  }

  void connect_all(const std::vector<name>& names, std::chrono::seconds limit) {
    const detail::fabric_envelope own{token(), rank()};
    for (rank_id peer = 0; peer < rank(); ++peer) {
      const detail::unique_info info = detail::copy_of(&controller().info());
      const name& theirs = names[static_cast<std::size_t>(peer)];
      std::free(std::exchange(info->src_addr, nullptr));  // That port is the listener's.
      info->src_addrlen = 0;
      info->dest_addr = std::memcpy(std::malloc(theirs.size()), theirs.data(), theirs.size());
      info->dest_addrlen = theirs.size();
      detail::check_fi(fi_connect(open(peer, *info), theirs.data(), &own, sizeof own),
                       fmt::format("connect to rank {}", peer));
    }
    auto last_news = detail::port_clock::now();
    for (detail::backoff pace; connected_ < size() - 1;) {
      if (const rank_id before = connected_; take_event() && connected_ > before) {
        last_news = detail::port_clock::now();
        pace.reset();
      } else if (detail::port_clock::now() - last_news > limit) {
        fail("only {} of {} peers were connected after {} s", connected_, size() - 1,
             limit.count());
      } else if (!pace.keep_polling(std::chrono::microseconds(100))) {
        std::this_thread::sleep_for(pace.nap());
      }
    }
    if (shared_ && size() > 1) queues().receive_on(shared_.get(), 32);
  }

  fid_ep* open(rank_id peer, fi_info& info) {
    using detail::check_fi;
    if (shared_) info.ep_attr->rx_ctx_cnt = FI_SHARED_CONTEXT;
    auto& made = connections_[static_cast<std::size_t>(peer)];
    made = detail::open_fid<fid_ep>("open a connection", [&](fid_ep** out) {
      return fi_endpoint(controller().domain(), &info, out, nullptr);
    });
    check_fi(fi_ep_bind(made.get(), &events_->fid, 0), "bind the event queue");
    if (shared_) check_fi(fi_ep_bind(made.get(), &shared_->fid, 0), "bind the receive context");
    queues().attach(made.get());
    check_fi(fi_enable(made.get()), "enable a connection");
    if (!shared_) queues().receive_on(made.get(), 4);
    queues().set_route(peer, {made.get()});
    return made.get();
  }

  /// Returns whether there was one.
  bool take_event() {
    alignas(fi_eq_cm_entry) std::array<std::byte, sizeof(fi_eq_cm_entry) + 256> entry{};
    std::uint32_t event = 0;
    const ssize_t size = fi_eq_read(events_.get(), &event, entry.data(), entry.size(), 0);
    if (detail::must_retry(size)) return false;
    if (size == -FI_EAVAIL) {
      fi_eq_err_entry fault{};
      fi_eq_readerr(events_.get(), &fault, 0);
      for (rank_id peer = 0; peer < rank() && connected_ < this->size() - 1; ++peer)
        if (fault.fid == &connections_[static_cast<std::size_t>(peer)]->fid)
          detail::fail_fi(fault.err, fmt::format("connect to rank {}", peer));
      return true;
    }
    detail::check_fi(size, "read the event queue");
    if (event == FI_CONNECTED) ++connected_;
    if (event == FI_CONNREQ)
      answer(
          detail::unique_info(reinterpret_cast<fi_eq_cm_entry*>(entry.data())->info),
          from_bytes<detail::fabric_envelope>(const_bytes(entry).subspan(sizeof(fi_eq_cm_entry))));
    return true;
  }

  void answer(detail::unique_info request, const detail::fabric_envelope& caller) {
    if (caller.token == token() && caller.source > rank() && caller.source < size() &&
        !connections_[static_cast<std::size_t>(caller.source)]) {
      detail::check_fi(fi_accept(open(caller.source, *request), nullptr, 0), "accept a connection");
    } else {
      fi_reject(listener_.get(), request->handle, nullptr, 0);
      note_stranger();
    }
  }

  void do_chores() override {
    fabric_transport::do_chores();
    for (int left = 16; left > 0 && take_event();) --left;
  }

  detail::unique_fid<fid_eq> events_;
  detail::unique_fid<fid_ep> shared_;
  detail::unique_fid<fid_pep> listener_;
  std::vector<detail::unique_fid<fid_ep>> connections_;
  rank_id connected_ = 0;
};

static_assert(ReadingEndpoint<fabric_msg>);

}  // namespace wharf
