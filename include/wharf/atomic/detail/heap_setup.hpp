#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include <wharf/atomic/detail/heap_core.hpp>
#include <wharf/atomic/detail/heap_memory.hpp>
#include <wharf/atomic/detail/reclamation.hpp>
#include <wharf/atomic/detail/remote_objects.hpp>
#include <wharf/atomic/detail/survey.hpp>
#include <wharf/atomic/detail/words.hpp>
#include <wharf/core/hash.hpp>

namespace wharf::detail {

/// Has all ranks agree on a way that works for each, and gives the heap its memory. Every attempt
/// ends with a collective, so no rank gets a parcel for a heap that is not ready.
class heap_setup {
 public:
  static void run(heap_core& heap) {
    add_handlers<&ask_for_survey, &read_array, &renew_here, &serve_many, &serve_one, &survey_branch,
                 &take_back>();
    heap_setup setup(heap);
    const atomic_way wish = heap.options.way;
    const auto worked = [&](atomic_way way, const std::string& fault) {
      if (!fault.empty() && (way == wish || way == atomic_way::owner_calls))
        fail("cannot make a heap with atomic_way::{}: {}", name_of(way), fault);
      return fault.empty();
    };
    const bool any = wish == atomic_way::automatic;
    if (any || wish == atomic_way::shared_memory)
      if (worked(atomic_way::shared_memory, setup.share_memory())) return;
    if (wish == atomic_way::network || (any && setup.all_have(atomic_support::hardware)))
      if (worked(atomic_way::network, setup.use_network())) return;
    worked(atomic_way::owner_calls, setup.use_calls());
  }

 private:
  struct offer {
    std::uint64_t token;
    std::uint64_t host;
    std::uint64_t process;
    std::uint64_t capacity;
    std::uint32_t way;
    std::uint32_t support;
  };

  explicit heap_setup(heap_core& heap) : heap_(heap), port_(heap.port) {
    static const std::uint64_t host = stable_hash(host_key());
    static const std::uint64_t program = random_token();  // A fork copies it, but not the pid.
    offers_ = port_.all_gather(
        offer{heap.listing.token(), host, program ^ static_cast<std::uint64_t>(getpid()),
              heap.options.capacity, static_cast<std::uint32_t>(heap.options.way),
              static_cast<std::uint32_t>(network_words::support(port_))});
    if (!same(&offer::capacity) || !same(&offer::way))
      fail("all ranks must give a heap the same capacity and way");
    if (const std::size_t asked = heap.options.capacity;
        asked != 0 && (asked < 4 * kib || asked > std::size_t{1} << 46))
      fail("a heap's capacity must be from 4 KiB to 64 TiB, not {} bytes", asked);
    for (const offer& each : offers_) heap.tokens.push_back(each.token);
  }

  bool same(auto offer::* field) const {
    return std::ranges::all_of(offers_,
                               [&](const offer& each) { return each.*field == offers_[0].*field; });
  }

  bool all_have(atomic_support least) const {
    return std::ranges::min(offers_, {}, &offer::support).support >=
           static_cast<std::uint32_t>(least);
  }

  std::size_t capacity(std::size_t by_default = 1024 * mib) const {
    const std::size_t asked = offers_[0].capacity;
    return asked == 0 ? by_default : asked / cache_line * cache_line;
  }

  static std::string fault_of(const std::function<void()>& step) {
    try {
      step();
      return {};
    } catch (const std::exception& cause) {
      return cause.what();
    }
  }

  void install(atomic_way way, std::byte* memory, std::size_t capacity) {
    heap_.options.way = way;
    heap_.options.capacity = capacity;
    heap_.map = {memory, capacity, static_cast<std::uint32_t>(port_.rank()),
                 static_cast<std::uint32_t>(port_.size()), way == atomic_way::shared_memory};
    heap_.guards.attach(heap_.map);
    heap_.blocks.emplace(heap_.map, static_cast<std::uint32_t>(stable_hash(bytes_of(offers_[0]))));
  }

  std::string share_memory() {
    if (!same(&offer::host)) return "the ranks are not all on one host";
    const std::size_t part = heap_map::part_size(capacity());
    if (part > (std::size_t{1} << 47) / offers_.size()) return "the ranks' heaps are too large";
    std::pair<common_memory::handle, std::string> made;
    auto& [handle, fault] = made;
    if (port_.rank() == 0)
      fault = fault_of([&] {
        heap_.memory =
            common_memory::make(part * offers_.size(), same(&offer::process), made.first);
      });
    port_.broadcast(made);
    if (!fault.empty()) return fault;
    return first_nonempty(port_, fault_of([&] {
                            heap_.memory = common_memory::open(made.first);
                            install(atomic_way::shared_memory, heap_.memory.get(), capacity());
                          }));
  }

  std::string use_network() {
    if (!all_have(atomic_support::software)) return "the endpoint has no atomic operations";
    const std::size_t size = capacity(32 * mib);
    heap_.memory.reset();
    port_.barrier();
    std::string fault =
        first_nonempty(port_, fault_of([&] {
                         std::byte* const memory =
                             heap_.network.emplace(port_, heap_map::part_size(size)).memory();
                         std::fill_n(memory, heap_map::first_offset, std::byte{});
                         std::fill_n(memory + size, sizeof(rank_control), std::byte{});
                       }));
    if (fault.empty()) {
      heap_.network->meet(port_.all_gather(heap_.network->own_card()));
      install(atomic_way::network, heap_.network->memory(), size);
      fault = first_nonempty(port_, fault_of([&] {
                               probe(port_.rank(), 0);
                               probe((port_.rank() + 1) % port_.size(), 8);
                             }));
    }
    if (!fault.empty()) heap_.network.reset();
    return fault;
  }

  /// Providers advertise operations that they lack. The first bytes of a heap hold no object.
  void probe(rank_id peer, std::uint64_t offset) {
    struct step {
      atomic_op op;
      std::uint64_t operand;
      std::uint64_t before;
    };
    using enum atomic_op;
    constexpr std::uint64_t high = std::uint64_t{1} << 63;
    for (const auto& [op, operand, before] :
         {step{add, 5, 0}, step{compare_exchange, high, 5}, step{bit_or, 3, high},
          step{bit_xor, 1, high + 3}, step{bit_and, 6, high + 2}, step{exchange, 7, 2},
          step{load, 0, 7}})
      if (heap_.network->start(peer, offset, op, operand, before).get(std::chrono::seconds(30)) !=
          before)
        fail("the endpoint's atomic operations give wrong results");
  }

  std::string use_calls() {
    return first_nonempty(port_, fault_of([&] {
                            heap_.memory = private_memory(heap_map::part_size(capacity()));
                            install(atomic_way::owner_calls, heap_.memory.get(), capacity());
                          }));
  }

  heap_core& heap_;
  basic_port& port_;
  std::vector<offer> offers_;
};

}  // namespace wharf::detail
