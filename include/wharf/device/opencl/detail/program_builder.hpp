#pragma once

#include <cstddef>
#include <exception>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <wharf/device/opencl/detail/binary_cache.hpp>
#include <wharf/device/opencl/detail/hardware.hpp>
#include <wharf/device/opencl/detail/kernel_body.hpp>
#include <wharf/device/opencl/options.hpp>

namespace wharf::pool_detail {

/// The lowest number that no other living one has, so that it is the same from run to run.
class unique_number {
 public:
  unique_number() {
    const std::scoped_lock lock(all().mutex);
    while (!all().taken.insert(value_).second) ++value_;
  }
  unique_number(const unique_number&) = delete;
  unique_number& operator=(const unique_number&) = delete;
  ~unique_number() {
    const std::scoped_lock lock(all().mutex);
    all().taken.erase(value_);
  }

  unsigned value() const { return value_; }

 private:
  struct registry {
    std::mutex mutex;
    std::set<unsigned> taken;
  };
  static registry& all() {
    static auto* const numbers = new registry;  // A static task may outlive any static object.
    return *numbers;
  }

  unsigned value_ = 0;
};

/// Builds each program once for one device, and remembers failures too. Thread-safe.
class program_builder {
 public:
  program_builder(hardware& device, const opencl_device_options& options)
      : device_(device),
        options_("-cl-kernel-arg-info " + options.build_options),
        cache_(options.program_cache) {
    if (device.is_pocl()) options_ += fmt::format(" -D WHARF_POCL_DEVICE={}", number_.value());
  }

  program_builder(const program_builder&) = delete;
  program_builder& operator=(const program_builder&) = delete;

  /// Binaries are saved last, when they also hold what the driver compiled at each first launch.
  ~program_builder() {
    for (const auto& [key, program] : unsaved_)
      if (const std::string binary = binary_of(program); !binary.empty()) cache_.store(key, binary);
  }

  cl::Program get(const program_text& text) {
    const std::scoped_lock lock(mutex_);
    const auto [place, is_new] = built_.try_emplace({text.source, text.options});
    auto& [program, failure] = place->second;
    try {
      if (is_new) program = load_or_compile(text.source, text.options + " " + options_);
    } catch (...) {
      failure = std::current_exception();
    }
    if (failure) std::rethrow_exception(failure);
    return program;
  }

 private:
  cl::Program load_or_compile(const std::string& source, const std::string& options) {
    // The key cannot see a change to an included file.
    if (!cache_.enabled() || (source + options).contains("include"))
      return compile(source, options);
    const std::string key =
        fmt::format("{}\n{}\n{}\n{}", device_.name, device_.driver, options, source);
    if (const std::optional<std::string> binary = cache_.load(key)) {
      const std::size_t size = binary->size();
      const auto* bytes = reinterpret_cast<const unsigned char*>(binary->data());
      cl::Program loaded(clCreateProgramWithBinary(device_.context(), 1, &device_.device(), &size,
                                                   &bytes, nullptr, nullptr));
      if (loaded() && build(loaded, options) == CL_SUCCESS) {
        ++device_.programs_loaded;
        return loaded;
      }
    }
    cl::Program compiled = compile(source, options);
    unsaved_.emplace_back(key, compiled);
    return compiled;
  }

  cl::Program compile(const std::string& source, const std::string& options) {
    const char* text = source.c_str();
    cl_int code = CL_SUCCESS;
    cl::Program program(clCreateProgramWithSource(device_.context(), 1, &text, nullptr, &code));
    check_cl(code, "create a program on", device_.name);
    code = build(program, options);
    if (code != CL_SUCCESS) {
      fail("cannot build the program for {}: {}\n{}", device_.name, opencl_error_name(code),
           query_text(clGetProgramBuildInfo, program(), device_.device(),
                      cl_program_build_info{CL_PROGRAM_BUILD_LOG}));
    }
    ++device_.programs_compiled;
    return program;
  }

  static cl_int build(const cl::Program& program, const std::string& options) {
    return clBuildProgram(program(), 0, nullptr, options.c_str(), nullptr, nullptr);
  }

  static std::string binary_of(const cl::Program& program) {
    std::string binary(query_value<std::size_t>(clGetProgramInfo, program(),
                                                cl_program_info{CL_PROGRAM_BINARY_SIZES}),
                       '\0');
    char* bytes = binary.data();
    if (binary.empty() || clGetProgramInfo(program(), CL_PROGRAM_BINARIES, sizeof bytes,
                                           static_cast<void*>(&bytes), nullptr) != CL_SUCCESS)
      return {};
    return binary;
  }

  hardware& device_;
  unique_number number_;
  std::string options_;
  binary_cache cache_;
  std::mutex mutex_;
  std::vector<std::pair<std::string, cl::Program>> unsaved_;
  std::map<std::pair<std::string, std::string>, std::pair<cl::Program, std::exception_ptr>> built_;
};

}  // namespace wharf::pool_detail
