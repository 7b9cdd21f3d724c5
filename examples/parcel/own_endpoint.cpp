// An endpoint of one's own: two ranks, here threads, at the ends of a socket pair.

#include <array>
#include <optional>
#include <thread>
#include <vector>

#include <sys/socket.h>

#include <wharf/parcel.hpp>

namespace {

class socket_endpoint {
 public:
  socket_endpoint(wharf::rank_id rank, int descriptor)
      : rank_(rank), socket_(descriptor, "a socket") {}

  wharf::rank_id rank() const { return rank_; }
  static wharf::rank_id size() { return 2; }
  static bool sending() { return false; }

  bool try_send(wharf::rank_id, wharf::const_bytes head, wharf::const_bytes body) {
    std::vector<std::byte> whole(head.begin(), head.end());
    whole.insert(whole.end(), body.begin(), body.end());
    return send(socket_.descriptor(), whole.data(), whole.size(), MSG_NOSIGNAL) >= 0 ||
           errno != EAGAIN;
  }

  std::optional<wharf::message_view> poll() {
    const ssize_t size =
        ended_ ? -1 : recv(socket_.descriptor(), buffer_.data(), buffer_.size(), 0);
    if (size < 0) return std::nullopt;
    ended_ = size == 0;
    return wharf::message_view{1 - rank_, std::span(buffer_).first(static_cast<std::size_t>(size))};
  }

 private:
  wharf::rank_id rank_;
  wharf::file socket_;
  std::vector<std::byte> buffer_ = std::vector<std::byte>(64 * wharf::kib);
  bool ended_ = false;
};

static_assert(wharf::EndpointPolicy<socket_endpoint>);

int square(int number) { return number * number; }

void run_rank(wharf::rank_id rank, int descriptor) {
  wharf::parcelport<socket_endpoint> port{rank, descriptor};
  if (rank == 0) fmt::print("rank 1 says {}\n", port.call<&square>(1, 7).get());
  port.quiesce();
}

}  // namespace

int main() try {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, ends.data()) != 0)
    wharf::fail_errno("cannot make sockets");
  const std::jthread other(run_rank, 1, ends[1]);
  run_rank(0, ends[0]);
} catch (const std::exception& cause) {
  std::fprintf(stderr, "%s\n", cause.what());
  return 1;
}
