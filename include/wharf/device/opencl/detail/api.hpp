#pragma once

// A program that has chosen its own versions keeps them.
#ifndef CL_HPP_TARGET_OPENCL_VERSION
#define CL_HPP_TARGET_OPENCL_VERSION 120
#ifndef CL_HPP_MINIMUM_OPENCL_VERSION
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#endif
#endif
#ifndef CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#endif

#include <string>
#include <string_view>

#include <CL/opencl.hpp>

#include <wharf/core/error.hpp>

// The bindings own the handles. Calls that can fail in ordinary use go to the C functions, so that
// they behave alike with and without CL_HPP_ENABLE_EXCEPTIONS.
namespace wharf::pool_detail {

inline std::string opencl_error_name(cl_int code) {
  switch (code) {
#define WHARF_NAME(name) \
  case name:             \
    return #name;
    WHARF_NAME(CL_DEVICE_NOT_AVAILABLE)
    WHARF_NAME(CL_COMPILER_NOT_AVAILABLE)
    WHARF_NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE)
    WHARF_NAME(CL_OUT_OF_RESOURCES)
    WHARF_NAME(CL_OUT_OF_HOST_MEMORY)
    WHARF_NAME(CL_BUILD_PROGRAM_FAILURE)
    WHARF_NAME(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
    WHARF_NAME(CL_DEVICE_PARTITION_FAILED)
    WHARF_NAME(CL_INVALID_VALUE)
    WHARF_NAME(CL_INVALID_DEVICE)
    WHARF_NAME(CL_INVALID_COMMAND_QUEUE)
    WHARF_NAME(CL_INVALID_MEM_OBJECT)
    WHARF_NAME(CL_INVALID_BUILD_OPTIONS)
    WHARF_NAME(CL_INVALID_KERNEL_NAME)
    WHARF_NAME(CL_INVALID_ARG_VALUE)
    WHARF_NAME(CL_INVALID_ARG_SIZE)
    WHARF_NAME(CL_INVALID_KERNEL_ARGS)
    WHARF_NAME(CL_INVALID_WORK_GROUP_SIZE)
    WHARF_NAME(CL_INVALID_WORK_ITEM_SIZE)
    WHARF_NAME(CL_INVALID_GLOBAL_OFFSET)
    WHARF_NAME(CL_INVALID_GLOBAL_WORK_SIZE)
    WHARF_NAME(CL_INVALID_BUFFER_SIZE)
    WHARF_NAME(CL_INVALID_DEVICE_PARTITION_COUNT)
#undef WHARF_NAME
    default:
      return fmt::format("OpenCL error {}", code);
  }
}

/// The message is "cannot ACTION SUBJECT: CODE".
inline void check_cl(cl_int code, std::string_view action, std::string_view subject = {}) {
  if (code == CL_SUCCESS) return;
  fail("cannot {}{}{}: {}", action, subject.empty() ? "" : " ", subject, opencl_error_name(code));
}

/// The answer to a query of the form `clGet...Info(arguments..., size, value, size_out)`.
template <class Query, class... Arguments>
std::string query_text(Query query, Arguments... arguments) {
  std::size_t size = 0;
  if (query(arguments..., 0, nullptr, &size) != CL_SUCCESS) return {};
  std::string text(size, '\0');
  if (query(arguments..., size, text.data(), nullptr) != CL_SUCCESS) return {};
  return text.substr(0, text.find('\0'));
}

/// Zero if the query fails.
template <class T, class Query, class... Arguments>
T query_value(Query query, Arguments... arguments) {
  T value{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression,bugprone-multi-level-implicit-pointer-conversion)
  query(arguments..., sizeof value, &value, nullptr);
  return value;
}

inline cl::CommandQueue make_queue(const cl::Context& context, const cl::Device& device,
                                   cl_command_queue_properties properties = 0) {
  cl_int code = CL_SUCCESS;
  cl::CommandQueue queue(clCreateCommandQueue(context(), device(), properties, &code));
  check_cl(code, "create a command queue");
  return queue;
}

}  // namespace wharf::pool_detail
