#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include <wharf/atomic/detail/directory.hpp>
#include <wharf/atomic/detail/guard_table.hpp>
#include <wharf/atomic/detail/network_words.hpp>
#include <wharf/parcel/basic_port.hpp>

namespace wharf::detail {

/// What a survey of all ranks' guards found.
struct survey {
  std::uint64_t epoch = 0;   ///< Which it began.
  std::uint64_t oldest = 0;  ///< The epoch of the oldest guard, and at most `epoch`.
};

/// The objects that a rank has retired, until no guard can hold them.
struct limbo {
  struct lot {
    std::uint64_t epoch;  ///< Guards of this epoch and later cannot have seen them.
    std::vector<global_address> objects;
  };

  std::atomic<std::size_t> count = 0;
  std::mutex mutex;                   ///< For the rest.
  std::vector<global_address> fresh;  ///< No survey has begun since they were retired.
  std::deque<lot> waiting;
  unsigned surveys = 0;  ///< Under way.
  std::exception_ptr failure;
};

/// One rank's state of a heap. The functions of allocation.hpp, reclamation.hpp and words.hpp work
/// on it.
struct heap_core {
  using visit = directory<heap_core>::visit;

  heap_core(basic_port& owner, const heap_options& given) : port(owner), options(given) {}
  heap_core(const heap_core&) = delete;
  heap_core& operator=(const heap_core&) = delete;
  ~heap_core() {
    listing.close();
    closing = true;
    if (has_finalizers) blocks->finalize();
  }

  /// Calls `Handler` on a rank, with that rank's token before `args`.
  template <auto Handler, class... Args>
  auto call(std::uint32_t rank, const Args&... args) const {
    return port.call<Handler>(static_cast<rank_id>(rank), tokens[rank], args...);
  }

  /// Comes before a call that will be waited for, so that it is not sent in vain.
  void require_may_wait() const {
    if (port.in_handler()) fail("a handler cannot wait for another rank: use wharf::async");
  }

  /// Runs what has arrived, if this thread may. Other ranks can depend on it.
  void poll() const {
    if (!port.in_handler())
      port.wait_until([asked = false]() mutable { return std::exchange(asked, true); });
  }

  basic_port& port;
  heap_options options;
  heap_map map;
  guard_table guards;
  bool closing = false;
  std::atomic<bool> has_finalizers = false;
  std::vector<std::uint64_t> tokens;
  std::shared_ptr<std::byte> memory;
  std::optional<network_words> network;
  std::optional<block_store> blocks;

  limbo retired;
  std::atomic<std::uint64_t> objects_returned = 0;
  std::atomic<std::uint64_t> returns = 0;
  std::vector<promise<survey>> survey_askers;  ///< On rank 0, and only for handlers, like the next.
  bool leads_survey = false;

  std::mutex wide_words;
  std::atomic<std::uint64_t> operations_sent = 0;
  std::atomic<std::uint64_t> operations_served = 0;

  directory<heap_core>::listing listing{*this};
};

}  // namespace wharf::detail
