#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <optional>
#include <span>
#include <vector>

#include <wharf/core/buffer_pool.hpp>
#include <wharf/core/bytes.hpp>
#include <wharf/core/error.hpp>
#include <wharf/device/task.hpp>
#include <wharf/offload/chunk_settings.hpp>
#include <wharf/offload/detail/cross_check.hpp>
#include <wharf/offload/detail/launch.hpp>
#include <wharf/offload/size_guard.hpp>

namespace wharf::offload {

/// Chunks that an OpenCL device shuffles and deflates in one task, each to a zlib stream of its
/// own. Add chunks, submit `kernels()`, and take the streams when the task has succeeded; then
/// clear it and use it again, which keeps its buffers on the device. Leave it alone from the task's
/// submission to its callback.
class batch {
 public:
  static constexpr std::size_t largest_capacity = 256 * mib;

  /// How much of the capacity a chunk of `size` bytes takes.
  static std::size_t room_for(std::size_t size) {
    return std::max(size, detail::batch_limits::least_chunk);
  }

  /// The memory of a batch on the host, and on each device that has run it.
  static std::size_t host_memory(std::size_t capacity) {
    const detail::batch_limits most(capacity);
    return buffer_pool::footprint(most.bytes) +
           buffer_pool::footprint(most.stream_words * sizeof(detail::u32)) +
           most.chunks * (sizeof(detail::chunk_record) + sizeof(detail::stream_facts) +
                          sizeof(chunk_settings));
  }
  static std::size_t device_memory(std::size_t capacity) {
    return host_memory(capacity) + detail::scratch_arrays(detail::batch_limits(capacity)).size();
  }

  /// `memory` must outlive it.
  batch(buffer_pool& memory, std::size_t capacity)
      : memory_(memory),
        most_(checked(capacity)),
        input_(memory),
        streams_(memory),
        table_(most_.chunks + 1),
        facts_(most_.chunks),
        scratch_(most_) {
    input_.resize(most_.bytes);
    streams_.resize(most_.stream_words * sizeof(detail::u32));
  }

  bool has_room(std::size_t size) const { return room_for(size) <= most_.bytes - taken_; }

  /// Copies `chunk` in.
  void add(const_bytes chunk, const chunk_settings& settings) {
    if (settings.level < 1 || settings.level > 9)
      fail("the deflate kernels take levels 1 to 9, not {}", settings.level);
    if (settings.element_size == 0) fail("shuffle needs an element size of at least 1");
    if (chunk.empty()) fail("the deflate kernels take no empty chunk");
    if (!has_room(chunk.size())) fail("the batch has no room for {} more bytes", chunk.size());
    detail::chunk_record& added = table_[count()];
    added.size = static_cast<detail::u32>(chunk.size());
    added.element_size = static_cast<detail::u32>(std::min(settings.element_size, chunk.size()));
    added.search = codec::detail::zlib_limits(size_guard::kernel_level(settings.level));
    std::memcpy(input_.data() + added.begin, chunk.data(), chunk.size());
    facts_[count()] = {};
    settings_.push_back(settings);
    table_[count()] = added.successor();
    taken_ += room_for(chunk.size());
  }

  std::size_t count() const { return settings_.size(); }

  /// As it was added.
  const_bytes chunk(std::size_t index) const {
    if (index >= count()) fail("the batch has no chunk {}: it has {}", index, count());
    return {input_.data() + table_[index].begin, table_[index].size};
  }

  /// Its cost is the bytes of the chunks. Give it a host body to let the scheduler choose.
  task kernels() {
    if (count() == 0) fail("the batch has no chunks to encode");
    ++launches_;
    const detail::host_arrays shared{
        table_,
        {input_.data(), most_.bytes},
        facts_,
        {reinterpret_cast<detail::u32*>(streams_.data()), most_.stream_words}};
    return detail::launch(shared, scratch_, static_cast<detail::u32>(count()));
  }

  /// Nothing if the chunk is left to the host: no device has encoded it, or `guard` cannot vouch
  /// for the size of its stream. Throws if the device is found at fault: every stream's checksum is
  /// checked, and those of the first task, then one in 16, are decoded.
  std::optional<const_bytes> stream(std::size_t index, size_guard& guard) const {
    const const_bytes input = chunk(index);
    const detail::stream_facts& facts = facts_[index];
    if (facts.size == 0) return std::nullopt;
    const std::size_t offset = facts.word * sizeof facts.word;
    if (offset + facts.size > most_.stream_words * sizeof facts.word)
      fail("an OpenCL device put a stream outside its buffer");
    const const_bytes result(streams_.data() + offset, facts.size);
    const bool is_sampled = launches_ == 1 || (index + launches_) % decoding_interval == 0;
    if (!detail::has_sum_of(result, input) ||
        (is_sampled && !detail::decodes_to(result, input, settings_[index].element_size, memory_)))
      fail("an OpenCL device made a stream that does not decode to its chunk");
    if (!guard.accepts(input, settings_[index], facts)) return std::nullopt;
    return result;
  }

  void clear() {
    settings_.clear();
    taken_ = 0;
  }

 private:
  static constexpr std::size_t decoding_interval = 16;

  static std::size_t checked(std::size_t capacity) {
    if (capacity < room_for(1) || capacity > largest_capacity)
      fail("a batch holds {} to {} bytes, not {}", room_for(1), largest_capacity, capacity);
    return capacity;
  }

  buffer_pool& memory_;
  detail::batch_limits most_;
  buffer input_;
  buffer streams_;
  std::vector<detail::chunk_record> table_;
  std::vector<detail::stream_facts> facts_;
  std::vector<chunk_settings> settings_;
  std::size_t taken_ = 0;
  std::size_t launches_ = 0;
  detail::scratch_arrays scratch_;
};

}  // namespace wharf::offload
