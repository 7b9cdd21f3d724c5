#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <vector>

#include <wharf/parcel/atomic_window.hpp>
#include <wharf/parcel/detail/mpi/window_keeper.hpp>

namespace wharf::detail {

/// MPI's one-sided atomics. All that have been started are completed together.
class mpi_window final : public atomic_window {
 public:
  /// The standard lets only one kind of update, and reads, meet on a word. Open MPI allows any.
#ifdef OPEN_MPI
  static constexpr bool library_mixes = true;
#else
  static constexpr bool library_mixes = false;
#endif

  /// Collective. Unless `mixes`, every update is made of compare-and-swaps.
  mpi_window(MPI_Comm job, std::size_t size, bool mixes = library_mixes)
      : entry_(mpi_window_keeper::of_process().open(job, size + alignment)),
        padding_((0 - reinterpret_cast<std::uintptr_t>(entry_.base)) % alignment),
        size_(size),
        mixes_(mixes) {}
  ~mpi_window() override { entry_.closed = true; }

  std::byte* memory() override { return static_cast<std::byte*>(entry_.base) + padding_; }
  remote_region region() override { return {padding_, 0, size_}; }

  bool try_start(const atomic_request& request) override {
    flight& next = started_.emplace_back(flight{request});
    if (mixes_ || request.op == atomic_op::load || request.op == atomic_op::compare_exchange)
      return issue(next), true;
    next.request.op = atomic_op::compare_exchange;
    do {
      next.request.expected = next.result;
      next.request.operand = updated(next.result, request);
      issue(next);
      flush(request.peer);
    } while (next.result != next.request.expected);
    return true;
  }

  void poll(std::vector<atomic_completion>& ended) override {
    rank_id flushed = -1;
    for (; !started_.empty(); started_.pop_front()) {
      const flight& each = started_.front();
      if (each.request.peer != flushed) flush(flushed = each.request.peer);
      ended.push_back({each.request.tag, each.result});
    }
  }

 private:
  static constexpr std::size_t alignment = 64;

  struct flight {
    atomic_request request;
    std::uint64_t result = 0;
  };

  void issue(flight& next) const {
    const auto& [tag, peer, region, offset, op, operand, expected] = next.request;
    const auto place = static_cast<MPI_Aint>(region.address + offset);
    const std::array<MPI_Op, 7> operations{MPI_NO_OP, MPI_REPLACE, MPI_OP_NULL, MPI_SUM,
                                           MPI_BAND,  MPI_BOR,     MPI_BXOR};
    check_mpi(op == atomic_op::compare_exchange
                  ? MPI_Compare_and_swap(&operand, &expected, &next.result, MPI_UINT64_T, peer,
                                         place, entry_.window)
                  : MPI_Fetch_and_op(&operand, &next.result, MPI_UINT64_T, peer, place,
                                     operations.at(static_cast<std::size_t>(op)), entry_.window),
              "start an MPI atomic");
  }

  void flush(rank_id peer) const {
    check_mpi(MPI_Win_flush(peer, entry_.window), "complete an MPI atomic");
  }

  mpi_window_keeper::entry& entry_;
  std::size_t padding_;
  std::size_t size_;
  bool mixes_;
  std::deque<flight> started_;
};

}  // namespace wharf::detail
