// Times the atomic objects beside the standard library's and MPI's, in two processes on one host.

#include <array>
#include <atomic>
#include <chrono>
#include <memory>
#include <thread>
#include <vector>

#include <wharf/atomic.hpp>
#include <wharf/fabric.hpp>
#include <wharf/mpi.hpp>

#include "baselines.hpp"
#include "parcelport/work.hpp"
#include "support/pair.hpp"

namespace {

using bench::pair_rank;
using bench::pair_work;
using bench::race;
using bench::rates;
using bench::require;
using wharf::atomic_way;
using wharf::global_ptr;
using counter = wharf::global_atomic<std::int64_t>;

template <class Endpoint = wharf::shm_endpoint>
struct job {
  explicit job(atomic_way way = atomic_way::automatic) : heap(port, {.way = way}) {}
  job(const job&) = delete;
  job& operator=(const job&) = delete;
  ~job() { port.quiesce(); }  // NOLINT(bugprone-exception-escape)

  /// Rank 0 does `work`, while rank 1 serves.
  pair_work served(const pair_work& work) {
    return [=, this](long count) {
      if (port.rank() == 0) work(count);
      port.barrier();
    };
  }

  wharf::parcelport<Endpoint> port{wharf::mpi_bootstrap{}};
  wharf::global_heap heap;
};

/// Rank 0 does `work`, while rank 1 sleeps or, if it `serves`, keeps MPI going.
pair_work alone(const pair_work& work, bool serves = false) {
  return [=](long count) {
    if (pair_rank() == 0) {
      work(count);
      MPI_Send(nullptr, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
      return;
    }
    for (int ended = 0; ended == 0 && !serves;) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      MPI_Iprobe(0, 0, MPI_COMM_WORLD, &ended, MPI_STATUS_IGNORE);
    }
    MPI_Recv(nullptr, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  };
}

/// Each compare-exchange puts in the next of a ring of values. The word starts as the first.
template <class Atomic, class Value>
pair_work swaps(Atomic& word, const std::array<Value, 4>& ring) {
  return [&word, ring, place = 0UL](long count) mutable {
    long done = 0;
    std::size_t now = place;
    for (long i = 0; i < count; ++i, ++now) {
      Value expected = ring[now % 4];
      done += word.compare_exchange_strong(expected, ring[(now + 1) % 4]) ? 1 : 0;
    }
    place = now;
    require(done == count);
  };
}

/// Keeps one `swaps`, which has state, for all copies.
pair_work shared(pair_work work) {
  return [kept = std::make_shared<pair_work>(std::move(work))](long count) { (*kept)(count); };
}

rates cas_local(double seconds) {
  std::array<int, 4> items{};
  const std::array ring{items.data(), &items[1], &items[2], &items[3]};
  wharf::local_atomic_object<int> ours(ring[0]);
  std::atomic<int*> theirs(ring[0]);
  return race(alone(shared(swaps(ours, ring))), alone(shared(swaps(theirs, ring))), seconds);
}

rates cas_aba(double seconds) {
  std::array<int, 2> items{};
  const auto loop = [&](const auto& word, auto swap) {
    return alone([&items, &word, swap](long count) {
      const std::uint64_t first = word.load().count;
      for (std::size_t i = 0; std::cmp_less(i, count); ++i) swap(word.load(), &items[i % 2]);
      require(std::cmp_equal(word.load().count - first, count));
    });
  };
  using pair = wharf::counted<int*>;
  wharf::local_aba_object<int> ours;
  std::atomic<pair> theirs;
  return race(loop(ours, [&](pair seen, int* next) { ours.compare_exchange_strong(seen, next); }),
              loop(theirs,
                   [&](pair seen, int* next) {
                     theirs.compare_exchange_strong(seen, {next, seen.count + 1});
                   }),
              seconds);
}

/// A word and four objects, all of rank 1.
template <class Strategy>
struct peer_word {
  explicit peer_word(wharf::global_heap& heap) : ring(make_ring(heap)), word(heap, 1, ring[0]) {}

  static std::array<global_ptr<int>, 4> make_ring(wharf::global_heap& heap) {
    std::array all{heap.make<int>(), heap.make<int>(), heap.make<int>(), heap.make<int>()};
    heap.port().broadcast(all, 1);
    return all;
  }

  pair_work work() { return shared(swaps(word, ring)); }

  std::array<global_ptr<int>, 4> ring;
  wharf::global_atomic_object<int, Strategy> word;
};

template <class Strategy, class Endpoint = wharf::shm_endpoint, atomic_way Way = atomic_way{}>
rates cas_global(double seconds) {
  job<Endpoint> ours(Way);
  peer_word<Strategy> peer(ours.heap);
  bench::mpi_word theirs;
  return race(ours.served(peer.work()),
              alone(shared(swaps(theirs, std::array<std::int64_t, 4>{0, 1, 2, 3})), true), seconds);
}

rates cas_descriptor(double seconds) {
  job both;
  peer_word<wharf::descriptor_table> ours(both.heap);
  peer_word<wharf::compressed_pointer> theirs(both.heap);
  return race(alone(ours.work()), alone(theirs.work()), seconds);
}

/// Two threads each call `read` half of the times. `write` runs once in `period` of one's reads.
pair_work two_readers(long period, auto read, auto write) {
  return alone([=](long count) {
    const auto reader = [&](bool writes) {
      long sum = 0;
      for (long left = count / 2; left > 0; left -= period) {
        for (long i = std::min(left, period); i > 0; --i) sum += read();
        if (writes) write();
      }
      require(sum == count / 2 * 7);
    };
    const std::jthread other(reader, false);
    reader(true);
  });
}

template <long Period = LONG_MAX>
rates read_protected(double seconds) {
  job own;
  wharf::global_heap& heap = own.heap;
  const wharf::global_atomic_object<long> ours(heap, 0, heap.make<long>(7));
  std::atomic theirs = std::make_shared<long>(7);
  const auto read = [&] {
    const wharf::heap_guard guard = heap.pin();
    return heap.read(ours.load());
  };
  return race(
      two_readers(Period, read, [&] { heap.retire(ours.exchange(heap.make<long>(7))); }),
      two_readers(
          Period, [&] { return *theirs.load(); }, [&] { theirs = std::make_shared<long>(7); }),
      seconds);
}

/// `add(results)` does as many fetch-adds at once as there are results.
template <std::size_t Width>
pair_work additions(auto add) {
  return [add, total = std::make_shared<std::int64_t>(0)](long count) {
    for (std::array<std::int64_t, Width> results{}; count > 0; --count) {
      add(results);
      const auto sum = static_cast<std::uint64_t>(std::reduce(results.begin(), results.end()));
      require(sum == bench::sum_below(*total + long{Width}) - bench::sum_below(*total));
      *total += long{Width};
    }
  };
}

enum class manner : std::uint8_t { waiting, batch, futures };

template <manner How, class Endpoint = wharf::fabric_msg, atomic_way Way = atomic_way::owner_calls>
rates add_tcp(double seconds) {
  constexpr std::size_t width = How == manner::waiting ? 1 : 64;
  job<Endpoint> own(Way);
  const counter word(own.heap, 1);
  wharf::atomic_batch batch(own.heap);
  const auto ours = [&](std::array<std::int64_t, width>& results) {
    const auto all_at_once = [&](auto&& how) {
      std::vector<decltype(word.fetch_add(1, how))> started;
      started.reserve(width);
      while (started.size() < width) started.push_back(word.fetch_add(1, how));
      batch.run();
      std::ranges::transform(started, results.begin(), [](auto& each) { return each.get(); });
      batch.clear();
    };
    if constexpr (How == manner::waiting) results[0] = word.fetch_add(1);
    if constexpr (How == manner::batch) all_at_once(batch);
    if constexpr (How == manner::futures) all_at_once(wharf::async);
  };
  const bench::mpi_word other;
  const auto theirs = [&](std::array<std::int64_t, width>& results) {
    constexpr std::int64_t one = 1;
    for (std::int64_t& each : results) other.start_add(one, each);
    other.flush();
  };
  return race(own.served(additions<width>(ours)), alone(additions<width>(theirs), true), seconds);
}

enum class traffic : std::uint8_t { pairs, bursts, one_way };

/// `count` pushes and as many pops, shared between the ranks.
template <traffic Kind>
pair_work queue_work(const auto& queue) {
  return [&queue](long count) {
    constexpr long burst = Kind == traffic::pairs ? 1 : 100;
    const bool pushes = Kind != traffic::one_way || pair_rank() == 0;
    const bool pops = Kind != traffic::one_way || pair_rank() == 1;
    std::int64_t balance = 0;
    for (long left = Kind == traffic::one_way ? count : count / 2; left > 0; left -= burst) {
      const long now = std::min(left, burst);
      for (long i = 0; pushes && i < now; ++i) queue.push(left + i), balance += left + i;
      for (long i = 0; pops && i < now;)
        if (const std::optional<std::int64_t> value = queue.pop()) ++i, balance -= *value;
    }
    MPI_Allreduce(MPI_IN_PLACE, &balance, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    require(balance == 0);
  };
}

using global_queue = wharf::global_queue<std::int64_t>;
using global_stack = wharf::global_stack<std::int64_t>;

template <traffic Kind, class Container = global_queue>
rates queue(double seconds) {
  job own;
  const Container ours(own.heap);
  const bench::locked_queue theirs;
  return race(queue_work<Kind>(ours), queue_work<Kind>(theirs), seconds);
}

/// Rank 1 pushes and pops, and rank 0 holds the container.
template <class Container>
rates far_container(double seconds) {
  job<wharf::fabric_msg> own(atomic_way::owner_calls);
  const Container ours(own.heap);
  const bench::locked_queue theirs;
  const auto work = [](const auto& container, auto finish) {
    return [&container, finish](long count) {
      for (std::int64_t i = 0; pair_rank() == 1 && i < count; ++i) {
        container.push(i);
        require(container.pop() == i);
      }
      finish();
    };
  };
  return race(work(ours, [&] { own.port.barrier(); }),
              work(theirs, [] { MPI_Barrier(MPI_COMM_WORLD); }), seconds);
}

rates set_up(double seconds) {
  job own;
  return race(
      [&](long count) {
        while (count-- > 0) {
          wharf::global_heap heap(own.port);
          require(counter(heap, 0).fetch_add(1) < 2);
        }
      },
      [](long count) {
        while (count-- > 0) const bench::window made(1);
      },
      seconds);
}

}  // namespace

int main(int argc, char** argv) {
  using wharf::descriptor_table;
  using enum manner;
  using enum traffic;
  const bench::command memory{"--mca", "osc", "sm"};
  const bench::command threads{"--bind-to", "none"};
  const bench::command tcp{"--mca", "osc", "pt2pt", "--mca", "btl", "tcp,self"};
  constexpr std::nullopt_t extra = std::nullopt;
  constexpr atomic_way network = atomic_way::network;
  return bench::pair_main(
      argc, argv,
      {{"cas-local", "M/s", 1e-6, 0.95, memory, cas_local},
       {"cas-aba", "M/s", 1e-6, 2, memory, cas_aba},
       {"cas-global", "M/s", 1e-6, 4, memory, cas_global<descriptor_table>},
       {"cas-descriptor", "M/s", 1e-6, 0.9, memory, cas_descriptor},
       {"read-protected", "M/s", 1e-6, 20, threads, read_protected<>},
       {"add-tcp", "k/s", 1e-3, 1.5, tcp, add_tcp<waiting>},
       {"add-tcp-batched", "k/s", 64e-3, 15, tcp, add_tcp<batch>},
       {"queue", "M/s", 2e-6, 3, memory, queue<pairs>},

       {"cas-remote-execution", "M/s", 1e-6, extra, memory, cas_global<wharf::remote_execution>},
       {"cas-mpi-window", "M/s", 1e-6, extra, memory,
        cas_global<descriptor_table, wharf::mpi_endpoint, network>},
       {"read-with-writes", "M/s", 1e-6, extra, threads, read_protected<100>},
       {"add-tcp-futures", "k/s", 64e-3, extra, tcp, add_tcp<futures>},
       {"add-tcp-libfabric", "k/s", 1e-3, extra, tcp, add_tcp<waiting, wharf::fabric_rdm, network>},
       {"add-tcp-mpi-window", "k/s", 1e-3, extra, tcp,
        add_tcp<waiting, wharf::mpi_endpoint, network>},
       {"queue-bursts", "M/s", 2e-6, extra, memory, queue<bursts>},
       {"queue-one-way", "M/s", 2e-6, extra, memory, queue<one_way>},
       {"stack", "M/s", 2e-6, extra, memory, queue<pairs, global_stack>},
       {"stack-bursts", "M/s", 2e-6, extra, memory, queue<bursts, global_stack>},
       {"stack-one-way", "M/s", 2e-6, extra, memory, queue<one_way, global_stack>},
       {"stack-tcp", "k/s", 2e-3, extra, tcp, far_container<global_stack>},
       {"queue-tcp", "k/s", 2e-3, extra, tcp, far_container<global_queue>},
       {"set-up", "k/s", 1e-3, extra, memory, set_up}});
}
