#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <list>
#include <optional>
#include <utility>
#include <vector>

#include <wharf/parcel/detail/fabric/pool.hpp>

namespace wharf::detail {

/// How to reach one peer.
struct fabric_route {
  fid_ep* endpoint = nullptr;
  fi_addr_t address = FI_ADDR_UNSPEC;
};

/// Sends, receives and reads on the endpoints of one completion queue. It knows nothing of what the
/// messages hold. A peer whose operation fails gets no more; whether it is lost is decided
/// elsewhere.
class fabric_queues {
 public:
  /// `lossy` is for datagrams, where a failed send is just a lost one.
  fabric_queues(const fabric_controller& controller, rank_id size, std::size_t longest, bool lossy)
      : controller_(controller),
        pool_(controller, longest),
        peers_(static_cast<std::size_t>(size)),
        lossy_(lossy) {
    fi_cq_attr attributes{};
    attributes.format = FI_CQ_FORMAT_MSG;
    attributes.size = 4 * most_in_flight;
    queue_ = open_fid<fid_cq>("open a completion queue", [&](fid_cq** out) {
      return fi_cq_open(controller.domain(), &attributes, out, nullptr);
    });
  }

  void attach(fid_ep* endpoint) const {
    check_fi(fi_ep_bind(endpoint, &queue_->fid, FI_TRANSMIT | FI_RECV), "bind a completion queue");
  }

  void set_route(rank_id peer, fabric_route route) { state(peer).route = route; }
  const fabric_route& route(rank_id peer) { return state(peer).route; }

  fabric_pool& atomic_pool() { return atomic_pool_; }

  /// Keeps `count` receives posted on an endpoint or shared context.
  void receive_on(fid_ep* queue, std::size_t count) {
    for (count = std::min(count, controller_.info().rx_attr->size); count > 0; --count) {
      fabric_operation& next = pool_.take(queue);
      next.what = fabric_operation::kind::receive;
      next.queue = queue;
      unposted_.push_back(&next);
    }
    post_receives(false);
  }

  /// Sends the parts as one message, unless there is no room.
  bool try_send(rank_id peer, std::initializer_list<const_bytes> parts) {
    peer_state& to = state(peer);
    if (to.broken) return true;
    if (to.sends >= most_per_peer || in_flight_ >= most_in_flight) reap();
    if (to.sends >= most_per_peer || in_flight_ >= most_in_flight) return false;
    fabric_operation& next = pool_.take(to.route.endpoint);
    next.what = fabric_operation::kind::send;
    next.peer = peer;
    std::byte* end = next.data.data();
    for (const const_bytes part : parts) end = copy_bytes(part, end);
    const ssize_t result = fi_send(to.route.endpoint, next.data.data(),
                                   static_cast<std::size_t>(end - next.data.data()),
                                   next.descriptor, to.route.address, &next.context);
    if (result == 0) {
      ++to.sends;
      ++in_flight_;
      return true;
    }
    pool_.give_back(next);
    if (must_retry(result)) return false;
    note_failure(peer);
    return true;
  }

  /// The next message, until the next call.
  std::optional<const_bytes> poll() {
    if (lent_) unposted_.push_back(std::exchange(lent_, nullptr));
    if (!unposted_.empty()) post_receives(true);
    if (!unstarted_.empty()) start_reads();
    if (arrived_.empty()) reap();
    if (arrived_.empty()) return std::nullopt;
    lent_ = arrived_.front();
    arrived_.pop_front();
    return lent_->data.first(lent_->length);
  }

  bool sending() {
    if (in_flight_ > 0) reap();
    return in_flight_ > 0;
  }

  void read(rank_id peer, const remote_region& region, bytes into) {
    const std::size_t longest = std::min(controller_.info().ep_attr->max_msg_size, 1024 * mib);
    for (std::size_t done = 0; done < into.size(); done += longest) {
      const bytes part = into.subspan(done, std::min(longest, into.size() - done));
      ++state(peer).reads;
      if (state(peer).broken) return;
      registered_memory landing = controller_.enrol(part, FI_READ, state(peer).route.endpoint);
      reading& next = unstarted_.emplace_back();
      next.region = std::move(landing);
      next.operation = {{}, fabric_operation::kind::read, peer, part, next.region.descriptor()};
      next.source = {region.address + done, region.key};
    }
    start_reads();
  }

  std::size_t reads_left(rank_id peer) { return state(peer).reads; }

  /// Stops sending to a peer, and waiting for its sends.
  void give_up(rank_id peer) {
    peer_state& lost = state(peer);
    if (!std::exchange(lost.broken, true)) in_flight_ -= lost.sends;
  }

  /// The peers whose operations have failed since the last call.
  std::vector<rank_id> take_failures() { return std::exchange(failures_, {}); }

  void unregister() {
    pool_.unregister();
    atomic_pool_.unregister();
    for (auto* const reads : {&unstarted_, &started_})
      for (reading& each : *reads) each.region = {};
  }

 private:
  static constexpr std::size_t most_per_peer = 64;
  static constexpr std::size_t most_in_flight = 1024;

  struct peer_state {
    fabric_route route;
    std::size_t sends = 0;
    std::size_t reads = 0;
    bool broken = false;
  };

  struct reading {
    fabric_operation operation;
    registered_memory region;
    remote_region source;
  };

  peer_state& state(rank_id peer) { return peers_[static_cast<std::size_t>(peer)]; }

  void note_failure(rank_id peer) {
    if (lossy_ || state(peer).broken) return;
    give_up(peer);
    failures_.push_back(peer);
  }

  /// A closed connection refuses receives, and needs no more.
  void post_receives(bool may_be_closed) {
    std::erase_if(unposted_, [&](fabric_operation* next) {
      const ssize_t result = fi_recv(next->queue, next->data.data(), next->data.size(),
                                     next->descriptor, FI_ADDR_UNSPEC, &next->context);
      if (must_retry(result)) return false;
      if (!may_be_closed) check_fi(result, "post a receive");
      return true;
    });
  }

  void start_reads() {
    for (auto place = unstarted_.begin(); place != unstarted_.end();) {
      const auto next = place++;
      fabric_operation& work = next->operation;
      const peer_state& from = state(work.peer);
      const ssize_t result =
          from.broken
              ? -FI_ECANCELED
              : fi_read(from.route.endpoint, work.data.data(), work.data.size(), work.descriptor,
                        from.route.address, next->source.address, next->source.key, &work.context);
      if (result == 0) {
        started_.splice(started_.end(), unstarted_, next);
      } else if (!must_retry(result)) {
        note_failure(work.peer);
        unstarted_.erase(next);
      }
    }
  }

  void reap() {
    std::array<fi_cq_msg_entry, 16> entries;
    const ssize_t count = fi_cq_read(queue_.get(), entries.data(), entries.size());
    if (count == -FI_EAVAIL) {
      fi_cq_err_entry fault{};
      if (fi_cq_readerr(queue_.get(), &fault, 0) == 1 && fault.op_context)
        complete(*static_cast<fabric_operation*>(fault.op_context), 0, fault.err);
    } else if (!must_retry(count)) {
      check_fi(count, "read the completion queue");
      for (const fi_cq_msg_entry& each : std::span(entries).first(static_cast<std::size_t>(count)))
        if (each.op_context)
          complete(*static_cast<fabric_operation*>(each.op_context), each.len, 0);
    }
  }

  void complete(fabric_operation& done, std::size_t length, int fault) {
    if (done.what == fabric_operation::kind::atomic) return void(done.outcome = fault);
    if (done.what == fabric_operation::kind::receive) {
      // A message that was too long comes out empty, to be rejected.
      done.length = std::min(length, done.data.size());
      if (fault == 0 || fault == FI_ETRUNC)
        arrived_.push_back(&done);
      else
        unposted_.push_back(&done);
      return;
    }
    peer_state& other = state(done.peer);
    if (fault != 0) note_failure(done.peer);
    if (done.what == fabric_operation::kind::send) {
      --other.sends;
      if (!other.broken) --in_flight_;
      pool_.give_back(done);
    } else {
      if (fault == 0) --other.reads;
      started_.remove_if([&](const reading& each) { return &each.operation == &done; });
    }
  }

  const fabric_controller& controller_;
  unique_fid<fid_cq> queue_;
  fabric_pool pool_;
  fabric_pool atomic_pool_{controller_, 64, FI_READ | FI_WRITE};
  std::vector<peer_state> peers_;
  bool lossy_;
  std::size_t in_flight_ = 0;  // Sends to peers that are not broken.
  std::vector<rank_id> failures_;

  std::vector<fabric_operation*> unposted_;
  std::deque<fabric_operation*> arrived_;
  fabric_operation* lent_ = nullptr;
  std::list<reading> unstarted_;
  std::list<reading> started_;
};

}  // namespace wharf::detail
