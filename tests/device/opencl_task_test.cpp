#include <algorithm>
#include <filesystem>
#include <vector>

#include <boost/test/unit_test.hpp>

#include "device/opencl_setup.hpp"
#include "support/folder.hpp"

namespace {

using namespace test;
using wharf::in, wharf::inout, wharf::out, wharf::opencl_backend, wharf::run_on;

struct one_device {
  wharf::opencl_device device = devices(1)[0];
  words x = counting();
  words y = counting();

  std::size_t uploaded() const { return device.statistics().bytes_uploaded; }
  std::size_t downloaded() const { return device.statistics().bytes_downloaded; }
  std::string failure_of(const wharf::task& work) const {
    return error_of([&] { run_on(device, work); });
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(tasks, one_device)

BOOST_AUTO_TEST_CASE(a_task_runs_again_and_moves_and_sets_only_what_changed) {
  std::uint32_t amount = 5;
  const wharf::task work = kernels.task("add", {array_length, 16}, in(x), inout(y), amount);
  amount = 0;
  for (int run = 0; run < 3; ++run) run_on(device, work);
  BOOST_TEST(uploaded() == 2 * array_bytes);
  BOOST_TEST(downloaded() == amount);
  BOOST_TEST(device.statistics().arguments_set == 3U);
  BOOST_TEST((is_line(x, 1, 0) && is_line(y, 4, 15) && is_line(y, 4, 15)));
  BOOST_TEST(downloaded() == array_bytes);

  std::ranges::fill(x.write(), 1);
  run_on(device, work);
  BOOST_TEST(uploaded() == 3 * array_bytes);
  BOOST_TEST(is_line(y, 4, 21));
  BOOST_TEST(device.statistics().programs_compiled == 1U);
}

BOOST_AUTO_TEST_CASE(partial_and_out_move_only_what_is_needed) {
  run_on(device, kernels.task("blend", {32, 16, 64}, in(x).partial(), out(y).partial().download(),
                              0U, 1U, 0U));
  BOOST_TEST(uploaded() == 32 * 4U);
  BOOST_TEST(downloaded() == 32 * 4U);
  const auto result = y.read();
  BOOST_TEST((std::vector{result[63], result[64], result[95], result[96]} ==
              std::vector{63U, 64U * 7 + 1, 95U * 7 + 1, 96U}));
  BOOST_TEST(downloaded() == 32 * 4U);
}

BOOST_AUTO_TEST_CASE(zero_copy_moves_nothing_on_a_device_that_shares_memory) {
  run_on(device, add(in(x).zero_copy(), inout(y).zero_copy(), 1));
  BOOST_TEST(is_line(y, 2, 1));
  const bool shares = device.handle().getInfo<CL_DEVICE_HOST_UNIFIED_MEMORY>() != 0;
  BOOST_TEST(uploaded() + downloaded() == (shares ? 0 : 3 * array_bytes));
}

BOOST_AUTO_TEST_CASE(borrowed_memory_is_the_callers_between_tasks) {
  std::vector<std::uint32_t> mine(array_length, 1);
  const wharf::task work = add(in(x), inout(words::borrow(mine)));
  run_on(device, work);
  BOOST_TEST(mine[9] == 10U);
  mine[9] = 100;
  run_on(device, work);
  BOOST_TEST(mine[9] == 109U);
}

BOOST_AUTO_TEST_CASE(borrowed_memory_is_the_callers_from_the_callback_on) {
  std::vector<std::uint32_t> mine(array_length, 1);
  const wharf::task again = add(in(x), inout(words::borrow(mine)));
  wharf::device_pool<wharf::greedy, wharf::opencl_backend> pool{wharf::opencl_backend({device})};
  wharf::task first = again;
  first.callback = [&](auto&) {
    mine[9] = 100;
    pool.submit(again);
  };
  pool.submit(first);
  pool.finish();
  BOOST_TEST(mine[9] == 109U);
}

BOOST_AUTO_TEST_CASE(several_kernels_give_results_of_varying_size) {
  std::ranges::fill(x.write().subspan(16), 1);  // With y, 8 odd sums in each slot but the first.
  const words kept(array_length);
  const words counts(array_length / 16);
  wharf::task work = wharf::in_sequence(
      {add(in(x), inout(y)),
       kernels.task("keep_odd", {array_length, 16}, in(y), out(kept).counted_by(counts),
                    out(counts), wharf::local_memory{64})});
  std::vector<std::uint32_t> seen;
  work.callback = [&](auto&) {
    seen = {counts.read()[0], counts.read()[15], kept.read()[16], kept.read()[247]};
  };
  run_on(device, work);
  BOOST_TEST(seen == (std::vector{0U, 8U, 17U, 255U}), boost::test_tools::per_element());
  BOOST_TEST(downloaded() == (16 + 15 * 8) * 4U);

  const auto too_many =
      kernels.task("add", {16, 16}, out(kept).counted_by(counts), inout(counts), 99U);
  TEST_CONTAINS(failure_of(too_many), "exceeds its slot of 16");
  TEST_CONTAINS(failure_of(add(in(x), out(y).counted_by(counts))), "must write all the counts");
}

BOOST_AUTO_TEST_CASE(counted_results_survive_an_eviction_within_their_batch) {
  device_only_pool<> pool{opencl_backend(devices(1, {.memory_limit = 4 * array_bytes}))};
  for (std::uint32_t round = 0; round < 20; ++round) {  // Timed tasks share a batch.
    const words from = counting(2 * round + 1);
    constexpr std::size_t twice = std::size_t{2} * array_length;
    const words kept(twice);
    const words counts(array_length / 16);
    wharf::task_pool tasks;
    tasks.feed(kernels.task("keep_odd", {array_length, 16}, in(from),
                            out(kept).slice(0, array_length).counted_by(counts), out(counts),
                            wharf::local_memory{64}));
    tasks.feed(add(in(words(twice)), inout(words(twice))));
    tasks.feed(kernels.task("blend", {array_length, 16, array_length}, in(from),
                            out(kept).partial(), 0U - std::uint32_t{array_length}, 0U, 0U));
    pool.enqueue(tasks);
    pool.finish();
    BOOST_TEST_REQUIRE(kept.read()[0] == 2 * round + 1);
  }
}

BOOST_AUTO_TEST_CASE(a_host_body_fetches_its_inputs_and_not_what_its_kernels_pass_on) {
  mixed_pool<> pool{wharf::host_backend(1), opencl_backend({device})};
  const words between(array_length);
  const wharf::task copy =
      kernels.task("blend", {array_length, 16}, in(x), out(between), 0U, 0U, 0U);
  wharf::task work = wharf::in_sequence({copy, add(in(between), inout(y))});
  pool.submit(work);
  work.host = [&] { ++y.write()[1]; };
  work.device = 0;
  pool.submit(work).get();
  BOOST_TEST(downloaded() == array_bytes);
  BOOST_TEST(y.read()[1] == 9U);

  pool.submit(add(in(x), inout(y)));
  pool.submit({[&] { y.write()[0] = y.read()[1]; }, 1, {out(y), in(y)}});
  BOOST_TEST(y.read()[0] == 10U);
}

BOOST_AUTO_TEST_CASE(a_custom_body_enqueues_its_own_commands) {
  const auto add_nine = [](wharf::opencl_launch& launch) {
    cl::Kernel kernel = launch.kernel(kernels, "add");
    kernel.setArg(0, launch.buffer(0));
    kernel.setArg(1, launch.buffer(1));
    kernel.setArg(2, 9U);
    launch.queue().enqueueNDRangeKernel(kernel, cl::NullRange, array_length, 16);
  };
  const wharf::task plain = add(in(x), inout(y), 1);
  run_on(device, wharf::in_sequence(
                     {plain, wharf::opencl_task("nine", {in(x), inout(y)}, add_nine), plain}));
  BOOST_TEST(is_line(y, 4, 11));
  TEST_CONTAINS(failure_of(wharf::opencl_task("nine", {in(x)}, add_nine)), "none at index 1");
}

BOOST_AUTO_TEST_CASE(full_memory_evicts_the_array_used_longest_ago) {
  device = devices(1, {.memory_limit = 3 * array_bytes})[0];
  const words z = counting();
  const words w = counting();
  for (const words& to : {y, z, y, w, y}) run_on(device, add(in(x), inout(to)));
  BOOST_TEST(device.statistics().evictions == 1U);
  BOOST_TEST(uploaded() == 4 * array_bytes);
  BOOST_TEST((is_line(y, 4, 0) && is_line(z, 2, 0) && is_line(w, 2, 0)));
  TEST_CONTAINS(failure_of(wharf::in_sequence({add(in(x), inout(y)), add(in(z), inout(w))})),
                "do not fit");
  TEST_CONTAINS(failure_of(add(in(x), inout(words(array_bytes)))), "too large");
}

BOOST_AUTO_TEST_CASE(an_array_over_the_drivers_largest_buffer_is_refused) {
  const auto largest = device.handle().getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>();
  TEST_CONTAINS(failure_of(add(in(x), inout(words(largest / 4 + 1)))), "too large");
}

BOOST_AUTO_TEST_CASE(random_graphs_on_one_device_equal_sequential_execution) {
  device_only_pool<> pool{opencl_backend(devices(1, {.memory_limit = 4 * array_bytes}))};
  for (unsigned seed = 0; seed < stress_runs(10); ++seed)
    BOOST_TEST_REQUIRE(check_random_graph(pool, seed, blend) == "");
}

BOOST_AUTO_TEST_CASE(results_outlive_their_device) {
  run_on(devices(1)[0], add(in(x), inout(y), 3));
  BOOST_TEST(is_line(y, 2, 3));
}

BOOST_AUTO_TEST_CASE(empty_ranges_and_arrays_do_nothing) {
  run_on(device, kernels.task("add", {0, 16}, in(words(0)), inout(y).partial(), 1U));
  run_on(device, kernels.task("add", {0, 16}, in(x), out(y).download(), 1U));
  BOOST_TEST(is_line(y, 1, 0));
}

BOOST_AUTO_TEST_CASE(errors_name_their_cause) {
  const wharf::program broken("kernel void f() { undeclared_thing = 1; }");
  TEST_CONTAINS(failure_of(broken.task("f", {1})), "undeclared_thing");
  TEST_CONTAINS(error_of([&] { device.build(broken); }), "undeclared_thing");
  TEST_CONTAINS(failure_of(kernels.task("sub", {1})), "keep_odd");
  const auto call = [&](const auto&... arguments) {
    return failure_of(kernels.task("add", {16, 16}, arguments...));
  };
  TEST_CONTAINS(call(in(x)), "takes 3 arguments, not 1");
  TEST_CONTAINS(call(1UL, inout(y), 1U), "argument 0 of add (uint* from) must be in, out or inout");
  TEST_CONTAINS(call(in(x), inout(y), in(x)), "must be a value");
  TEST_CONTAINS(call(in(x), inout(y), 1.0F), "must be an integer");
  TEST_CONTAINS(call(in(x), inout(y), 1UL), "cannot give 8 bytes to argument 2");
  TEST_CONTAINS(failure_of(kernels.task("keep_odd", {16, 16}, in(x), out(y), out(y),
                                        wharf::local_memory{1UL << 40})),
                "local memory");
  const auto all_local = device.handle().getInfo<CL_DEVICE_LOCAL_MEM_SIZE>();
  TEST_CONTAINS(failure_of(kernels.task("both_locals", {16, 16}, inout(words(16)),
                                        wharf::local_memory{all_local})),
                "local memory");
  TEST_CONTAINS(failure_of(kernels.task("add", {1 << 20, 1 << 20}, in(x), inout(y), 1U)),
                "CL_INVALID_WORK");
  TEST_CONTAINS(error_of([] { kernels.task("add", {100, 64}); }), "not a multiple");
  TEST_CONTAINS(error_of([] { kernels.task("add", {-1}); }), "negative");
  TEST_CONTAINS(error_of([&] { add(in(x).partial(2), inout(y)); }), "do not fit");
  for (const unsigned queues : {0U, 17U})
    TEST_CONTAINS(error_of([&] { opencl_backend({device}, {.queues = queues}); }), "1 to 16");
  run_on(device, add(in(x), inout(y)));
  BOOST_TEST(is_line(y, 2, 0));
}

BOOST_AUTO_TEST_CASE(the_program_cache_refuses_a_damaged_file) {
  const in_folder folder;
  const wharf::program small("kernel void f(global uint* a) { a[0] += 1; }");
  const auto loads = [&] {
    const wharf::opencl_device fresh = devices(1, {.program_cache = "cache"})[0];
    run_on(fresh, small.task("f", {1, 1}, inout(y)));
    return fresh.statistics().programs_loaded == 1;
  };
  BOOST_TEST(!loads());
  BOOST_TEST(loads());
  const std::filesystem::path stored = "cache/" + listing("cache");
  std::filesystem::resize_file(stored, std::filesystem::file_size(stored) / 2);
  BOOST_TEST(!loads());
  BOOST_TEST(loads());
  BOOST_TEST(y.read()[0] == 4U);
}

BOOST_AUTO_TEST_SUITE_END()
