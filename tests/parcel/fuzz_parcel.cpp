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

/// Three numbers stand for the handlers' ids.
std::uint64_t word(unsigned number) {
  using wharf::detail::handler;
  const std::array ids{handler<&plain>::id, handler<&viewing>::id, handler<&nested>::id};
  return number - 0x90 < ids.size() ? ids[number - 0x90] : number;
}

/// Most fields are 64-bit words that take a byte of input, since a fuzzer would take long to guess
/// all eight.
std::vector<std::byte> with_fields(std::vector<std::byte> data, test::fuzz_script& script) {
  wharf::output_archive out(data);
  for (unsigned left = script.number() % 16; left > 0; --left) {
    const unsigned tag = script.number();
    if (tag < 0xa0) {
      out(word(tag));
    } else if (tag < 0xe0) {
      const std::uint64_t id = word(script.number());
      out(parcel_word(static_cast<wharf::detail::parcel_kind>(tag % 16), id, script.number()));
    } else {
      for (const std::byte each : script.take(tag % 8 + 1)) out(each);
    }
  }
  return data;
}

/// The input is a run of messages: raw bytes, or a header and fields.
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
    return wharf::message{static_cast<rank_id>(1 + lead % 2), next_message(lead / 2)};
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
  std::vector<std::byte> next_message(unsigned lead) {
    if (lead >= 96) return script_.take(script_.number());
    const wharf::detail::message_header header{0, lead >= 80 ? 1U : 0U, 0, lead & 7U};
    return with_fields(wharf::to_bytes(header), script_);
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

void run_port(test::fuzz_script& script, unsigned collective, bool calls) {
  wharf::parcelport<replay> port({.rendezvous_size = 0, .parcel_limit = 64 * wharf::kib}, &script);
  if (calls) {  // Tickets, an offer and a fence for the input to answer.
    (void)port.call<&nested>(1, tree{}, std::map<int, std::variant<char, std::vector<bool>>>{});
    (void)port.call<&viewing>(1, std::string(5000, 'x'), std::span<const double>());
  }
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
    return wharf::from_bytes<std::vector<blob>>(with_fields({}, script));
  });
  job.share([] { return std::vector<rank_id>(); });
} catch (const wharf::error&) {  // NOLINT(bugprone-empty-catch): the input was refused.
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer fixes the name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* input, std::size_t size) {
  test::fuzz_script script(input, size);
  const unsigned mode = script.number() % 16;
  mode == 7 ? run_start(script) : run_port(script, mode % 8, mode >= 8);
  return 0;
}
