#pragma once

#include <cstddef>
#include <optional>
#include <random>
#include <utility>
#include <vector>

#include <wharf/parcel/endpoint.hpp>

namespace test {

/// Datagrams of `Below`, of which it loses a tenth, repeats a tenth and holds a tenth back.
template <class Below>
class lossy {
 public:
  template <class... Args>
  explicit lossy(unsigned seed, Args&&... args)
      : below_(std::forward<Args>(args)...), random_(seed + static_cast<unsigned>(below_.rank())) {}

  wharf::rank_id rank() const { return below_.rank(); }
  wharf::rank_id size() const { return below_.size(); }
  std::size_t max_message() {
    return std::min<std::size_t>(1456, wharf::detail::max_message(below_));
  }
  bool sending() { return below_.sending(); }
  std::optional<wharf::message_view> poll() { return wharf::detail::poll(below_, current_); }

  void send(wharf::rank_id peer, std::vector<std::byte> data) {
    if (one_in(10)) return;
    if (one_in(10)) pass(peer, data);
    if (one_in(10))
      late_.push_back({peer, std::move(data)});
    else
      pass(peer, data);
    std::erase_if(late_, [&](const wharf::message& each) {
      return one_in(8) && (pass(each.source, each.data), true);
    });
  }

 private:
  bool one_in(unsigned count) { return random_() % count == 0; }
  void pass(wharf::rank_id peer, wharf::const_bytes data) {
    wharf::detail::try_send(below_, peer, data, {});
  }

  Below below_;
  std::mt19937 random_;
  std::vector<wharf::message> late_;
  std::vector<std::byte> current_;
};

}  // namespace test
