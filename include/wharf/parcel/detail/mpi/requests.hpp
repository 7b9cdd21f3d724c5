#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include <wharf/parcel/detail/mpi/api.hpp>

namespace wharf::detail {

/// Requests in flight, each with what it needs kept.
template <class Held>
class mpi_requests {
 public:
  MPI_Request* add(Held held) {
    held_.push_back(std::move(held));
    return &requests_.emplace_back(MPI_REQUEST_NULL);
  }

  bool empty() const { return requests_.empty(); }
  const std::vector<Held>& held() const { return held_; }

  /// Calls `done(held)` for each that has completed.
  template <class Done>
  void reap(Done done) {
    if (empty()) return;
    int count = 0;
    places_.resize(requests_.size());
    check_mpi(MPI_Testsome(static_cast<int>(requests_.size()), requests_.data(), &count,
                           places_.data(), MPI_STATUSES_IGNORE),
              "transfer a message");
    for (std::size_t place = requests_.size(); count != 0 && place-- > 0;) {
      if (requests_[place] != MPI_REQUEST_NULL) continue;
      done(held_[place]);
      std::swap(held_[place], held_.back());
      requests_[place] = requests_.back();
      held_.pop_back();
      requests_.pop_back();
    }
  }

 private:
  std::vector<MPI_Request> requests_;
  std::vector<Held> held_;
  std::vector<int> places_;
};

}  // namespace wharf::detail
