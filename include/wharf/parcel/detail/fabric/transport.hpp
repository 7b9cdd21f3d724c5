#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <wharf/parcel/detail/fabric/queues.hpp>
#include <wharf/parcel/detail/interfaces.hpp>
#include <wharf/parcel/detail/lifelines.hpp>
#include <wharf/parcel/detail/sequencer.hpp>

namespace wharf::detail {

/// Leads every message, since a provider may neither name its source nor keep strangers out.
struct fabric_envelope {
  std::uint64_t token = 0;
  rank_id source = 0;
  std::uint32_t number = 0;
};

/// What the libfabric endpoints have in common: all but how they address their peers.
class fabric_transport {
 public:
  fabric_transport(const fabric_transport&) = delete;
  fabric_transport& operator=(const fabric_transport&) = delete;

  rank_id rank() const { return rank_; }
  rank_id size() const { return size_; }
  std::size_t max_message() const { return longest_ - sizeof(fabric_envelope); }
  const fabric_report& report() const { return controller_->report(); }
  bool sending() { return queues_->sending(); }

  void count(port_counters& counters) const {
    counters.rejected += rejected_ + lifelines_->rejected();
  }

  bool try_send(rank_id peer, const_bytes head, const_bytes body) {
    lifelines_->watch(peer);
    const fabric_envelope envelope{token_, rank_, order_.number_for(peer)};
    if (!queues_->try_send(peer, {bytes_of(envelope), head, body})) return false;
    order_.note_sent(peer);
    return true;
  }

  std::optional<message_view> poll() {
    if (auto early = order_.release()) return early;
    if (lifelines_->due()) [[unlikely]]
      do_chores();
    while (const std::optional<const_bytes> data = queues_->poll()) {
      const auto envelope = data->size() > sizeof(fabric_envelope)
                                ? from_bytes<fabric_envelope>(*data)
                                : fabric_envelope{0, rank_};
      if (envelope.token != token_ || envelope.source < 0 || envelope.source >= size_ ||
          envelope.source == rank_) {
        ++rejected_;
        return std::nullopt;  // So that a stranger cannot keep the caller here.
      }
      ++accepted_;
      const message_view arrived{envelope.source, data->subspan(sizeof envelope)};
      if (lifelines_->heard(arrived.source) && (lossy_ || order_.accept(arrived, envelope.number)))
        return arrived;
    }
    const std::optional<rank_id> lost = lifelines_->next_lost();
    if (!lost) return std::nullopt;
    queues_->give_up(*lost);
    return message_view{*lost, {}};
  }

  bool can_read(rank_id) const { return all_read_; }

  remote_region expose(rank_id peer, const_bytes data, std::shared_ptr<const void> owner) {
    registered_memory memory =
        controller_->enrol(data, FI_REMOTE_READ, queues_->route(peer).endpoint);
    const remote_region region{memory.address(), memory.key(), data.size()};
    exposed_.emplace(id_of(region), std::pair(std::move(owner), std::move(memory)));
    return region;
  }

  void withdraw(remote_region region) { exposed_.erase(exposed_.find(id_of(region))); }
  void read(rank_id peer, remote_region region, bytes into) { queues_->read(peer, region, into); }
  std::size_t reads_left(rank_id peer) { return queues_->reads_left(peer); }

 protected:
  /// Collective.
  fabric_transport(const rendezvous& job, fi_ep_type type, fabric_options options)
      : rank_(job.rank()),
        size_(job.size()),
        token_(job.token()),
        lossy_(type == FI_EP_DGRAM),
        order_(size_, ~0U) {
    const auto all = job.share([&] {
      const std::string node = listening_address(job, options.interface);
      const long place = std::ranges::find(job.neighbours(), rank_) - job.neighbours().begin();
      const long port = options.port == 0 ? 0 : options.port + 2 * place;
      if (port + 1 > UINT16_MAX) fail("there is no port {}", port + 1);
      options.port = static_cast<std::uint16_t>(port);
      controller_.emplace(type, options, node);
      longest_ = std::min(controller_->info().ep_attr->max_msg_size, longest_message);
      queues_.emplace(*controller_, size_, longest_, lossy_);
      lifelines_.emplace(socket_address::resolve(node, std::to_string(port == 0 ? 0 : port + 1)),
                         greeting::from(std::to_string(token_), rank_, size_),
                         options.silence_limit);
      return std::tuple(report().provider, (report().caps & FI_RMA) != 0, lifelines_->address());
    });
    std::vector<socket_address> addresses;
    for (const auto& [provider, reads, address] : all) {
      if (provider != std::get<0>(all[0]))
        fail("rank {} has the provider {}, and rank 0 has {}", addresses.size(), provider,
             std::get<0>(all[0]));
      all_read_ = all_read_ && reads;
      addresses.push_back(address);
    }
    lifelines_->set_addresses(std::move(addresses));
  }

  virtual ~fabric_transport() = default;

  const fabric_controller& controller() const { return *controller_; }
  fabric_queues& queues() { return *queues_; }
  std::uint64_t token() const { return token_; }
  std::uint64_t accepted() const { return accepted_; }
  std::chrono::seconds silence_limit() const { return lifelines_->silence_limit(); }
  void note_stranger() { ++rejected_; }

  /// Runs every 20 ms.
  virtual void do_chores() {
    lifelines_->check();
    for (const rank_id peer : queues_->take_failures()) lifelines_->cut(peer);
  }

  /// Closes the regions, for providers that bind them to an endpoint and need that to outlast them.
  void unregister() {
    for (auto& [key, kept] : exposed_) kept.second = {};
    queues_->unregister();
  }

  static std::vector<std::byte> name_of(fid& endpoint) {
    std::vector<std::byte> name(256);
    std::size_t size = name.size();
    check_fi(fi_getname(&endpoint, name.data(), &size), "name an endpoint");
    name.resize(size);
    return name;
  }

 private:
  /// A provider's cache may give two regions one key.
  using region_id = std::array<std::uint64_t, 3>;
  static region_id id_of(remote_region region) { return {region.key, region.address, region.size}; }

  rank_id rank_;
  rank_id size_;
  std::uint64_t token_;
  bool lossy_;
  sequencer order_;
  std::size_t longest_ = 0;
  bool all_read_ = true;
  std::uint64_t accepted_ = 0;
  std::uint64_t rejected_ = 0;
  std::optional<lifelines> lifelines_;
  std::optional<fabric_controller> controller_;
  std::optional<fabric_queues> queues_;
  std::multimap<region_id, std::pair<std::shared_ptr<const void>, registered_memory>> exposed_;
};

}  // namespace wharf::detail
