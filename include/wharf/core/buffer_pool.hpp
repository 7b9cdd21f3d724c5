#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <new>
#include <utility>
#include <vector>

#include <sys/mman.h>

#include <wharf/core/bytes.hpp>

namespace wharf {

/// Recycles large blocks of uninitialised memory, whose first use costs a page fault per page.
/// Thread-safe. It must outlive its buffers.
class buffer_pool {
  struct give_back {
    buffer_pool* pool;
    std::size_t capacity;
    void operator()(std::byte* block) const noexcept { pool->recycle({block, capacity}); }
  };

 public:
  /// Holds a block from the pool until it is destroyed or reset.
  class buffer {
   public:
    explicit buffer(buffer_pool& pool) : block_(nullptr, {&pool, 0}) {}

    /// Returns the first `size` bytes. The contents are lost if the buffer has to grow.
    bytes resize(std::size_t size) {
      if (!block_ || size > block_.get_deleter().capacity) {
        block_.reset();
        const bytes block = block_.get_deleter().pool->take(size);
        block_.reset(block.data());
        block_.get_deleter().capacity = block.size();
      }
      return {block_.get(), size};
    }
    std::byte* data() const { return block_.get(); }
    void reset() { block_.reset(); }

   private:
    std::unique_ptr<std::byte, give_back> block_;
  };

  /// Idle blocks are freed as needed to keep the total, idle and in use, within `limit` bytes.
  explicit buffer_pool(std::size_t limit) : limit_(limit) {}
  buffer_pool(const buffer_pool&) = delete;
  buffer_pool& operator=(const buffer_pool&) = delete;
  ~buffer_pool() {
    for (const bytes block : idle_) unmap(block);
    unmap(uncarved_);
  }

  /// The memory that a buffer of `size` bytes occupies.
  static std::size_t footprint(std::size_t size) {
    constexpr std::size_t step = 64 * kib;
    return (size + step - 1) / step * step;
  }

 private:
  bytes take(std::size_t size) {
    if (size > PTRDIFF_MAX) throw std::bad_alloc();  // Rounding it up could wrap.
    const std::size_t capacity = footprint(std::max<std::size_t>(size, 1));
    const std::scoped_lock lock(mutex_);
    // The most recently returned block is the likeliest to be in a cache.
    const auto found = std::ranges::find_if(idle_.rbegin(), idle_.rend(), [&](bytes block) {
      return block.size() >= capacity &&
             block.size() <= capacity + std::max(capacity / 8, std::min(capacity, mib));
    });
    if (found != idle_.rend()) {
      const bytes block = *found;
      idle_.erase(std::next(found).base());
      return block;
    }
    while (!idle_.empty() && total_ + capacity > limit_) {
      unmap(idle_.front());
      total_ -= idle_.front().size();
      --blocks_;
      idle_.erase(idle_.begin());
    }
    idle_.reserve(blocks_ + 1);  // So that recycle() cannot throw.
    const bytes block = carve(capacity);
    total_ += capacity;
    ++blocks_;
    return block;
  }

  /// Blocks of middling size share huge pages, which cost less to touch than their small pages.
  bytes carve(std::size_t size) {
    if (size < huge_page / 8) return map(size);
    if (size > uncarved_.size()) {
      unmap(std::exchange(uncarved_, {}));
      uncarved_ = map((size / huge_page + 8) * huge_page);
      madvise(uncarved_.data(), uncarved_.size(), MADV_HUGEPAGE);
    }
    return std::exchange(uncarved_, uncarved_.subspan(size)).first(size);
  }

  static bytes map(std::size_t size) {
    void* const block =
        mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED) throw std::bad_alloc();
    return {static_cast<std::byte*>(block), size};
  }

  static void unmap(bytes block) {
    if (!block.empty()) munmap(block.data(), block.size());
  }

  void recycle(bytes block) noexcept {
    const std::scoped_lock lock(mutex_);
    idle_.push_back(block);
  }

  std::mutex mutex_;
  std::vector<bytes> idle_;
  bytes uncarved_;
  std::size_t limit_;
  std::size_t total_ = 0;
  std::size_t blocks_ = 0;
};

using buffer = buffer_pool::buffer;

}  // namespace wharf
