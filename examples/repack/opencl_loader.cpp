// Defines OpenCL's functions as calls into a libOpenCL that is loaded on demand. So the command
// starts without it, and runs where it is not installed.

#include "opencl_loader.hpp"

#include <cstddef>
#include <tuple>

#include <dlfcn.h>

#include <wharf/core/error.hpp>

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

namespace {

void* library() {
  static void* const loaded = [] {
    void* const handle = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!handle) wharf::fail("--devices cannot load OpenCL: {}", dlerror());
    // One function that OpenCL 1.2 added stands for the rest.
    if (!dlsym(handle, "clEnqueueBarrierWithWaitList"))
      wharf::fail("--devices needs OpenCL 1.2, and libOpenCL.so.1 is older");
    return handle;
  }();
  return loaded;
}

template <class Function>
struct signature;

template <class Result, class... Parameters>
struct signature<Result(Parameters...)> {
  using result = Result;
  using parameters = std::tuple<Parameters...>;
};

template <class Function, std::size_t Place>
using parameter = std::tuple_element_t<Place, typename signature<Function>::parameters>;

}  // namespace

void command::load_opencl() { library(); }

#define PARAMETERS_1(f) parameter<decltype(f), 0> a0
#define PARAMETERS_2(f) PARAMETERS_1(f), parameter<decltype(f), 1> a1
#define PARAMETERS_3(f) PARAMETERS_2(f), parameter<decltype(f), 2> a2
#define PARAMETERS_4(f) PARAMETERS_3(f), parameter<decltype(f), 3> a3
#define PARAMETERS_5(f) PARAMETERS_4(f), parameter<decltype(f), 4> a4
#define PARAMETERS_6(f) PARAMETERS_5(f), parameter<decltype(f), 5> a5
#define PARAMETERS_7(f) PARAMETERS_6(f), parameter<decltype(f), 6> a6
#define PARAMETERS_8(f) PARAMETERS_7(f), parameter<decltype(f), 7> a7
#define PARAMETERS_9(f) PARAMETERS_8(f), parameter<decltype(f), 8> a8
#define PARAMETERS_10(f) PARAMETERS_9(f), parameter<decltype(f), 9> a9
#define ARGUMENTS_1 a0
#define ARGUMENTS_2 ARGUMENTS_1, a1
#define ARGUMENTS_3 ARGUMENTS_2, a2
#define ARGUMENTS_4 ARGUMENTS_3, a3
#define ARGUMENTS_5 ARGUMENTS_4, a4
#define ARGUMENTS_6 ARGUMENTS_5, a5
#define ARGUMENTS_7 ARGUMENTS_6, a6
#define ARGUMENTS_8 ARGUMENTS_7, a7
#define ARGUMENTS_9 ARGUMENTS_8, a8
#define ARGUMENTS_10 ARGUMENTS_9, a9

#define FORWARD(f, count)                                                           \
  signature<decltype(f)>::result f(PARAMETERS_##count(f)) {                         \
    static auto* const real = reinterpret_cast<decltype(f)*>(dlsym(library(), #f)); \
    return real(ARGUMENTS_##count);                                                 \
  }

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
FORWARD(clBuildProgram, 6)
FORWARD(clCreateBuffer, 5)
FORWARD(clCreateCommandQueue, 4)
FORWARD(clCreateContext, 6)
FORWARD(clCreateKernel, 3)
FORWARD(clCreateProgramWithBinary, 7)
FORWARD(clCreateProgramWithSource, 5)
FORWARD(clCreateSubDevices, 5)
FORWARD(clEnqueueBarrierWithWaitList, 4)
FORWARD(clEnqueueCopyBuffer, 9)
FORWARD(clEnqueueFillBuffer, 9)
FORWARD(clEnqueueMapBuffer, 10)
FORWARD(clEnqueueMarkerWithWaitList, 4)
FORWARD(clEnqueueNDRangeKernel, 9)
FORWARD(clEnqueueReadBuffer, 9)
FORWARD(clEnqueueUnmapMemObject, 6)
FORWARD(clEnqueueWriteBuffer, 9)
FORWARD(clFinish, 1)
FORWARD(clFlush, 1)
FORWARD(clGetDeviceIDs, 5)
FORWARD(clGetDeviceInfo, 5)
FORWARD(clGetEventInfo, 5)
FORWARD(clGetEventProfilingInfo, 5)
FORWARD(clGetKernelArgInfo, 6)
FORWARD(clGetKernelInfo, 5)
FORWARD(clGetKernelWorkGroupInfo, 6)
FORWARD(clGetPlatformIDs, 3)
FORWARD(clGetPlatformInfo, 5)
FORWARD(clGetProgramBuildInfo, 6)
FORWARD(clGetProgramInfo, 5)
FORWARD(clReleaseCommandQueue, 1)
FORWARD(clReleaseContext, 1)
FORWARD(clReleaseDevice, 1)
FORWARD(clReleaseEvent, 1)
FORWARD(clReleaseKernel, 1)
FORWARD(clReleaseMemObject, 1)
FORWARD(clReleaseProgram, 1)
FORWARD(clRetainCommandQueue, 1)
FORWARD(clRetainContext, 1)
FORWARD(clRetainDevice, 1)
FORWARD(clRetainEvent, 1)
FORWARD(clRetainKernel, 1)
FORWARD(clRetainMemObject, 1)
FORWARD(clRetainProgram, 1)
FORWARD(clSetEventCallback, 4)
FORWARD(clSetKernelArg, 4)
FORWARD(clWaitForEvents, 2)
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
