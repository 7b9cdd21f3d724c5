#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include <wharf/device/detail/seat.hpp>
#include <wharf/device/opencl/detail/kernel_cache.hpp>
#include <wharf/device/opencl/detail/mover.hpp>
#include <wharf/device/opencl/program.hpp>

namespace wharf::pool_detail {

/// Turns a job into commands on its batch's queue. For the device's thread.
class launcher final : opencl_launch {
 public:
  launcher(device_memory& memory, program_builder& programs)
      : arrays(memory),
        kernels_(memory.device, programs),
        custom_kernels_(memory.device, programs),
        is_pocl_(memory.device.is_pocl()) {}

  mover arrays;

  void launch(batch& current, job& subject, const void* pool) {
    const kernel_body& body = body_of(subject.work);
    const std::span<const array_use> data = std::span(subject.work.data).first(body.arrays);
    batch_ = &current;
    instances_.clear();
    for (const kernel_step& step : body.steps())  // A program that does not build moves nothing.
      instances_.push_back(step.custom ? nullptr : &kernels_.get(step, current));
    arrays.bind(current, data, bound_);
    for (std::size_t i = 0; i < body.steps().size(); ++i) {
      const kernel_step& step = body.steps()[i];
      step_data_ = data.subspan(step.first_array, step.array_count);
      step_arrays_ = std::span(bound_).subspan(step.first_array, step.array_count);
      if (instances_[i]) instances_[i]->set_arguments(step, step_arrays_);
      for (std::size_t k = 0; k < step_data_.size(); ++k)
        arrays.prepare(current, step_data_[k], step_arrays_[k]);
      const std::string& label = subject.work.name.empty() ? step.name : subject.work.name;
      if (instances_[i])
        run_kernel(*instances_[i], step, label);
      else
        run_custom(step, label, pool);
    }
    arrays.send_results(current, subject, bound_);
  }

 private:
  /// Before the launch: another device that evicted its old copy could overwrite a zero-copy
  /// result.
  void mark_written() const {
    for (std::size_t k = 0; k < step_data_.size(); ++k)
      mark_output(step_data_[k], step_arrays_[k].copy);
  }

  void run_kernel(kernel_instance& instance, const kernel_step& step, const std::string& label) {
    const kernel_range& range = step.range;
    if (range.items() == 0) return;
    instance.announce(*batch_, range);
    batch_->touch(custom_steps_, false);
    mark_written();
    const auto sizes = [](const extent& each) {
      return each.axes > 0 ? each.sizes.data() : nullptr;
    };
    const cl_int code = arrays.issue(*batch_, label, 0, [&](cl_event* event) {
      return clEnqueueNDRangeKernel(queue()(), instance.kernel()(), range.global.axes,
                                    sizes(range.offset), sizes(range.global), sizes(range.local), 0,
                                    nullptr, event);
    });
    check_cl(code, "launch the kernel", step.name);
  }

  void run_custom(const kernel_step& step, const std::string& label, const void* pool) {
    mark_written();
    batch_->touch(custom_steps_, is_pocl_);  // Its launches cannot be seen, so may be any variant.
    const std::int64_t start = timeline::now();
    this_task = {.pool = pool};
    const detail::on_exit leave([] { this_task = {}; });
    step.custom(*this);
    const cl_int code = batch_->issue(label, 0, [&](cl_event* event) {
      return clEnqueueMarkerWithWaitList(queue()(), 0, nullptr, event);
    });
    check_cl(code, "end the task", step.name);
    if (batch_->recording) batch_->watched.back().began = start;
  }

  const cl::CommandQueue& queue() const override { return *batch_->queue; }

  cl::Buffer buffer(std::size_t index) const override {
    if (index >= step_arrays_.size())
      fail("the task has {} arrays, so none at index {}", step_arrays_.size(), index);
    return cl::Buffer(step_arrays_[index].buffer, true);
  }

  cl::Kernel kernel(const program& source, const std::string& name) override {
    const std::size_t key = source.text()->key_of(name);
    return custom_kernels_.get({.program = source.text(), .name = name, .key = key}, *batch_)
        .kernel();
  }

  kernel_cache kernels_;
  kernel_cache custom_kernels_;  // Their arguments change unseen.
  bool is_pocl_;
  hazard custom_steps_;

  batch* batch_ = nullptr;
  std::vector<kernel_instance*> instances_;
  std::vector<bound_array> bound_;
  std::span<const array_use> step_data_;
  std::span<const bound_array> step_arrays_;
};

}  // namespace wharf::pool_detail
