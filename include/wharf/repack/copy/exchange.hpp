#pragma once

#include <cstdint>
#include <deque>
#include <exception>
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
    } catch (const std::exception& cause) {
      caught.message = cause.what();
    } catch (...) {
      caught.message = "an exception of unknown type";
    }
    return caught;
  }

  friend void serialize(auto& archive, failure& self) {
    archive(self.failed, self.cancelled, self.rank, self.dataset, self.message);
  }
};

/// The parcels of a copy. Their handlers only queue them.
struct exchange {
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
  void reserve(rank_id rank, std::uint64_t ticket, std::uint64_t progress,
               std::vector<piece> pieces) {
    bytes_done += progress;
    if (!pieces.empty()) reservations.push_back({rank, ticket, std::move(pieces)});
  }
  void finish(bool failed) {
    ++ranks_finished;
    stopped = stopped || failed;
  }

  // From rank 0.
  void place(std::uint64_t ticket, std::vector<std::uint64_t> offsets) {
    grants.push_back({ticket, std::move(offsets)});
  }
  void stop() { stopped = true; }

  std::deque<reservation> reservations;
  std::deque<grant> grants;
  std::uint64_t bytes_done = 0;
  rank_id ranks_finished = 0;
  bool stopped = false;
};

}  // namespace wharf::detail
