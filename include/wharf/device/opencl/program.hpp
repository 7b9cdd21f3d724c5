#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <wharf/core/error.hpp>
#include <wharf/core/hash.hpp>
#include <wharf/device/device_array.hpp>
#include <wharf/device/opencl/detail/api.hpp>
#include <wharf/device/opencl/detail/kernel_body.hpp>
#include <wharf/device/opencl/range.hpp>
#include <wharf/device/task.hpp>

namespace wharf {

/// The argument for a `local` pointer.
struct local_memory {
  std::size_t bytes = 0;
};

/// OpenCL C source. Each device builds it when it first needs it. Copies share the text.
class program {
 public:
  explicit program(std::string source, std::string options = {})
      : text_(std::make_shared<pool_detail::program_text>(std::move(source), std::move(options))) {}

  /// Freezes a call. Each argument is `in`, `out` or `inout` of an array, `local_memory`, or a
  /// value of the size that the kernel declares. The task's cost is its number of work-items.
  template <class... Arguments>
  wharf::task task(std::string kernel, const kernel_range& range,
                   const Arguments&... arguments) const {
    pool_detail::kernel_step step{.program = text_, .name = std::move(kernel), .range = range};
    std::vector<array_use> data;
    data.reserve((std::size_t{0} + ... + std::is_same_v<Arguments, array_use>));
    step.arguments.reserve(sizeof...(arguments));
    (step.arguments.push_back(freeze(arguments, data)), ...);
    return assemble(std::move(step), std::move(data));
  }

  const std::shared_ptr<const pool_detail::program_text>& text() const { return text_; }

 private:
  using form = pool_detail::kernel_argument::form;

  template <class T>
  static pool_detail::kernel_argument freeze(const T& value, std::vector<array_use>& data) {
    if constexpr (std::is_same_v<T, array_use>) {
      data.push_back(value);
      return {form::array, data.size() - 1};
    } else if constexpr (std::is_same_v<T, local_memory>) {
      if (value.bytes == 0) fail("local_memory needs a size");
      return {form::local, value.bytes};
    } else {
      static_assert(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>,
                    "pass an array as in(array), out(array) or inout(array)");
      const form number = std::is_integral_v<T> ? form::integer : form::real;
      return {std::is_arithmetic_v<T> ? number : form::other, 0,
              std::string(reinterpret_cast<const char*>(&value), sizeof value)};
    }
  }

  static wharf::task assemble(pool_detail::kernel_step&& step, std::vector<array_use>&& data) {
    step.range.validate();
    step.key = step.program->key_of(step.name);
    step.array_count = data.size();
    for (array_use& use : data) pool_detail::fit_to_range(use, step.range);
    wharf::task made{.cost = static_cast<double>(step.range.items()), .data = std::move(data)};
    made.kernel = std::make_shared<pool_detail::kernel_body>(std::move(step));
    return made;
  }

  std::shared_ptr<const pool_detail::program_text> text_;
};

/// One task that runs the kernels of `steps` in order, on one device. It has their arrays and the
/// sum of their costs; give it its own host body and callback.
inline task in_sequence(const std::vector<task>& steps) {
  if (steps.empty()) fail("in_sequence needs at least one task");
  task joined{.cost = 0};
  std::vector<pool_detail::kernel_step> all;
  for (const task& each : steps) {
    if (!each.kernel || each.host || each.callback)
      fail("in_sequence takes tasks that have a kernel, and no host body or callback");
    for (const pool_detail::kernel_step& step : pool_detail::body_of(each).steps())
      all.emplace_back(step).first_array += joined.data.size();
    const std::size_t earlier = joined.data.size();
    for (array_use use : each.data) {
      const auto supplies = [&](const array_use& other) {
        return other.array == use.array && other.writes && other.part.begin <= use.part.begin &&
               use.part.end <= other.part.end;
      };
      // What an earlier kernel has written is no input of the task's.
      if (std::ranges::any_of(std::span(joined.data).first(earlier), supplies)) use.reads = false;
      joined.data.push_back(std::move(use));
    }
    joined.cost += each.cost;
  }
  joined.kernel = std::make_shared<pool_detail::kernel_body>(std::move(all));
  return joined;
}

/// What the body of an `opencl_task` gets. The handles are good until it returns.
class opencl_launch {
 public:
  /// In order. The task ends when the commands in it have.
  virtual const cl::CommandQueue& queue() const = 0;
  /// The buffer of one of the task's arrays, by its place in the list.
  virtual cl::Buffer buffer(std::size_t index) const = 0;
  /// A kernel for this device's thread alone. Set all its arguments.
  virtual cl::Kernel kernel(const program& source, const std::string& name) = 0;

 protected:
  ~opencl_launch() = default;
};

/// A task whose body enqueues its own commands: to call an OpenCL library, or to decide between
/// kernels. It runs on the device's thread, and may wait for its queue. Tasks of one name are a
/// family.
inline task opencl_task(std::string name, std::vector<array_use> data,
                        std::function<void(opencl_launch&)> body) {
  if (!body) fail("a task needs a body");
  for (const array_use& use : data)
    if (use.elements_per_item > 0) fail("partial() follows a kernel's range: use slice() here");
  const std::size_t key = detail::stable_hash(name);
  pool_detail::kernel_step step{
      .name = std::move(name), .key = key, .custom = std::move(body), .array_count = data.size()};
  return {.data = std::move(data),
          .kernel = std::make_shared<pool_detail::kernel_body>(std::move(step))};
}

}  // namespace wharf
