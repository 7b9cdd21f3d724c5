// Feeds a port arbitrary messages, directly or as datagrams. It may reject them, and nothing else.

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <wharf/parcel.hpp>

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
  explicit replay(const_bytes* script) : script_(*script) {}

  static rank_id rank() { return 0; }
  static rank_id size() { return 3; }
  static std::size_t max_message() { return 1456; }
  static bool sending() { return false; }
  static bool try_send(rank_id, const_bytes, const_bytes) { return true; }

  std::optional<wharf::message> poll() {
    if (script_.empty()) {
      if (++ended_ >= size()) return std::nullopt;
      return wharf::message{ended_, {}};
    }
    const auto lead = std::to_integer<std::size_t>(script_[0]);
    const const_bytes data = script_.subspan(1, std::min(lead / 2, script_.size() - 1));
    script_ = script_.subspan(1 + data.size());
    wharf::message next{static_cast<rank_id>(1 + lead % 2), {data.begin(), data.end()}};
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

  const_bytes& script_;
  rank_id ended_ = 0;
};

template <class Endpoint>
void run(const_bytes script) {
  wharf::parcelport<Endpoint> port({.parcel_limit = wharf::mib}, &script);
  const auto first = port.template call<&nested>(
      1, tree{}, std::map<int, std::variant<char, std::vector<bool>>>{});
  const auto second = port.template call<&viewing>(1, "", std::span<const double>());
  for (bool more = true; more;) {
    try {
      more = port.progress() || !script.empty();
    } catch (const wharf::error&) {
      more = true;
    }
  }
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer fixes the name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* input, std::size_t size) {
  if (size == 0) return 0;
  const const_bytes script = std::as_bytes(std::span(input + 1, size - 1));
  input[0] % 2 == 0 ? run<replay>(script) : run<wharf::reliable<replay>>(script);
  return 0;
}
