#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include <wharf/device/opencl/detail/kernel_body.hpp>
#include <wharf/device/opencl/detail/mover.hpp>
#include <wharf/device/opencl/detail/program_builder.hpp>

namespace wharf::pool_detail {

inline cl::Kernel make_kernel(const cl::Program& program, const std::string& name) {
  cl_int code = CL_SUCCESS;
  cl::Kernel kernel(clCreateKernel(program(), name.c_str(), &code));
  if (code == CL_INVALID_KERNEL_NAME) {
    fail("the program has no kernel called {}; it has {}", name,
         query_text(clGetProgramInfo, program(), cl_program_info{CL_PROGRAM_KERNEL_NAMES}));
  }
  check_cl(code, "create the kernel", name);
  return kernel;
}

/// One kernel of one device, and the arguments that it holds. A launch takes a copy of those, so
/// any number of tasks can share it.
class kernel_instance {
 public:
  kernel_instance(hardware& device, const cl::Program& program, const kernel_step& step)
      : device_(device),
        text_(step.program),
        name_(step.name),
        kernel_(make_kernel(program, name_)) {
    held_.resize(
        query_value<cl_uint>(clGetKernelInfo, kernel_(), cl_kernel_info{CL_KERNEL_NUM_ARGS}));
  }

  bool is_for(const kernel_step& step) {
    if (name_ != step.name) return false;
    if (text_ == step.program) return true;
    if (text_->source != step.program->source || text_->options != step.program->options)
      return false;
    text_ = step.program;
    return true;
  }

  const cl::Kernel& kernel() const { return kernel_; }

  void set_arguments(const kernel_step& step, std::span<const bound_array> arrays) {
    if (step.arguments.size() != held_.size())
      fail("the kernel {} takes {} arguments, not {}", name_, held_.size(), step.arguments.size());
    check_local_memory(step);
    for (cl_uint i = 0; i < held_.size(); ++i) {
      const kernel_argument& given = step.arguments[i];
      if (given.kind == form::array) {
        const bound_array& array = arrays[given.number];
        if (array.copy && held_[i].kind == form::array && held_[i].number == array.copy->id)
          continue;
        set(i, given.kind, sizeof(cl_mem), static_cast<const void*>(&array.buffer));
        held_[i].number = array.copy ? array.copy->id : 0;
      } else if (given != held_[i]) {
        const bool local = given.kind == form::local;
        set(i, given.kind, local ? given.number : given.bytes.size(),
            local ? nullptr : given.bytes.data());
        held_[i] = given;
      }
    }
  }

  /// Marks the batch as cold if a driver may compile the kernel anew for this range.
  void announce(batch& current, const kernel_range& range) {
    const bool shifted = range.offset.sizes != extent().sizes;
    const bool wide = std::ranges::max(range.global.sizes) >= 65535;
    const variant wanted{range.local.sizes, shifted, wide};
    const bool changed = variants_.empty() || variants_.back() != wanted;
    if (changed) {
      if (std::erase(variants_, wanted) == 0) current.quality = timing::cold;
      variants_.push_back(wanted);
    }
    if (serialise_variants_) current.touch(launches_, changed);
  }

 private:
  using form = kernel_argument::form;

  struct variant {
    std::array<std::size_t, 3> local;
    bool shifted;
    bool wide;
    bool operator==(const variant&) const = default;
  };

  void set(cl_uint index, form kind, std::size_t size, const void* value) {
    if (held_[index].kind != kind) check_form(index, kind);
    held_[index].kind = form::unset;
    const cl_int code = clSetKernelArg(kernel_(), index, size, value);
    if (code != CL_SUCCESS) {
      fail("cannot give {} bytes to {}: {}", size, describe(index), opencl_error_name(code));
    }
    held_[index].kind = kind;
    ++device_.arguments_set;
  }

  std::string argument_text(cl_uint index, cl_kernel_arg_info what) const {
    return query_text(clGetKernelArgInfo, kernel_(), index, what);
  }

  std::string describe(cl_uint index) const {
    return fmt::format("argument {} of {} ({} {})", index, name_,
                       argument_text(index, CL_KERNEL_ARG_TYPE_NAME),
                       argument_text(index, CL_KERNEL_ARG_NAME));
  }

  /// A driver would take a number for a buffer's handle, or an int's bits for a float.
  void check_form(cl_uint index, form kind) const {
    const auto space = query_value<cl_kernel_arg_address_qualifier>(
        clGetKernelArgInfo, kernel_(), index, cl_kernel_arg_info{CL_KERNEL_ARG_ADDRESS_QUALIFIER});
    const std::string type = argument_text(index, CL_KERNEL_ARG_TYPE_NAME);
    const auto require = [&](bool fits, const char* wanted) {
      if (!fits) fail("{} must be {}", describe(index), wanted);
    };
    if (space == 0) return;  // The driver has not kept the declarations.
    if (space == CL_KERNEL_ARG_ADDRESS_LOCAL) return require(kind == form::local, "local_memory");
    if (space != CL_KERNEL_ARG_ADDRESS_PRIVATE)
      return require(kind == form::array, "in, out or inout of an array");
    require(kind != form::array && kind != form::local, "a value");
    if (type == "float" || type == "double") require(kind != form::integer, "floating-point");
    if (type == "int" || type == "uint" || type == "long" || type == "ulong")
      require(kind != form::real, "an integer");
  }

  /// PoCL does not refuse.
  void check_local_memory(const kernel_step& step) const {
    cl_ulong left = local_limit_;
    const auto take = [&](cl_ulong size) {
      if (size > left)
        fail("{} asks for more local memory than the {} bytes of {}", name_, local_limit_,
             device_.name);
      left -= size;
    };
    take(declared_local_);
    for (const kernel_argument& argument : step.arguments)
      if (argument.kind == form::local) take(argument.number);
  }

  hardware& device_;
  std::shared_ptr<const program_text> text_;
  std::string name_;
  cl::Kernel kernel_;
  std::vector<kernel_argument> held_;  // For an array, `number` is the id of its copy.
  std::vector<variant> variants_;      // The latest last.
  bool serialise_variants_ = device_.is_pocl();
  cl_ulong local_limit_ = device_.info<cl_ulong>(CL_DEVICE_LOCAL_MEM_SIZE);
  cl_ulong declared_local_ =  // Asked before any argument adds to it.
      query_value<cl_ulong>(clGetKernelWorkGroupInfo, kernel_(), device_.device(),
                            cl_kernel_work_group_info{CL_KERNEL_LOCAL_MEM_SIZE});
  hazard launches_;
};

/// For the device's thread.
class kernel_cache {
 public:
  kernel_cache(hardware& device, program_builder& programs)
      : device_(device), programs_(programs) {}

  /// The time that it takes to build does not count towards the batch's.
  kernel_instance& get(const kernel_step& step, batch& current) {
    for (auto [place, end] = kernels_.equal_range(step.key); place != end; ++place)
      if (place->second.is_for(step)) return place->second;
    const std::int64_t before = timeline::now();
    const cl::Program program = programs_.get(*step.program);
    current.start += timeline::now() - before;
    current.quality = timing::cold;
    return kernels_.emplace(step.key, kernel_instance(device_, program, step))->second;
  }

 private:
  hardware& device_;
  program_builder& programs_;
  std::unordered_multimap<std::size_t, kernel_instance> kernels_;
};

}  // namespace wharf::pool_detail
