#pragma once

#include <cstddef>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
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

  struct mailbox {
    std::mutex mutex;
    std::deque<message> messages;
    doorbell bell;
  };

  mailbox& operator[](rank_id rank) const { return (*mailboxes_)[static_cast<std::size_t>(rank)]; }

  std::shared_ptr<std::vector<mailbox>> mailboxes_;
};

/// Hands messages between threads without copying them. By default it is a job of one rank.
class inproc_endpoint {
 public:
  inproc_endpoint() : inproc_endpoint(inproc_job(1), 0) {}
  inproc_endpoint(inproc_job job, rank_id rank) : job_(std::move(job)), rank_(rank) {
    if (rank < 0 || rank >= size()) fail("there is no rank {} among {}", rank, size());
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

 private:
  inproc_job job_;
  rank_id rank_;
};

static_assert(RingingEndpoint<inproc_endpoint>);

}  // namespace wharf
