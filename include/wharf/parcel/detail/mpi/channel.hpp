#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include <wharf/parcel/detail/mpi/requests.hpp>
#include <wharf/parcel/detail/sequencer.hpp>
#include <wharf/parcel/mpi_bootstrap.hpp>

namespace wharf::detail {

/// Messages on one private communicator, into receives posted ahead, and long transfers on another.
class mpi_channel {
 public:
  explicit mpi_channel(const mpi_bootstrap& job)
      : order_(job.size(), tag_mask), known_(static_cast<std::size_t>(job.size())) {
    for (MPI_Comm* const comm : {&messages_, &bulk_}) {
      check_mpi(MPI_Comm_dup(job.communicator, comm), "duplicate the communicator");
      check_mpi(MPI_Comm_set_errhandler(*comm, MPI_ERRORS_RETURN), "set the error handler");
    }
    std::ranges::iota(posted_, 0);
    for (const int slot : posted_) {
      check_mpi(MPI_Recv_init(buffer(slot), longest_message, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG,
                              messages_, &receive(slot)),
                "prepare a receive");
      check_mpi(MPI_Start(&receive(slot)), "post a receive");
    }
  }

  void send(rank_id peer, const_bytes head, const_bytes body,
            decltype(MPI_Isend)* how = MPI_Isend) {
    if (finished_) fail("MPI has been finalised");
    const std::size_t size = head.size() + body.size();
    if (spare_.empty()) spare_.emplace_back();
    std::vector<std::byte>& data = spare_.back();
    if (data.size() < size) data.resize(size);
    copy_bytes(body, copy_bytes(head, data.data()));
    MPI_Request request = MPI_REQUEST_NULL;
    check_mpi(how(data.data(), static_cast<int>(size), MPI_BYTE, peer,
                  static_cast<int>(order_.number_for(peer)), messages_, &request),
              "send a message");
    order_.note_sent(peer);
    known_[static_cast<std::size_t>(peer)] = true;
    int done = 0;  // As a short one usually is.
    check_mpi(MPI_Test(&request, &done, MPI_STATUS_IGNORE), "send a message");
    if (done != 0) return;
    *sends_.add(std::move(data)) = request;
    spare_.pop_back();
  }

  /// For collectives.
  MPI_Comm communicator() const { return bulk_; }

  bool sending() {
    sends_.reap([&](std::vector<std::byte>& data) {
      if (spare_.size() < 64) spare_.push_back(std::move(data));
    });
    return !sends_.empty();
  }

  std::optional<message_view> poll() {
    if (finished_) return std::nullopt;
    if (lent_) post_again(*std::exchange(lent_, std::nullopt));
    if (!sends_.empty() || !offers_.empty() || is_reading()) advance_transfers();
    if (auto early = order_.release()) return early;

    // The oldest receive is next, unless it is stuck on a long message from a busy peer.
    MPI_Status status;
    int slot = posted_.front();
    int found = 0;
    check_mpi(++polls_ % 16 == 0 ? MPI_Testany(slots, receives_.data(), &slot, &found, &status)
                                 : MPI_Test(&receive(slot), &found, &status),
              "receive a message");
    if (found == 0) return std::nullopt;
    lent_ = slot;
    known_[static_cast<std::size_t>(status.MPI_SOURCE)] = true;
    const message_view arrived{status.MPI_SOURCE, {buffer(slot), size_of(status)}};
    return order_.accept(arrived, static_cast<std::uint32_t>(status.MPI_TAG)) ? arrived : poll();
  }

  remote_region offer(rank_id peer, const_bytes data, const std::shared_ptr<const void>& owner) {
    const int tag = static_cast<int>(++offered_ & tag_mask);
    in_pieces(data, [&](const std::byte* piece, int size) {
      return MPI_Issend(piece, size, MPI_BYTE, peer, tag, bulk_, offers_.add(owner));
    });
    return {0, static_cast<std::uint64_t>(tag), data.size()};
  }

  void read(rank_id peer, std::uint64_t tag, bytes into) { fetch(peer, tag, into, reads_, peer); }

  /// A send cannot be taken back, so its bytes are received and dropped, a piece at a time.
  void decline(rank_id peer, remote_region region) { declined_.emplace_back(peer, region); }

  std::size_t reads_left(rank_id peer) const {
    return static_cast<std::size_t>(std::ranges::count(reads_.held(), peer));
  }

  /// Tells the peers that it has dealt with. It waits only for long transfers that their
  /// senders have already posted.
  void leave() {
    if (std::exchange(left_, true)) return;
    while (is_reading()) advance_reads();
    for (std::size_t peer = 0; peer < known_.size(); ++peer)
      if (known_[peer]) send(static_cast<rank_id>(peer), {}, {}, MPI_Issend);
  }

  /// After `leave`, discards what still comes, and returns true once all is freed. A communicator
  /// must outlast its messages, or Open MPI gives them to the next that gets its number. So each
  /// rank enters a barrier when all that it sent has been matched.
  bool wind_down() {
    while (poll()) {
    }
    if (discards_.empty()) discard_unannounced();
    if (!in_barrier_ && sends_.empty() && offers_.empty()) {
      check_mpi(MPI_Ibarrier(messages_, &barrier_), "close a port");
      in_barrier_ = true;
    }
    int done = 0;
    if (in_barrier_) check_mpi(MPI_Test(&barrier_, &done, MPI_STATUS_IGNORE), "close a port");
    if (done == 0 || !discards_.empty()) return false;
    for (MPI_Request& request : receives_) {
      MPI_Cancel(&request);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
      MPI_Request_free(&request);
    }
    MPI_Comm_free(&messages_);
    MPI_Comm_free(&bulk_);
    return finished_ = true;
  }

 private:
  static constexpr std::size_t longest_piece = 64 * mib;
  static constexpr int slots = 8;
  static constexpr std::uint32_t tag_mask = 32767;  // The most that every MPI allows.

  MPI_Request& receive(int slot) { return receives_[static_cast<std::size_t>(slot)]; }
  std::byte* buffer(int slot) const { return (*buffers_)[static_cast<std::size_t>(slot)].data(); }

  void post_again(int slot) {
    std::ranges::remove(posted_, slot).front() = slot;
    check_mpi(MPI_Start(&receive(slot)), "post a receive");
  }

  template <class Span, class Start>
  static void in_pieces(Span data, Start start) {
    for (std::size_t size = 0; !data.empty(); data = data.subspan(size)) {
      size = std::min(data.size(), longest_piece);
      check_mpi(start(data.data(), static_cast<int>(size)), "transfer a parcel");
    }
  }

  template <class Held>
  void fetch(rank_id peer, std::uint64_t tag, bytes into, mpi_requests<Held>& requests,
             const std::type_identity_t<Held>& held) {
    in_pieces(into, [&](std::byte* piece, int size) {
      return MPI_Irecv(piece, size, MPI_BYTE, peer, static_cast<int>(tag & tag_mask), bulk_,
                       requests.add(held));
    });
  }

  bool is_reading() const { return !reads_.empty() || !declined_.empty() || !discards_.empty(); }

  [[gnu::noinline]] void advance_transfers() {
    sending();
    offers_.reap([](auto&) {});
    advance_reads();
  }

  void advance_reads() {
    reads_.reap([](auto&) {});
    discards_.reap([](auto&) {});
    if (declined_.empty() || !discards_.empty()) return;
    auto& [peer, region] = declined_.front();
    const std::size_t size = std::min<std::size_t>(region.size, longest_piece);
    discard(peer, region.key, size);
    region.size -= size;
    if (region.size == 0) declined_.pop_front();
  }

  void discard(rank_id peer, std::uint64_t tag, std::size_t size) {
    const auto bin = std::make_shared<std::vector<std::byte>>(size);
    fetch(peer, tag, *bin, discards_, bin);
  }

  void discard_unannounced() {
    int found = 0;
    MPI_Status status;
    check_mpi(MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, bulk_, &found, &status), "close a port");
    if (found != 0)
      discard(status.MPI_SOURCE, static_cast<std::uint64_t>(status.MPI_TAG), size_of(status));
  }

  static std::size_t size_of(const MPI_Status& status) {
    int size = 0;
    check_mpi(MPI_Get_count(&status, MPI_BYTE, &size), "measure a message");
    return static_cast<std::size_t>(size);
  }

  using buffer_set = std::array<std::array<std::byte, longest_message>, slots>;

  MPI_Comm messages_ = MPI_COMM_NULL;
  MPI_Comm bulk_ = MPI_COMM_NULL;
  sequencer order_;
  std::vector<bool> known_;
  std::unique_ptr<buffer_set> buffers_ = std::make_unique_for_overwrite<buffer_set>();
  std::array<MPI_Request, slots> receives_{};
  std::array<int, slots> posted_{};  // Slots, oldest first.
  std::optional<int> lent_;          // One that is not posted: the port is reading it.
  unsigned polls_ = 0;

  mpi_requests<std::vector<std::byte>> sends_;
  std::vector<std::vector<std::byte>> spare_;
  mpi_requests<std::shared_ptr<const void>> offers_;
  mpi_requests<rank_id> reads_;
  std::deque<std::pair<rank_id, remote_region>> declined_;
  mpi_requests<std::shared_ptr<void>> discards_;
  std::uint32_t offered_ = 0;

  MPI_Request barrier_ = MPI_REQUEST_NULL;
  bool left_ = false;
  bool in_barrier_ = false;
  bool finished_ = false;
};

}  // namespace wharf::detail
