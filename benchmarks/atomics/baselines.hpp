#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <optional>

#include <mpi.h>

// What MPI's one-sided operations offer for the same work.
namespace bench {

/// Collective. Zeroed words on each rank.
class window {
 public:
  explicit window(std::size_t words) {
    void* base = nullptr;
    MPI_Win_allocate(static_cast<MPI_Aint>(8 * words), 8, MPI_INFO_NULL, MPI_COMM_WORLD,
                     static_cast<void*>(&base), &handle);
    std::memset(base, 0, 8 * words);
    MPI_Barrier(MPI_COMM_WORLD);
  }
  window(const window&) = delete;
  window& operator=(const window&) = delete;
  ~window() { MPI_Win_free(&handle); }

  MPI_Win handle = MPI_WIN_NULL;
};

/// One word on rank 1, in one passive epoch for good.
class mpi_word {
 public:
  mpi_word() { MPI_Win_lock_all(MPI_MODE_NOCHECK, memory_.handle); }
  ~mpi_word() { MPI_Win_unlock_all(memory_.handle); }

  void start_add(const std::int64_t& operand, std::int64_t& before) const {
    MPI_Fetch_and_op(&operand, &before, MPI_INT64_T, 1, 0, MPI_SUM, memory_.handle);
  }
  void flush() const { MPI_Win_flush(1, memory_.handle); }

  bool compare_exchange_strong(std::int64_t& expected, std::int64_t desired) const {
    const std::int64_t wanted = expected;
    MPI_Compare_and_swap(&desired, &wanted, &expected, MPI_INT64_T, 1, 0, memory_.handle);
    flush();
    return expected == wanted;
  }

 private:
  window memory_{1};
};

/// A ring on rank 0, after its head and tail, under an exclusive lock.
class locked_queue {
 public:
  static constexpr std::int64_t capacity = 1 << 20;

  void push(std::int64_t value) const {
    const std::int64_t tail = lock()[1];
    const std::int64_t next = tail + 1;
    MPI_Put(&value, 1, MPI_INT64_T, 0, 2 + tail % capacity, 1, MPI_INT64_T, memory_.handle);
    MPI_Put(&next, 1, MPI_INT64_T, 0, 1, 1, MPI_INT64_T, memory_.handle);
    MPI_Win_unlock(0, memory_.handle);
  }

  std::optional<std::int64_t> pop() const {
    const auto [head, tail] = lock();
    const std::int64_t next = head + 1;
    std::int64_t value = 0;
    if (head != tail) {
      MPI_Get(&value, 1, MPI_INT64_T, 0, 2 + head % capacity, 1, MPI_INT64_T, memory_.handle);
      MPI_Put(&next, 1, MPI_INT64_T, 0, 0, 1, MPI_INT64_T, memory_.handle);
    }
    MPI_Win_unlock(0, memory_.handle);
    return head != tail ? std::optional(value) : std::nullopt;
  }

 private:
  /// Gives the head and the tail.
  std::array<std::int64_t, 2> lock() const {
    std::array<std::int64_t, 2> ends{};
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, memory_.handle);
    MPI_Get(ends.data(), 2, MPI_INT64_T, 0, 0, 2, MPI_INT64_T, memory_.handle);
    MPI_Win_flush_local(0, memory_.handle);
    return ends;
  }

  window memory_{2 + capacity};
};

}  // namespace bench
