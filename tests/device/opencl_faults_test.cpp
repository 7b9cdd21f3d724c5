// What OpenCL allows a driver to do and PoCL does not, brought about by wrapping its calls.

#include <atomic>
#include <string>

#include <boost/test/unit_test.hpp>

#include "device/opencl_setup.hpp"
#include "support/folder.hpp"

namespace {

using namespace test;
using wharf::in, wharf::inout, wharf::run_on;

/// The counts say how many of the next calls go wrong.
struct {
  std::atomic<bool> copies_host_memory;
  std::atomic<bool> loses_commands;
  std::atomic<int> refused_uploads;
  std::atomic<int> refused_callbacks;
  std::atomic<int> refused_flushes;
} driver;

bool is_due(std::atomic<int>& count) {
  if (count == 0) return false;
  --count;
  return true;
}

struct faulty_driver {
  faulty_driver() = default;
  faulty_driver(const faulty_driver&) = delete;
  faulty_driver& operator=(const faulty_driver&) = delete;
  ~faulty_driver() { driver.copies_host_memory = false; }

  /// Runs `work` while commands are accepted and then fail, and returns the error.
  std::string failure_in_the_queue(const wharf::task& work) const {
    driver.loses_commands = true;
    std::string problem = error_of([&] { run_on(device, work); });
    driver.loses_commands = false;
    return problem;
  }

  wharf::opencl_device device = devices(1)[0];
  words x = counting();
  words y = counting();
};

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the linker's names.
extern "C" {

decltype(clCreateBuffer) __real_clCreateBuffer;
decltype(clEnqueueWriteBuffer) __real_clEnqueueWriteBuffer;
decltype(clSetEventCallback) __real_clSetEventCallback;
decltype(clEnqueueFillBuffer) __real_clEnqueueFillBuffer;
decltype(clGetEventInfo) __real_clGetEventInfo;
decltype(clFlush) __real_clFlush;

cl_mem __wrap_clCreateBuffer(cl_context context, cl_mem_flags flags, std::size_t size, void* host,
                             cl_int* code) {
  if (host && driver.copies_host_memory) flags ^= CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR;
  return __real_clCreateBuffer(context, flags, size, host, code);
}

cl_int __wrap_clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                                   std::size_t offset, std::size_t size, const void* host,
                                   cl_uint count, const cl_event* waits, cl_event* event) {
  if (is_due(driver.refused_uploads)) return CL_MEM_OBJECT_ALLOCATION_FAILURE;
  if (driver.loses_commands) return clEnqueueMarkerWithWaitList(queue, count, waits, event);
  return __real_clEnqueueWriteBuffer(queue, buffer, blocking, offset, size, host, count, waits,
                                     event);
}

cl_int __wrap_clEnqueueFillBuffer(cl_command_queue queue, cl_mem buffer, const void* pattern,
                                  std::size_t width, std::size_t offset, std::size_t size,
                                  cl_uint count, const cl_event* waits, cl_event* event) {
  if (driver.loses_commands) return clEnqueueMarkerWithWaitList(queue, count, waits, event);
  return __real_clEnqueueFillBuffer(queue, buffer, pattern, width, offset, size, count, waits,
                                    event);
}

cl_int __wrap_clGetEventInfo(cl_event event, cl_event_info what, std::size_t room, void* value,
                             std::size_t* size) {
  const cl_int code = __real_clGetEventInfo(event, what, room, value, size);
  auto* const status = static_cast<cl_int*>(value);
  if (driver.loses_commands && what == CL_EVENT_COMMAND_EXECUTION_STATUS && *status == CL_COMPLETE)
    *status = CL_OUT_OF_RESOURCES;
  return code;
}

cl_int __wrap_clSetEventCallback(cl_event event, cl_int status,
                                 void(CL_CALLBACK* call)(cl_event, cl_int, void*), void* data) {
  if (is_due(driver.refused_callbacks)) return CL_OUT_OF_HOST_MEMORY;
  return __real_clSetEventCallback(event, status, call, data);
}

cl_int __wrap_clFlush(cl_command_queue queue) {
  return is_due(driver.refused_flushes) ? CL_OUT_OF_RESOURCES : __real_clFlush(queue);
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

BOOST_FIXTURE_TEST_SUITE(driver_faults, faulty_driver)

BOOST_AUTO_TEST_CASE(an_upload_that_failed_in_the_queue_is_made_again) {
  x = counting(1013);
  TEST_CONTAINS(failure_in_the_queue(add(in(x), inout(counting()))),
                "cannot run add: CL_OUT_OF_RESOURCES");
  run_on(device, add(in(x), inout(y), 5));
  BOOST_TEST(is_line(y, 1014, 5));
}

BOOST_AUTO_TEST_CASE(a_per_device_array_starts_as_zeros_though_its_first_task_failed) {
  run_on(device, add(in(counting(7)), inout(counting(7))));  // Leaves used buffers to be reused.
  const wharf::per_device_array<std::uint32_t> own(array_length);
  TEST_CONTAINS(failure_in_the_queue(add(in(own), inout(counting()))),
                "cannot run add: CL_OUT_OF_RESOURCES");
  run_on(device, add(in(own), inout(y)));
  BOOST_TEST(is_line(y, 1, 0));
}

BOOST_AUTO_TEST_CASE(a_failure_in_the_queue_is_seen_without_a_callback) {
  driver.refused_callbacks = 1;
  TEST_CONTAINS(failure_in_the_queue(add(in(x), inout(counting()))),
                "cannot run add: CL_OUT_OF_RESOURCES");
  driver.refused_callbacks = 1;
  run_on(device, add(in(x), inout(y)));
  BOOST_TEST(is_line(y, 2, 0));
}

BOOST_AUTO_TEST_CASE(a_failed_flush_fails_the_task) {
  driver.refused_flushes = 1;
  TEST_CONTAINS(error_of([&] { run_on(device, add(in(x), inout(y))); }), "CL_OUT_OF_RESOURCES");
}

BOOST_AUTO_TEST_CASE(memory_that_runs_out_at_first_use_is_found_by_eviction) {
  const words earlier = counting();
  run_on(device, add(in(x), inout(earlier), 1));
  driver.refused_uploads = 1;
  run_on(device, add(in(x), inout(y)));
  BOOST_TEST(device.statistics().evictions == 1U);
  BOOST_TEST((is_line(earlier, 2, 1) && is_line(y, 2, 0)));
  driver.refused_uploads = 1;
  TEST_CONTAINS(error_of([&] { run_on(devices(1)[0], add(in(x), inout(y))); }),
                "CL_MEM_OBJECT_ALLOCATION_FAILURE");
}

BOOST_AUTO_TEST_CASE(a_driver_may_copy_host_memory_when_it_is_first_shared) {
  run_on(device, add(in(y), inout(x), 1));  // Now the host lacks x.
  driver.copies_host_memory = true;
  run_on(device, add(in(x).zero_copy(), inout(y)));
  BOOST_TEST(is_line(y, 3, 1));
}

BOOST_AUTO_TEST_SUITE_END()
