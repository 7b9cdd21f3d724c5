#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include <wharf/core/error.hpp>
#include <wharf/parcel/endpoint.hpp>

namespace wharf {

/// A job whose ranks are threads of this process. Copies refer to the same job.
class inproc_job {
 public:
  explicit inproc_job(rank_id size) {
    if (size < 1) fail("a job needs at least one rank, not {}", size);
    mailboxes_ = std::make_shared<std::vector<mailbox>>(static_cast<std::size_t>(size));
  }

  rank_id size() const { return static_cast<rank_id>(mailboxes_->size()); }

 private:
  friend class inproc_endpoint;

  struct exposure {
    const_bytes data;
    std::shared_ptr<const void> owner;
  };

  struct mailbox {
    std::mutex mutex;
    std::deque<message> messages;
    doorbell bell;
    std::mutex reading;  // Held while a peer copies from this rank's memory.
    std::map<std::uint64_t, exposure> exposed;
  };

  mailbox& operator[](rank_id rank) const { return (*mailboxes_)[static_cast<std::size_t>(rank)]; }

  std::shared_ptr<std::vector<mailbox>> mailboxes_;
};

/// Hands messages between threads. By default it is a job of one rank.
class inproc_endpoint {
 public:
  inproc_endpoint() : inproc_endpoint(inproc_job(1), 0) {}
  inproc_endpoint(inproc_job job, rank_id rank) : job_(std::move(job)), rank_(rank) {
    detail::check_rank(rank, size());
  }
  inproc_endpoint(const inproc_endpoint&) = delete;
  inproc_endpoint& operator=(const inproc_endpoint&) = delete;
  ~inproc_endpoint() {
    for (rank_id peer = 0; peer < size(); ++peer)
      if (peer != rank_) send(peer, {});
  }

  rank_id rank() const { return rank_; }
  rank_id size() const { return job_.size(); }
  doorbell& bell() { return job_[rank_].bell; }
  static bool sending() { return false; }

  void send(rank_id peer, std::vector<std::byte> data) {
    auto& box = job_[peer];
    {
      const std::scoped_lock lock(box.mutex);
      box.messages.push_back({rank_, std::move(data)});
    }
    box.bell.ring();
  }

  std::optional<message> poll() {
    auto& box = job_[rank_];
    const std::scoped_lock lock(box.mutex);
    if (box.messages.empty()) return std::nullopt;
    message next = std::move(box.messages.front());
    box.messages.pop_front();
    return next;
  }

  static bool can_read(rank_id) { return true; }

  remote_region expose(rank_id, const_bytes data, std::shared_ptr<const void> owner) {
    auto& mine = job_[rank_];
    const std::scoped_lock lock(mine.reading);
    mine.exposed.emplace(++last_key_, inproc_job::exposure{data, std::move(owner)});
    return {0, last_key_, data.size()};
  }

  void withdraw(remote_region region) {
    auto& mine = job_[rank_];
    const std::scoped_lock lock(mine.reading);
    mine.exposed.erase(region.key);
  }

  void read(rank_id peer, remote_region region, bytes into) {
    auto& theirs = job_[peer];
    const std::scoped_lock lock(theirs.reading);
    const auto found = theirs.exposed.find(region.key);
    if (found == theirs.exposed.end() || found->second.data.size() != into.size())
      unreadable_.insert(peer);
    else
      copy_bytes(found->second.data, into.data());
  }

  std::size_t reads_left(rank_id peer) const { return unreadable_.count(peer); }

 private:
  inproc_job job_;
  rank_id rank_;
  std::uint64_t last_key_ = 0;
  std::set<rank_id> unreadable_;  // They withdrew an offer as they left.
};

static_assert(RingingEndpoint<inproc_endpoint> && ReadingEndpoint<inproc_endpoint>);

}  // namespace wharf
