#pragma once

#include <cstddef>
#include <memory_resource>
#include <utility>
#include <vector>

#include <wharf/hdf5/datatype.hpp>
#include <wharf/hdf5/shape.hpp>

namespace wharf::hdf5 {

/// Elements in memory, with the strings, sequences and references that they own.
class values {
 public:
  values() = default;
  /// The elements start as zeros. `layout` must outlive them. If `pooled`, their strings and
  /// sequences belong to a `value_pool`.
  values(const element_layout& layout, hsize_t count, bool pooled = false)
      : layout_(&layout), data_(volume({count}, layout.size)), pooled_(pooled) {}
  values(values&&) noexcept = default;
  values& operator=(values&& other) noexcept {
    std::swap(layout_, other.layout_);
    std::swap(data_, other.data_);
    std::swap(pooled_, other.pooled_);
    return *this;
  }

  ~values() {
    if (data_.empty() || layout_->self_contained() || (pooled_ && !layout_->has_references)) return;
    const library_lock lock;
    for_each_pointer([&](field_kind kind, std::byte* place) {
      if (kind == field_kind::string && !pooled_) H5free_memory(load<char*>(place));
      if (kind == field_kind::sequence && !pooled_) H5free_memory(load<hvl_t>(place).p);
#if H5_VERSION_GE(1, 12, 0)
      if (kind == field_kind::reference) {
        auto reference = load<H5R_ref_t>(place);
        H5Rdestroy(&reference);
      }
#endif
    });
  }

  std::byte* data() { return data_.data(); }
  const std::byte* data() const { return data_.data(); }
  bool empty() const { return data_.empty(); }
  std::size_t count() const { return data_.empty() ? 0 : data_.size() / layout_->size; }

  template <class Visit>
  void for_each_pointer(const Visit& visit) {
    if (!empty()) layout_->for_each_pointer(data(), count(), visit);
  }

  /// Gives up what the elements point to, after a failed read has left them half converted.
  void forget() { data_.clear(); }

 private:
  const element_layout* layout_ = nullptr;
  std::vector<std::byte> data_;
  bool pooled_ = false;
};

/// Holds the strings and sequences of one read. A read that needs more than the limit fails, so
/// that the caller can try fewer elements.
class value_pool {
 public:
  value_pool() : transfer_(new_list(H5P_DATASET_XFER)) {
    const auto allocate = [](std::size_t size, void* pool) {
      return static_cast<value_pool*>(pool)->allocate(size);
    };
    check(H5Pset_vlen_mem_manager(
              transfer_, allocate, this, [](void*, void*) {}, nullptr),
          "set an allocator");
  }
  value_pool(const value_pool&) = delete;
  value_pool& operator=(const value_pool&) = delete;

  /// Frees everything, and returns the transfer list for the next read.
  hid_t restart(std::size_t limit) {
    memory_.release();
    room_ = limit;
    exhausted_ = false;
    return transfer_;
  }

  bool exhausted() const { return exhausted_; }

 private:
  void* allocate(std::size_t size) noexcept {
    exhausted_ = exhausted_ || size > room_;
    if (exhausted_) return nullptr;
    room_ -= size;
    try {
      return memory_.allocate(size, alignof(void*));
    } catch (const std::bad_alloc&) {
      return nullptr;
    }
  }

  std::pmr::monotonic_buffer_resource memory_;
  std::size_t room_ = 0;
  bool exhausted_ = false;
  handle transfer_;
};

}  // namespace wharf::hdf5
