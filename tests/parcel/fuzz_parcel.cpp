// Feeds arbitrary messages to a port, in and out of collectives, or to the start-up of a job. It
// may reject them, and nothing else.

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <wharf/parcel/parcelport.hpp>
#include <wharf/parcel/rendezvous.hpp>

#include "fuzz_script.hpp"

namespace {

using wharf::const_bytes;
using wharf::rank_id;

struct tree {
  std::vector<tree> children;
  std::optional<std::string> name;
  friend void serialize(auto& archive, tree& self) { archive(self.children, self.name); }
};

std::size_t plain(int number, bool flag) { return flag ? static_cast<std::size_t>(number) : 0; }
std::string viewing(std::string_view text, std::span<const double> numbers) {
  return std::string(text) + (numbers.empty() || numbers.back() > 0 ? "" : "-");
}
tree nested(const tree& root, const std::map<int, std::variant<char, std::vector<bool>>>&) {
  return root;
}

/// The input is a run of messages, each after a byte that gives its length and source.
class replay {
 public:
  explicit replay(test::fuzz_script* script) : script_(*script) {}

  static rank_id rank() { return 0; }
  static rank_id size() { return 3; }
  static std::size_t max_message() { return 1024; }
  static bool sending() { return false; }
  static bool try_send(rank_id, const_bytes, const_bytes) { return true; }

  std::optional<wharf::message> poll() {
    if (script_.ended()) {
      if (++ended_ >= size()) return std::nullopt;
      return wharf::message{ended_, {}};
    }
    const unsigned lead = script_.number();
    wharf::message next{static_cast<rank_id>(1 + lead % 2), script_.take(lead / 2)};
    name_handlers(next.data);
    return next;
  }

  static bool can_read(rank_id) { return true; }
  static wharf::remote_region expose(rank_id, const_bytes, const std::shared_ptr<const void>&) {
    return {};
  }
  static void withdraw(wharf::remote_region) {}
  static void read(rank_id, wharf::remote_region, wharf::bytes into) {
    std::ranges::fill(into, std::byte{1});
  }
  static std::size_t reads_left(rank_id) { return 0; }

 private:
  /// The ids 0xf0 to 0xf2 stand for real ones, which a fuzzer would take long to guess.
  static void name_handlers(std::vector<std::byte>& data) {
    using wharf::detail::handler;
    const std::array ids{handler<&plain>::id, handler<&viewing>::id, handler<&nested>::id};
    for (std::size_t place = 0; place + 8 <= data.size(); place += 8)
      if (const auto alias = std::to_integer<std::size_t>(data[place]) - 0xf0; alias < ids.size())
        std::memcpy(&data[place], &ids[alias], wharf::detail::id_bits / 8);
  }

  test::fuzz_script& script_;
  rank_id ended_ = 0;
};

void run_collective(wharf::basic_port& port, unsigned which) {
  std::vector<int> numbers;
  tree value;
  if (which == 0) port.barrier();
  if (which == 1) port.broadcast(numbers, 1);
  if (which == 2) port.broadcast(value, 2);
  if (which == 3) port.all_gather(std::string("own"));
  if (which == 4) wharf::first_nonempty(port, "");
}

void run_port(test::fuzz_script& script, unsigned collective) {
  wharf::parcelport<replay> port({.rendezvous_size = 0, .parcel_limit = 64 * wharf::kib}, &script);
  // Calls, an offer and a fence for the input to answer.
  const auto first =
      port.call<&nested>(1, tree{}, std::map<int, std::variant<char, std::vector<bool>>>{});
  const auto second = port.call<&viewing>(1, std::string(5000, 'x'), std::span<const double>());
  for (bool more = true; more;) {
    try {
      run_collective(port, std::exchange(collective, ~0U));
      more = port.progress() || !script.ended();
    } catch (const wharf::error&) {
      more = true;
    }
  }
}

/// The input is what rank 0 of a `tcp_bootstrap` answers.
void run_start(test::fuzz_script& script) try {
  using blob = wharf::rendezvous::blob;
  const wharf::rendezvous job(1, 2, [&](const blob&) {
    return wharf::from_bytes<std::vector<blob>>(script.take(script.number()));
  });
  job.share([] { return std::vector<rank_id>(); });
} catch (const wharf::error&) {  // NOLINT(bugprone-empty-catch): the input was refused.
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer fixes the name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* input, std::size_t size) {
  test::fuzz_script script(input, size);
  const unsigned mode = script.number() % 8;
  mode == 7 ? run_start(script) : run_port(script, mode);
  return 0;
}
