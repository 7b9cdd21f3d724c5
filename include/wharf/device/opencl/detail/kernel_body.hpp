#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <wharf/core/error.hpp>
#include <wharf/core/hash.hpp>
#include <wharf/device/opencl/range.hpp>
#include <wharf/device/task.hpp>

namespace wharf {

class opencl_launch;

namespace pool_detail {

inline std::size_t mix_hashes(std::size_t a, std::size_t b) {
  return (a ^ (a >> 29)) * 1000003 + b;
}

struct program_text {
  program_text(std::string code, std::string flags)
      : source(std::move(code)),
        options(std::move(flags)),
        hash(mix_hashes(detail::stable_hash(source), detail::stable_hash(options))) {}

  std::size_t key_of(std::string_view kernel) const {
    return mix_hashes(hash, detail::stable_hash(kernel));
  }

  std::string source;
  std::string options;
  std::size_t hash;
};

struct kernel_argument {
  enum class form : std::uint8_t { unset, array, local, integer, real, other };

  form kind = form::unset;
  /// For an array, its place among the step's arrays; for local memory, the size.
  std::size_t number = 0;
  std::string bytes = {};

  bool operator==(const kernel_argument&) const = default;
};

/// One kernel launch, or else a function that enqueues its own commands.
struct kernel_step {
  std::shared_ptr<const program_text> program = {};
  std::string name = {};
  std::size_t key = 0;  ///< A hash of both.
  kernel_range range = {};
  std::vector<kernel_argument> arguments = {};
  std::function<void(opencl_launch&)> custom = {};
  std::size_t first_array = 0;  ///< In the task's data.
  std::size_t array_count = 0;
};

/// Narrows a `partial` use to the elements of the range's items.
inline void fit_to_range(array_use& use, const kernel_range& range) {
  if (use.elements_per_item == 0) return;
  for (unsigned axis = 0; axis < range.last_axis(); ++axis)
    if (range.offset.sizes[axis] != 0) fail("partial() allows an offset only on the last axis");
  const std::size_t first = range.offset.sizes[range.last_axis()] * range.items_per_row();
  if (first + range.items() > SIZE_MAX / use.elements_per_item)
    fail("partial({}) reaches past the end of any array", use.elements_per_item);
  use.select(first * use.elements_per_item, range.items() * use.elements_per_item);
}

class kernel_body final : public device_body {
 public:
  /// Most tasks have one step, which then needs no allocation of its own.
  explicit kernel_body(kernel_step&& step) : only_(std::move(step)) {
    describe();
    const kernel_range& range = only_.range;
    if (range.local.axes > 0)
      layers = range.global.sizes[range.last_axis()] / range.local.sizes[range.last_axis()];
  }
  explicit kernel_body(std::vector<kernel_step> in_order) : several_(std::move(in_order)) {
    describe();
  }

  task piece(const task& whole, std::size_t first, std::size_t count) const override {
    kernel_step step = only_;
    kernel_range& range = step.range;
    const unsigned axis = range.last_axis();
    range.offset.axes = range.global.axes;
    range.offset.sizes[axis] += first * range.local.sizes[axis];
    range.global.sizes[axis] = count * range.local.sizes[axis];
    task part{.data = whole.data};
    part.data.erase(part.data.begin() + static_cast<std::ptrdiff_t>(arrays), part.data.end());
    for (array_use& use : part.data) fit_to_range(use, range);
    part.kernel = std::make_shared<kernel_body>(std::move(step));
    return part;
  }

  std::span<const kernel_step> steps() const {
    return several_.empty() ? std::span(&only_, 1) : std::span(several_);
  }

 private:
  void describe() {
    for (const kernel_step& step : steps()) {
      if (!name.empty()) name += ", ";
      name += step.name;
      family = mix_hashes(family, step.key);
      arrays = step.first_array + step.array_count;
    }
  }

  std::vector<kernel_step> several_;
  kernel_step only_;
};

inline const kernel_body& body_of(const task& work) {
  return static_cast<const kernel_body&>(*work.kernel);
}

}  // namespace pool_detail
}  // namespace wharf
