// The pipeline on a pool with OpenCL devices.

#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include <wharf/opencl.hpp>
#include <wharf/repack/copy/device_pace.hpp>

#include "repack/harness.hpp"

using namespace test;
using wharf::device_use;
using wharf::mib;

namespace {

/// Prefers OpenCL devices, however slow: a host thread gets only what none of them can run.
class devices_first {
 public:
  static void add_device(wharf::device_id) {}
  void push(const wharf::ready_task& task) {
    (task.runs_on(wharf::device_kind::opencl) ? for_devices_ : for_threads_).push_back(task.id);
  }
  std::optional<wharf::task_id> next(wharf::device_id device, const wharf::device_view& view) {
    auto& queue = view.kind(device) == wharf::device_kind::host ? for_threads_ : for_devices_;
    if (queue.empty()) return std::nullopt;
    const wharf::task_id id = queue.front();
    queue.pop_front();
    return id;
  }

 private:
  std::deque<wharf::task_id> for_devices_;
  std::deque<wharf::task_id> for_threads_;
};

template <class Scheduler = wharf::earliest_finish>
job on_devices(std::size_t count = 1, const wharf::opencl_device_options& settings = {},
               int ranks = 1) {
  const auto make_pool = [=](const wharf::repack_options& options) {
    const std::vector<cl::Device> found = wharf::find_opencl_devices();
    std::vector<wharf::opencl_device> devices;
    while (devices.size() < count) devices.emplace_back(found.at(0), settings);
    return std::make_shared<
        wharf::device_pool<Scheduler, wharf::host_backend, wharf::opencl_backend>>(
        wharf::host_backend(options.threads), wharf::opencl_backend(devices));
  };
  return {.ranks = ranks, .make_pool = make_pool};
}

wharf::repack_options using_devices(device_use use, std::string_view requests,
                                    std::size_t memory = 512 * mib) {
  return asking(requests, {.memory = memory, .devices = {use}});
}

std::uint64_t device_bytes(const wharf::repack_report& report) {
  std::uint64_t sum = 0;
  for (const wharf::rank_report& each : report.ranks) sum += each.device_bytes;
  return sum;
}

constexpr std::uint64_t array_bytes = 2'400'000;

struct with_array : in_folder {
  with_array() { make_dataset(create_file(), "x", {.extent = {600, 1000}, .chunk = {20, 1000}}); }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(devices, with_array)

BOOST_AUTO_TEST_CASE(forced_devices_encode_every_chunk_within_the_size_limit) {
  std::mt19937 engine(1);
  std::vector<double> values(600'000);
  for (double& count : values) count = std::poisson_distribution(30)(engine);
  const auto write = [&](const char* name, const list_tuner& tune) {
    write_all(
        make_dataset(create_file(name), "x",
                     {.extent = {600, 1000}, .chunk = {20, 1000}, .tune = tune, .written = false}),
        H5T_NATIVE_DOUBLE, values.data());
  };
  write("in.h5", {});
  for (const unsigned level : {1U, 6U}) {
    const std::string requests = "-f SHUF -f GZIP=" + std::to_string(level);
    const auto report = repack_same(using_devices(device_use::forced, requests), on_devices());
    BOOST_TEST(device_bytes(report) == array_bytes);
    BOOST_TEST(warnings_of(report) == "");
    write("zlib.h5", gzip(level, true));
    BOOST_TEST(100 * storage_of("x").bytes <= 102 * storage_of("x", "zlib.h5").bytes);
  }
}

BOOST_AUTO_TEST_CASE(the_host_runs_the_filters_around_the_kernels) {
  for (const char* requests :
       {"-f GZIP=4", "-f FLET -f SHUF -f GZIP=4", "-f SHUF -f FLET -f GZIP=4",
        "-f SHUF -f GZIP=4 -f FLET", "-f GZIP=4 -l CHUNK=77x333"}) {
    const auto report = repack_same(using_devices(device_use::forced, requests), on_devices());
    BOOST_CHECK_MESSAGE(device_bytes(report) >= array_bytes, requests);
  }
  for (const char* requests : {"-f GZIP=0", "-f SHUF -f FLET", "-l CONTI"})
    BOOST_TEST(
        device_bytes(repack_same(using_devices(device_use::forced, requests), on_devices())) == 0U);
}

BOOST_AUTO_TEST_CASE(one_batch_holds_many_datasets_and_leaves_constants_to_the_host) {
  {
    const handle file = create_file();
    for (hsize_t i = 0; i < 100; ++i)
      make_dataset(file, "d" + std::to_string(i), {.extent = {2000 + i}});
    make_dataset(file, "shuffled", {.extent = {9000}, .chunk = {3000}, .tune = gzip(1, true)});
    const std::vector<int> zeros(50'000);
    write_all(make_dataset(file, "zeros", {.extent = {50'000}, .written = false}), H5T_NATIVE_INT,
              zeros.data());
  }
  const auto report =
      repack_same(using_devices(device_use::forced, "-f SHUF -f GZIP=5"), on_devices());
  BOOST_TEST(device_bytes(report) == 4U * (100 * 2000 + 99 * 50 + 9000));
  BOOST_TEST(report.ranks[0].device_bytes_refused == 200'000U);
}

BOOST_AUTO_TEST_CASE(ranks_and_devices_share_the_work_within_a_small_budget) {
  auto options = using_devices(device_use::forced, "-f SHUF -f GZIP=4", 24 * mib);
  options.split_elements = 1000;
  const auto report = repack_same(options, on_devices(2, {}, 2));
  BOOST_TEST(device_bytes(report) == array_bytes);
  for (const wharf::rank_report& each : report.ranks) {
    BOOST_TEST(each.device_bytes > 0U);
    BOOST_TEST(each.peak_memory <= options.memory);
  }
}

BOOST_AUTO_TEST_CASE(a_staged_cell_goes_to_the_devices) {
  const auto options = using_devices(device_use::forced, "-f GZIP=4 -l CHUNK=600x10", 16 * mib);
  const auto report = repack_same(options, on_devices());
  BOOST_TEST(device_bytes(report) == array_bytes);
  BOOST_TEST(report.ranks[0].peak_memory <= options.memory);
}

BOOST_AUTO_TEST_CASE(a_chunk_too_large_for_a_batch_stays_on_the_host) {
  auto options = using_devices(device_use::forced, "-f GZIP=4 -l CHUNK=600x1000", 64 * mib);
  const auto report = repack_same(options, on_devices());
  BOOST_TEST(device_bytes(report) == 0U);
  BOOST_TEST(warnings_of(report).contains("more memory"));
  options.devices.own_memory = 256 * mib;
  BOOST_TEST(device_bytes(repack_same(options, on_devices())) == array_bytes);
}

BOOST_AUTO_TEST_CASE(a_scheduler_may_send_a_batch_to_a_device_or_to_a_thread) {
  const auto options = using_devices(device_use::scheduled, "-f SHUF -f GZIP=4");
  BOOST_TEST(device_bytes(repack_same(options, on_devices<devices_first>())) > 0U);
  // Its first batch goes to a thread, while the device is timed on a copy.
  BOOST_TEST(device_bytes(repack_same(options, on_devices())) < array_bytes);
}

BOOST_AUTO_TEST_CASE(a_device_that_fails_is_an_error_only_when_forced) {
  const job broken = on_devices<devices_first>(1, {.memory_limit = 1000});
  const auto report = repack_same(using_devices(device_use::scheduled, "-f GZIP=4"), broken);
  BOOST_TEST(device_bytes(report) == 0U);
  BOOST_TEST(warnings_of(report).contains("without the OpenCL devices"));
  BOOST_TEST(refusal(using_devices(device_use::forced, "-f GZIP=4"), broken).contains("too large"));
  BOOST_TEST(refusal(using_devices(device_use::forced, "-f GZIP=4")).contains("the pool has none"));
}

BOOST_AUTO_TEST_CASE(cancelling_waits_for_the_batches_and_changes_nothing) {
  auto options = using_devices(device_use::forced, "-f GZIP=4", 16 * mib);
  options.progress = [](const wharf::repack_progress& progress) { return progress.done == 0; };
  BOOST_TEST(refusal(options, on_devices()).contains("cancelled"));
}

BOOST_AUTO_TEST_CASE(a_short_run_opens_no_device) {
  std::atomic<int> opened = 0;
  auto options = using_devices(device_use::when_worthwhile, "-f GZIP=1");
  options.devices.open = [&] {
    ++opened;
    return std::size_t{0};
  };
  BOOST_TEST(warnings_of(repack_same(options)).contains("too short"));
  BOOST_TEST(opened == 0);
  options.devices.use = device_use::never;
  BOOST_TEST(device_bytes(repack_same(options, on_devices<devices_first>())) == 0U);
}

BOOST_AUTO_TEST_CASE(a_trial_needs_a_long_run_and_each_loss_doubles_the_pause) {
  wharf::detail::device_pace pace(100'000 * mib, 2);
  pace.count(5000 * mib);
  BOOST_TEST(!pace.affords_building(0.5));
  BOOST_TEST(pace.affords_building(2));
  BOOST_TEST(!pace.affords_timing(2, 6, mib));
  BOOST_TEST(pace.affords_timing(4, 6, mib));
  BOOST_TEST(!pace.affords_timing(4, 9, mib));
  BOOST_TEST(!pace.affords_timing(4, 6, 32 * mib));

  std::size_t batches = 0;
  for (std::size_t done = 0; done < 50'000; ++done, pace.count(mib)) {
    if (pace.batch_size() == 0) continue;
    ++batches;
    pace.note_batch(false);
  }
  BOOST_TEST(batches > 50U);
  BOOST_TEST(batches < 120U);
  pace.note_batch(true);
  BOOST_TEST(pace.batch_size() >= 32 * mib);
}

BOOST_AUTO_TEST_SUITE_END()
