#pragma once

#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <new>
#include <string>
#include <utility>
#include <vector>

#include <wharf/parcel/basic_port.hpp>
#include <wharf/repack/copy/batch.hpp>

namespace wharf::detail {

/// An error as it travels between ranks. The default is no error.
struct failure {
  bool failed = false;
  bool cancelled = false;
  rank_id rank = 0;
  index dataset = no_index;  ///< Rank 0 knows its name.
  std::string message{};

  /// Call it in a catch block.
  static failure from_current(rank_id rank, index dataset = no_index) {
    failure caught{true, false, rank, dataset};
    try {
      throw;
    } catch (const repack_cancelled&) {
      caught.cancelled = true;
    } catch (const std::bad_alloc&) {
      caught.message = "out of memory";
    } catch (...) {
      caught.message = current_error_text();
    }
    return caught;
  }

  friend void serialize(auto& archive, failure& self) {
    archive(self.failed, self.cancelled, self.rank, self.dataset, self.message);
  }
};

/// The parcels of a copy. Their handlers may run on a progress thread, or inside a post, so they
/// only queue them for `collect`. The exception is `store`: the time that it takes to write holds
/// its senders back.
class exchange {
 public:
  /// A task asks rank 0 where its pieces go.
  struct reservation {
    rank_id rank = 0;
    std::uint64_t ticket = 0;
    std::vector<piece> pieces;
    std::vector<std::uint64_t> offsets{};  ///< Of the pieces that have been placed so far.
  };
  struct grant {
    std::uint64_t ticket = 0;
    std::vector<std::uint64_t> offsets;
  };

  // On rank 0.
  void reserve(basic_port& port, std::uint64_t ticket, std::uint64_t progress,
               std::vector<piece> pieces) {
    later([=, this, asked = reservation{port.source(), ticket, std::move(pieces)}]() mutable {
      bytes_done += progress;
      if (!asked.pieces.empty()) reservations.push_back(std::move(asked));
    });
  }
  void fetch(basic_port& port, extent_list extents) {
    later([this, asked = std::pair(port.source(), std::move(extents))]() mutable {
      fetches.push_back(std::move(asked));
    });
  }
  void store(const extent_list& extents, const_bytes data) {
    try {
      const std::scoped_lock lock(writing_);
      if (output_) write_extents(*output_, extents, data);
    } catch (...) {
      later([cause = std::current_exception()] { std::rethrow_exception(cause); });
    }
  }
  void finish(bool failed) {
    later([=, this] {
      ++ranks_finished;
      stopped = stopped || failed;
    });
  }

  // From rank 0.
  void place(std::uint64_t ticket, std::vector<std::uint64_t> offsets) {
    later([this, given = grant{ticket, std::move(offsets)}]() mutable {
      grants.push_back(std::move(given));
    });
  }
  void deliver(const_bytes data) {
    later([this, copy = std::vector(data.begin(), data.end())]() mutable {
      deliveries.push_back(std::move(copy));
    });
  }
  void stop() {
    later([this] { stopped = true; });
  }

  /// Where `store` writes. Null makes it drop its bytes, for a repack that has failed.
  void set_output(const file* output) {
    const std::scoped_lock lock(writing_);
    output_ = output;
  }

  /// Brings the members below up to date, in the order of arrival. Returns whether anything came,
  /// or throws the error of a `store`.
  bool collect() {
    for (bool any = false;; any = true) {
      std::unique_lock lock(mutex_);
      if (arrived_.empty()) return any;
      const std::function<void()> apply = std::move(arrived_.front());
      arrived_.pop_front();
      lock.unlock();
      apply();
    }
  }

  std::deque<reservation> reservations;
  std::deque<std::pair<rank_id, extent_list>> fetches;
  std::deque<grant> grants;
  std::deque<std::vector<std::byte>> deliveries;
  std::uint64_t bytes_done = 0;
  rank_id ranks_finished = 0;
  bool stopped = false;

 private:
  void later(std::function<void()> apply) {
    const std::scoped_lock lock(mutex_);
    arrived_.push_back(std::move(apply));
  }

  std::mutex mutex_;
  std::deque<std::function<void()>> arrived_;
  std::mutex writing_;
  const file* output_ = nullptr;
};

}  // namespace wharf::detail
