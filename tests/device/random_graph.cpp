#include "device/random_graph.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <deque>
#include <random>
#include <stdexcept>
#include <vector>

namespace test {
namespace {

using wharf::device_kind;
using wharf::placement;

struct modelled_array {
  explicit modelled_array(bool borrowed)
      : array(borrowed ? words::borrow(memory) : words(array_length)) {}

  std::vector<std::uint32_t> memory = std::vector<std::uint32_t>(array_length);
  words array;
  std::vector<std::uint32_t> values = memory;
  std::vector<bool> spoiled = std::vector<bool>(array_length);
};

/// What should become of a task, and what did.
struct record {
  bool should_fail = false;
  int phase = 0;
  bool joins_previous = false;  // In a range.
  bool serial = false;

  std::atomic<int> calls = 0;
  int finished_as = 0;
  wharf::completion end;
};

class random_graph {
 public:
  random_graph(wharf::basic_pool& pool, unsigned seed, const kernel_maker& kernels)
      : pool_(pool), kernels_(kernels), random_(seed), has_failures_(seed % 3 == 0) {
    for (unsigned i = 0, count = 2 + pick(8); i < count; ++i) arrays_.emplace_back(one_in(4));
  }

  std::string run_round() {
    records_.clear();
    for (modelled_array& each : arrays_) {
      if (!one_in(2) && !has_failures_) continue;
      std::ranges::generate(each.values, [&] { return pick(1000); });
      std::ranges::copy(each.values, each.array.write().begin());
      each.spoiled.assign(array_length, false);
    }
    for (int lists = 0; lists < 4; ++lists) submit_list();
    bool threw = false;
    try {
      pool_.finish();
    } catch (const std::exception&) {
      threw = true;
    }
    if (threw != std::ranges::any_of(records_, &record::should_fail)) return "finish() was wrong";
    const std::string problem = check_records();
    return problem.empty() ? check_values() : problem;
  }

 private:
  std::uint32_t pick(std::size_t limit) { return static_cast<std::uint32_t>(random_() % limit); }
  bool one_in(unsigned chances) { return pick(chances) == 0; }

  device_kind pick_kinds() {
    if (!kernels_) return device_kind::host;
    if (pool_.device_count(device_kind::host) == 0) return device_kind::opencl;
    return static_cast<device_kind>(1 + pick(3));
  }

  void submit_list() {
    wharf::task_pool tasks;
    for (unsigned left = 1 + pick(20); left > 0; --left) {
      if (one_in(6))
        feed_range(tasks);
      else
        tasks.feed(make_task(pick_kinds(), true, false));
    }
    if (!tasks.ranges().empty() || one_in(2)) return pool_.enqueue(tasks);
    while (const wharf::task* next = tasks.next()) pool_.submit(*next);
  }

  void feed_range(wharf::task_pool& tasks) {
    const bool serial = one_in(2);
    if (serial)
      tasks.begin_serial();
    else
      tasks.begin_same_device();
    const device_kind kinds = pick_kinds();
    for (unsigned i = 0, count = pick(6); i < count; ++i) {
      tasks.feed(make_task(kinds, false, serial && i > 0 && records_.back().should_fail));
      records_.back().joins_previous = i > 0;
      records_.back().serial = serial;
    }
    tasks.end_range();
  }

  wharf::task make_task(device_kind kinds, bool free, bool doomed) {
    const std::size_t source = pick(arrays_.size());
    modelled_array& from = arrays_[source];
    modelled_array& to = arrays_[(source + 1 + pick(arrays_.size() - 1)) % arrays_.size()];
    const std::uint32_t count = one_in(2) ? array_length : 16 * (1 + pick(array_length / 16));
    const operation op{
        pick(array_length - count + 1), pick(array_length - count + 1), count, pick(1000), pick(2),
        has_failures_ && one_in(25)};

    wharf::array_use input = wharf::in(from.array).slice(op.from_first, count);
    wharf::array_use output = op.keeps != 0 ? wharf::inout(to.array) : wharf::out(to.array);
    if (one_in(5)) output = output.download();
    if (one_in(10)) output = output.zero_copy();
    if (one_in(10)) input = input.zero_copy();
    wharf::task work{.cost = static_cast<double>(count),
                     .data = {input, output.slice(op.to_first, count)}};
    if (kinds != device_kind::host) work = kernels_(op, input, output.partial());
    if (kinds != device_kind::opencl) work.host = host_body(op, from.array, to.array);
    if (free) place(work);

    record& noted = records_.emplace_back();
    noted.should_fail = model(op, from, to, doomed);
    work.sync_before = one_in(25);
    work.sync_after = one_in(25);
    noted.phase = phase_ += work.sync_before ? 1 : 0;
    phase_ += work.sync_after ? 1 : 0;
    work.callback = [this, &noted](const wharf::completion& end) {
      noted.end = end;
      noted.finished_as = finished_++;
      ++noted.calls;
    };
    return work;
  }

  void place(wharf::task& work) {
    const wharf::device_id device = pick(pool_.device_count());
    if (work.kernel && one_in(5))
      work.where = placement::split;
    else if (one_in(5) && (pool_.devices()[device].kind & work.kinds()) != device_kind::none)
      work.device = device;
  }

  static std::function<void()> host_body(operation op, const words& from, const words& to) {
    return [op, from, to] {
      if (op.fails) throw std::runtime_error("meant to fail");
      const auto input = from.read().subspan(op.from_first);
      const auto output = to.write().subspan(op.to_first);
      for (std::uint32_t i = 0; i < op.count; ++i)
        output[i] = mix(op.keeps != 0 ? output[i] : 0, input[i], op.salt);
    };
  }

  static bool model(const operation& op, const modelled_array& from, modelled_array& to,
                    bool fails) {
    for (std::uint32_t i = 0; i < op.count; ++i) {
      fails = fails || op.fails || from.spoiled[op.from_first + i] ||
              (op.keeps != 0 && to.spoiled[op.to_first + i]);
    }
    for (std::uint32_t i = 0; i < op.count; ++i) {
      std::uint32_t& value = to.values[op.to_first + i];
      value = mix(value * op.keeps, from.values[op.from_first + i], op.salt);
      to.spoiled[op.to_first + i] = fails;
    }
    return fails;
  }

  std::string check_records() const {
    int latest = -1;
    int latest_of_earlier_phases = -1;
    for (std::size_t i = 0; i < records_.size(); ++i) {
      const record& each = records_[i];
      const record& previous = records_[i > 0 ? i - 1 : 0];
      if (each.phase != previous.phase) latest_of_earlier_phases = latest;
      latest = std::max(latest, each.finished_as);
      const auto complaint = [&](const char* what) { return fmt::format("task {} {}", i, what); };
      if (each.calls != 1) return complaint("did not call back once");
      if ((each.end.failure != nullptr) != each.should_fail) return complaint("had the wrong fate");
      if (each.finished_as < latest_of_earlier_phases) return complaint("crossed a sync");
      if (!each.joins_previous) continue;
      if (each.end.device != previous.end.device) return complaint("left its range's device");
      if (each.serial && each.finished_as < previous.finished_as) return complaint("overtook");
    }
    return {};
  }

  std::string check_values() {
    for (const modelled_array& each : arrays_) {
      if (one_in(3)) continue;  // It stays on its devices for the next round.
      const auto actual = each.array.read();
      for (std::uint32_t i = 0; i < array_length; ++i)
        if (!each.spoiled[i] && actual[i] != each.values[i])
          return fmt::format("element {} is {}, not {}", i, actual[i], each.values[i]);
    }
    return {};
  }

  wharf::basic_pool& pool_;
  const kernel_maker& kernels_;
  std::mt19937 random_;
  bool has_failures_;
  std::deque<modelled_array> arrays_;
  std::deque<record> records_;
  int phase_ = 0;
  std::atomic<int> finished_ = 0;
};

}  // namespace

std::string check_random_graph(wharf::basic_pool& pool, unsigned seed,
                               const kernel_maker& kernels) {
  random_graph graph(pool, seed, kernels);
  for (int round = 0; round < 3; ++round) {
    const std::string problem = graph.run_round();
    if (!problem.empty()) return fmt::format("seed {}, round {}: {}", seed, round, problem);
  }
  return {};
}

unsigned stress_runs(unsigned quick) {
  const char* asked = std::getenv("WHARF_STRESS_RUNS");
  return asked ? static_cast<unsigned>(std::stoul(asked)) : quick;
}

}  // namespace test
