// The input plays the network between two `reliable` endpoints, and a third rank that sends any
// bytes. What the two hear from each other must still be whole, once and in order.

#include <array>
#include <cstdlib>
#include <deque>
#include <optional>
#include <vector>

#include <wharf/parcel/endpoints/reliable.hpp>

#include "fuzz_script.hpp"

namespace {

using wharf::const_bytes;
using wharf::rank_id;
using blob = std::vector<std::byte>;

constexpr rank_id liar = 2;

struct network {
  std::array<std::vector<blob>, 3> sent_to;
  std::optional<wharf::message> arriving;
  bool full = false;
};

struct wire {
  wire(network* all, rank_id self) : shared(*all), own(self) {}

  rank_id rank() const { return own; }
  static rank_id size() { return 3; }
  static std::size_t max_message() { return sizeof(wharf::detail::datagram_header) + 16; }
  static bool sending() { return false; }

  bool try_send(rank_id peer, const_bytes head, const_bytes body) {
    if (!shared.full)
      shared.sent_to[static_cast<std::size_t>(peer)].push_back(wharf::detail::joined(head, body));
    return !shared.full;
  }
  std::optional<wharf::message> poll() { return std::exchange(shared.arriving, std::nullopt); }

  network& shared;
  rank_id own;
};

struct party {
  void send(rank_id peer, const blob& data) {
    if (!data.empty() && endpoint.try_send(peer, {}, data) && peer != liar) unheard.push_back(data);
  }

  void listen_to(party& other) {
    while (const auto arrived = endpoint.poll()) {
      const blob data(arrived->data.begin(), arrived->data.end());
      if (arrived->source == liar) continue;
      if (other.unheard.empty() || other.unheard.front() != data) std::abort();
      other.unheard.pop_front();
    }
  }

  wharf::reliable<wire> endpoint;
  std::deque<blob> unheard{};
};

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer fixes the name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* input, std::size_t size) {
  network all;
  std::array parties{party{wharf::reliable<wire>(&all, 0)}, party{wharf::reliable<wire>(&all, 1)}};
  for (test::fuzz_script script(input, size); !script.ended();) {
    const unsigned step = script.number();
    const unsigned amount = script.number();
    party& one = parties[step % 2];
    party& other = parties[1 - step % 2];
    const std::vector<blob>& sent = all.sent_to[step % 2];
    const unsigned action = step / 2 % 6;
    if (action == 0) one.send(other.endpoint.rank(), script.take(amount));
    if (action == 1) one.send(liar, script.take(amount));
    if (action == 2) all.arriving = {liar, script.take(amount)};
    if (action == 3 && amount < sent.size())
      all.arriving = {other.endpoint.rank(), sent[sent.size() - 1 - amount]};
    if (action == 4) all.full = !all.full;
    if (action == 5) one.endpoint.sending();
    one.listen_to(other);
  }
  return 0;
}
