#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <utility>
#include <vector>

#include <wharf/device/detail/array_state.hpp>
#include <wharf/device/opencl/detail/batch.hpp>
#include <wharf/device/opencl/detail/hardware.hpp>

namespace wharf::pool_detail {

/// Accounts for one device's buffers. It lives as long as any array has a copy there, so results
/// outlast their pool. Only the device's thread allocates; any thread may free or fetch.
class device_memory : public std::enable_shared_from_this<device_memory> {
 public:
  class copy;

  device_memory(cl::Device chosen, std::size_t limit)
      : device(std::move(chosen)),
        limit_(limit > 0 ? limit : device.info<cl_ulong>(CL_DEVICE_GLOBAL_MEM_SIZE) / 10 * 9),
        largest_(
            std::min<std::size_t>(limit_, device.info<cl_ulong>(CL_DEVICE_MAX_MEM_ALLOC_SIZE))),
        fetch_queue_(make_queue(device.context, device.device)) {}

  hardware device;

  /// Null if something must be evicted first.
  std::unique_ptr<copy> try_allocate(const std::shared_ptr<array_state>& array);

  /// Makes it the last to be evicted, and keeps it from eviction for the job `serial`.
  void use(copy& wanted, std::uint64_t serial);

  /// Evicts the copies used longest ago, at least `bytes` of them if it can, and returns whether it
  /// freed anything. No command may be in flight.
  bool evict(std::size_t bytes, std::uint64_t serial);

  std::size_t limit() const { return limit_; }

 private:
  struct resident {
    std::weak_ptr<array_state> array;
    std::uint64_t job = 0;
  };
  static constexpr std::size_t spare_overhead = kib;

  bool drop_spares() {
    spares_.clear();
    return std::exchange(spare_bytes_, 0) > 0;
  }

  void release(copy& gone);

  const std::size_t limit_;
  const std::size_t largest_;
  cl::CommandQueue fetch_queue_;
  std::mutex fetching_;  // PoCL's basic device deadlocks when two threads share a queue.

  std::mutex mutex_;  // Taken after an array's. It guards the rest.
  std::size_t used_ = 0;
  std::uint64_t copies_made_ = 0;
  std::list<resident> by_age_;
  // Buffers of arrays that have gone, by size: a driver's allocation can cost more than a kernel.
  std::unordered_map<std::size_t, std::vector<cl::Buffer>> spares_;
  std::size_t spare_bytes_ = 0;
};

class device_memory::copy final : public device_copy {
 public:
  copy(std::shared_ptr<device_memory> home, cl::Buffer held, std::size_t bytes)
      : device_copy(home.get()), buffer(std::move(held)), size_(bytes), home_(std::move(home)) {}
  ~copy() override { home_->release(*this); }

  void fetch(interval part, std::byte* host) override {
    const std::scoped_lock lock(home_->fetching_);
    check_cl(clEnqueueReadBuffer(home_->fetch_queue_(), buffer(), CL_TRUE, part.begin, part.size(),
                                 host + part.begin, 0, nullptr, nullptr),
             "download from", home_->device.name);
    home_->device.bytes_downloaded += part.size();
  }

  cl::Buffer buffer;
  std::uint64_t id = 0;  ///< Unlike the buffer's handle, never used again.
  hazard access;
  std::uint64_t cleared_by = 0;  ///< For a per-device array, the batch that gave it its zeros.

 private:
  friend device_memory;

  std::size_t size_;
  std::shared_ptr<device_memory> home_;
  std::list<resident>::iterator place_;
};

inline std::unique_ptr<device_memory::copy> device_memory::try_allocate(
    const std::shared_ptr<array_state>& array) {
  const std::size_t size = array->size;
  if (size > largest_)
    fail("an array of {} bytes is too large for {}, whose limit is {}", size, device.name,
         largest_);
  const std::scoped_lock lock(mutex_);
  cl::Buffer buffer;
  if (const auto spare = spares_.find(size); spare != spares_.end() && !spare->second.empty()) {
    buffer = std::move(spare->second.back());
    spare->second.pop_back();
    spare_bytes_ -= size + spare_overhead;
  } else {
    if (used_ + spare_bytes_ + size > limit_) drop_spares();
    if (used_ + size > limit_) return nullptr;
    cl_int code = CL_SUCCESS;
    buffer = cl::Buffer(clCreateBuffer(device.context(), CL_MEM_READ_WRITE, size, nullptr, &code));
    if (code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_RESOURCES) return nullptr;
    check_cl(code, "allocate on", device.name);
  }
  const auto place = by_age_.insert(by_age_.end(), {array});
  auto made = std::make_unique<copy>(shared_from_this(), std::move(buffer), size);
  made->id = ++copies_made_;
  made->place_ = place;
  used_ += size;
  return made;
}

inline void device_memory::use(copy& wanted, std::uint64_t serial) {
  const std::scoped_lock lock(mutex_);
  wanted.place_->job = serial;
  by_age_.splice(by_age_.end(), by_age_, wanted.place_);
}

inline bool device_memory::evict(std::size_t bytes, std::uint64_t serial) {
  std::vector<std::shared_ptr<array_state>> victims;
  bool freed = false;
  {
    const std::scoped_lock lock(mutex_);
    freed = drop_spares();
    std::size_t found = 0;
    for (auto each = by_age_.begin(); each != by_age_.end() && found < bytes; ++each) {
      if (each->job == serial) break;
      const auto& array = victims.emplace_back(each->array.lock());  // Released after the lock.
      if (array && array->kind != storage::per_device) found += array->size;
    }
  }
  for (const std::shared_ptr<array_state>& array : victims) {
    if (array && array->kind == storage::per_device) continue;
    freed = true;  // An array that has gone is about to free its copy.
    if (!array) continue;
    const std::scoped_lock lock(array->mutex);
    array->evict(*array->copy_in(this));
    ++device.evictions;
  }
  return freed;
}

inline void device_memory::release(copy& gone) {
  const std::scoped_lock lock(mutex_);
  by_age_.erase(gone.place_);
  used_ -= gone.size_;
  const std::size_t most = std::min(limit_ / 4, 256 * mib);
  const std::size_t weight = gone.size_ + spare_overhead;
  if (weight > most) return;
  if (spare_bytes_ + weight > most) drop_spares();
  spares_[gone.size_].push_back(std::move(gone.buffer));
  spare_bytes_ += weight;
}

}  // namespace wharf::pool_detail
