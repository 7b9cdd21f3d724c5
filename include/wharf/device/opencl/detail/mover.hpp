#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include <wharf/device/array_use.hpp>
#include <wharf/device/detail/host_access.hpp>
#include <wharf/device/opencl/detail/batch.hpp>
#include <wharf/device/opencl/detail/device_memory.hpp>

namespace wharf::pool_detail {

/// An array as a kernel gets it. An empty one has no buffer, and a zero-copy one has no `copy`.
struct bound_array {
  cl_mem buffer = nullptr;
  device_memory::copy* copy = nullptr;
};

/// Moves arrays to and from one device for its batches. For the device's thread.
class mover {
 public:
  explicit mover(device_memory& memory) : memory_(memory), device_(memory.device) {}

  /// Finds a buffer for each of a job's arrays, evicting others if need be.
  void bind(batch& current, std::span<const array_use> data, std::vector<bound_array>& bound) {
    ++job_;
    bound.assign(data.size(), {});
    for (std::size_t i = 0; i < data.size(); ++i) {  // First, so that none of these is evicted.
      const array_use& use = data[i];
      if (stays_on_host(use)) {
        fetch_input(use);  // A driver need not see what the host writes once it is shared.
        continue;
      }
      const std::scoped_lock lock(use.array->mutex);
      bound[i].copy = copy_of(*use.array);
      if (bound[i].copy) memory_.use(*bound[i].copy, job_);
    }
    for (std::size_t i = 0; i < data.size(); ++i) {
      const array_use& use = data[i];
      if (!bound[i].copy && use.array->size > 0) bound[i] = bind_new(current, data, bound, i);
      if (bound[i].copy) bound[i].buffer = bound[i].copy->buffer();
    }
  }

  /// Uploads what a kernel reads and the device lacks, and orders it after other queues' uses.
  void prepare(batch& current, const array_use& use, const bound_array& bound) {
    if (!bound.copy) return;
    device_memory::copy& copy = *bound.copy;
    current.touch(copy.access, use.writes);
    if (use.array->kind == storage::per_device) return clear_once(current, copy, use.array->size);
    if (!use.reads) return;
    array_state& array = *use.array;
    for (;;) {
      std::unique_lock lock(array.mutex);
      const interval gap = copy.current.first_gap(use.part);
      if (gap.empty()) return;
      const bool zeros = array.is_still_zero(gap);
      if (!zeros) array.bring_to_host(gap);
      const std::byte* host = zeros ? nullptr : array.host();
      lock.unlock();  // Making room takes other arrays' locks.
      current.touch(copy.access, true);
      if (zeros)
        clear(current, copy, gap);
      else
        upload(current, copy, gap, host);
      lock.lock();
      copy.current.add(gap);
    }
  }

  /// Enqueues the transfer of the results that are to reach the host with their job.
  void send_results(batch& current, job& subject, std::span<const bound_array> bound) {
    const std::span<const array_use> data = std::span(subject.work.data).first(bound.size());
    for (std::size_t i = 0; i < data.size(); ++i) {
      const array_use& use = data[i];
      const auto counts_it = [&](const array_use& other) { return other.counts == use.array; };
      if (!use.writes || use.part.empty()) continue;
      if (!use.reaches_host() && std::ranges::none_of(data, counts_it)) continue;
      if (!bound[i].copy) {
        publish(current, bound[i].buffer, use.part);
        continue;
      }
      if (!holds(*bound[i].copy, use)) continue;  // Its kernel had no work-items.
      if (!use.counts) download(current, *use.array, bound[i].buffer, use.part);
      current.arrivals.emplace_back(&subject, &use);
    }
  }

  /// After the batch has ended, for each of its `arrivals`.
  void receive(batch& ended, const array_use& use) {
    if (use.counts) download_counted(ended, use);
    const std::scoped_lock lock(use.array->mutex);
    use.array->mark_downloaded(use.part);
  }

  /// After the batch has failed: what it was to bring to the device may not be there.
  void forget_transfers(const batch& failed, std::span<const array_use> data) {
    for (const array_use& use : data) {
      const std::scoped_lock lock(use.array->mutex);
      use.array->distrust_copies();
      device_memory::copy* copy = copy_of(*use.array);
      if (copy && copy->cleared_by == failed.serial) copy->cleared_by = 0;
    }
  }

  /// Some drivers allocate at a buffer's first use, so any command may find the memory full.
  template <class Enqueue>
  cl_int issue(batch& current, std::string_view label, std::size_t bytes, Enqueue enqueue) {
    cl_int code = current.issue(label, bytes, enqueue);
    while (code == CL_MEM_OBJECT_ALLOCATION_FAILURE && make_room(current, memory_.limit() / 4))
      code = current.issue(label, bytes, enqueue);
    return code;
  }

 private:
  /// Under the array's lock.
  device_memory::copy* copy_of(const array_state& array) const {
    return static_cast<device_memory::copy*>(array.copy_in(&memory_));
  }

  static bool holds(const device_copy& copy, const array_use& use) {
    const std::scoped_lock lock(use.array->mutex);
    return copy.current.first_gap(use.part).empty();
  }

  bool stays_on_host(const array_use& use) const {
    return use.in_place && device_.shares_host_memory;
  }

  bound_array bind_new(batch& current, std::span<const array_use> data,
                       std::span<const bound_array> bound, std::size_t place) {
    const array_use& use = data[place];
    for (std::size_t i = 0; i < place; ++i)
      if (data[i].array == use.array) return bound[i];
    if (stays_on_host(use)) return {wrap(current, *use.array)};
    std::unique_ptr<device_memory::copy> made;
    while (!(made = memory_.try_allocate(use.array))) {
      // More than it needs, because each eviction drains the queues.
      if (!make_room(current, std::max(use.array->size, memory_.limit() / 16)))
        fail("the task's arrays do not fit in the {} bytes of {}", memory_.limit(), device_.name);
    }
    device_memory::copy& copy = *made;
    memory_.use(copy, job_);
    const std::scoped_lock lock(use.array->mutex);
    use.array->add_copy(std::move(made));
    return {.copy = &copy};
  }

  bool make_room(batch& current, std::size_t bytes) {
    for (const batch& each : *current.in_flight)
      check_cl(clFinish((*each.queue)()), "finish the commands on", device_.name);
    return memory_.evict(bytes, job_);
  }

  static std::byte* host_of(array_state& array) {
    const std::scoped_lock lock(array.mutex);
    return array.host();
  }

  /// The buffer lasts for one job: OpenCL lets a driver keep a copy for as long as it lives.
  cl_mem wrap(batch& current, array_state& array) const {
    cl_int code = CL_SUCCESS;
    cl_mem buffer = clCreateBuffer(device_.context(), CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR,
                                   array.size, host_of(array), &code);
    check_cl(code, "share host memory with", device_.name);
    return current.wrappers.emplace_back(buffer)();
  }

  /// Mapping is how OpenCL promises that the host sees what a kernel wrote in place.
  void publish(batch& current, cl_mem buffer, interval part) const {
    cl_int code = CL_SUCCESS;
    void* mapped = clEnqueueMapBuffer((*current.queue)(), buffer, CL_FALSE, CL_MAP_READ, part.begin,
                                      part.size(), 0, nullptr, nullptr, &code);
    check_cl(code, "map a buffer of", device_.name);
    code = current.issue("map", 0, [&](cl_event* event) {
      return clEnqueueUnmapMemObject((*current.queue)(), buffer, mapped, 0, nullptr, event);
    });
    check_cl(code, "unmap a buffer of", device_.name);
  }

  void clear(batch& current, const device_memory::copy& copy, interval part) {
    static constexpr cl_ulong zero = 0;
    const std::size_t width = (part.begin | part.end) % sizeof zero == 0 ? sizeof zero : 1;
    const cl_int code = issue(current, "clear", 0, [&](cl_event* event) {
      return clEnqueueFillBuffer((*current.queue)(), copy.buffer(), &zero, width, part.begin,
                                 part.size(), 0, nullptr, event);
    });
    check_cl(code, "clear a buffer of", device_.name);
  }

  void clear_once(batch& current, device_memory::copy& copy, std::size_t size) {
    if (copy.cleared_by != 0) return;
    current.touch(copy.access, true);
    clear(current, copy, {0, size});
    copy.cleared_by = current.serial;
  }

  void upload(batch& current, const device_memory::copy& copy, interval part,
              const std::byte* host) {
    const cl_int code = issue(current, "upload", part.size(), [&](cl_event* event) {
      return clEnqueueWriteBuffer((*current.queue)(), copy.buffer(), CL_FALSE, part.begin,
                                  part.size(), host + part.begin, 0, nullptr, event);
    });
    check_cl(code, "upload to", device_.name);
    device_.bytes_uploaded += part.size();
  }

  void download(batch& current, array_state& array, cl_mem buffer, interval part) {
    std::byte* host = host_of(array);
    const cl_int code = current.issue("download", part.size(), [&](cl_event* event) {
      return clEnqueueReadBuffer((*current.queue)(), buffer, CL_FALSE, part.begin, part.size(),
                                 host + part.begin, 0, nullptr, event);
    });
    check_cl(code, "download from", device_.name);
    device_.bytes_downloaded += part.size();
  }

  void download_counted(batch& ended, const array_use& use) {
    array_state& array = *use.array;
    std::vector<std::uint32_t> counts(use.counts->size / sizeof(std::uint32_t));
    std::memcpy(counts.data(), host_of(*use.counts), use.counts->size);
    const std::size_t slot = use.part.size() / counts.size();
    for (const std::uint32_t count : counts) {
      if (count > slot / array.element_size)
        fail("counted_by: a count of {} exceeds its slot of {}", count, slot / array.element_size);
    }
    std::unique_lock lock(array.mutex);
    const device_memory::copy* copy = copy_of(array);
    lock.unlock();
    if (!copy || !holds(*copy, use)) return;  // Eviction has saved it all.
    const detail::on_exit drain([&] { clFinish((*ended.queue)()); });
    for (std::size_t i = 0; i < counts.size(); ++i) {
      const std::size_t begin = use.part.begin + i * slot;
      if (counts[i] > 0)
        download(ended, array, copy->buffer(), {begin, begin + counts[i] * array.element_size});
    }
    check_cl(clFinish((*ended.queue)()), "download from", device_.name);
    check_cl(ended.last.status(), "download from", device_.name);
  }

  device_memory& memory_;
  hardware& device_;
  std::uint64_t job_ = 0;
};

}  // namespace wharf::pool_detail
