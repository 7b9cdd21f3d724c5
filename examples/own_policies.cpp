// Repacks on two ranks, here threads, with a policy of one's own for each of the four concepts:
// example-own_policies IN OUT

#include <deque>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include <wharf/repack.hpp>

namespace {

/// An EndpointPolicy: a locked queue in each direction.
class queue_endpoint {
 public:
  struct wire {
    std::mutex mutex;
    std::array<std::deque<wharf::message>, 2> queues;
  };

  queue_endpoint(wire& shared, wharf::rank_id rank) : wire_(shared), rank_(rank) {}
  queue_endpoint(const queue_endpoint&) = delete;
  queue_endpoint& operator=(const queue_endpoint&) = delete;
  ~queue_endpoint() { send(1 - rank_, {}); }

  wharf::rank_id rank() const { return rank_; }
  static wharf::rank_id size() { return 2; }
  static bool sending() { return false; }

  void send(wharf::rank_id peer, std::vector<std::byte> data) {
    const std::scoped_lock lock(wire_.mutex);
    wire_.queues[static_cast<std::size_t>(peer)].push_back({rank_, std::move(data)});
  }

  std::optional<wharf::message> poll() {
    const std::scoped_lock lock(wire_.mutex);
    auto& queue = wire_.queues[static_cast<std::size_t>(rank_)];
    if (queue.empty()) return std::nullopt;
    wharf::message next = std::move(queue.front());
    queue.pop_front();
    return next;
  }

 private:
  wire& wire_;
  wharf::rank_id rank_;
};

/// A Scheduler: the newest task first, while its data is in a cache.
class newest_first {
 public:
  static void add_device(wharf::device_id) {}
  void push(wharf::ready_task task) { ready_.push_back(task.id); }

  std::optional<wharf::task_id> next(wharf::device_id) {
    if (ready_.empty()) return std::nullopt;
    const wharf::task_id newest = ready_.back();
    ready_.pop_back();
    return newest;
  }

 private:
  std::vector<wharf::task_id> ready_;
};

/// An AtomicStrategy: 8 bits of rank below the offset.
struct rank_in_low_byte {
  using word = std::uint64_t;
  static constexpr unsigned generation_bits = 0;

  static word encode(wharf::global_address address) {
    if (address.rank > 0xff || address.offset >> 56 != 0) wharf::fail("the address does not fit");
    return address.offset << 8 | address.rank;
  }
  static wharf::global_address decode(word bits) {
    return wharf::global_address::at(static_cast<std::uint32_t>(bits & 0xff), bits >> 8);
  }
};

/// An ObjectPartitioner: work stealing, but from the end of the file to its start.
class backwards {
 public:
  void start(wharf::work_list units, wharf::basic_port& port) {
    reversed_.assign(units.rbegin(), units.rend());
    inner_.start(reversed_, port);
  }

  std::optional<wharf::unit_id> next() {
    const std::optional<wharf::unit_id> unit = inner_.next();
    return unit ? reversed_.size() - 1 - *unit : unit;
  }

 private:
  std::vector<wharf::work_unit> reversed_;
  wharf::work_stealing<rank_in_low_byte> inner_;
};

bool run_rank(queue_endpoint::wire& wire, wharf::rank_id rank, const char* in,
              const char* out) try {
  wharf::parcelport<queue_endpoint> port{wire, rank};
  wharf::device_pool<newest_first, wharf::host_backend> pool{wharf::host_backend(1)};
  wharf::repack_pipeline pipeline{backwards{}, port, pool};
  const auto report = pipeline.run(in, out, {.filters = {wharf::gzip{4}}, .verify = true});
  if (rank == 0) fmt::print("{} bytes became {}\n", report.input_bytes, report.output_bytes);
  return true;
} catch (const std::exception& cause) {
  std::fprintf(stderr, "rank %d: %s\n", rank, cause.what());
  return false;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return std::fprintf(stderr, "usage: %s IN OUT\n", argv[0]), 2;
  queue_endpoint::wire wire;
  const std::jthread other([&] { run_rank(wire, 1, argv[1], argv[2]); });
  return run_rank(wire, 0, argv[1], argv[2]) ? 0 : 1;
}
