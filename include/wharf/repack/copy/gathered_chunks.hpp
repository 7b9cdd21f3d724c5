#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <wharf/offload/batch.hpp>
#include <wharf/repack/copy/batch.hpp>
#include <wharf/repack/copy/chunk_coder.hpp>

namespace wharf::detail {

/// The filters of a pipeline that the kernels can run: a deflate, and a shuffle just before it.
struct device_filters {
  std::size_t first = 0;
  std::size_t end = 0;
  offload::chunk_settings settings{};

  /// Among those from `from` on.
  static std::optional<device_filters> find(std::span<const filter_spec> filters,
                                            std::size_t from = 0) {
    const auto place = static_cast<std::size_t>(
        std::ranges::find(filters, H5Z_FILTER_DEFLATE, &filter_spec::id) - filters.begin());
    if (place == filters.size() || place < from || !has_codecs(filters)) return std::nullopt;
    const unsigned level = filters[place].values[0];
    if (level < 1 || level > 9) return std::nullopt;
    device_filters found{place, place + 1, {static_cast<int>(level)}};
    if (place > from && filters[place - 1].id == H5Z_FILTER_SHUFFLE)
      found.settings.element_size = std::max(1U, filters[--found.first].values[0]);
    return found;
  }
};

/// The chunks that one task has set aside for a device. It serves one task after another.
class gathered_chunks {
 public:
  /// Bytes of chunks, before encoding.
  struct outcome {
    std::uint64_t encoded = 0;  ///< By the kernels.
    std::uint64_t refused = 0;  ///< By the kernels too, but then again by the host, for their size.
  };

  gathered_chunks(buffer_pool& memory, std::size_t capacity,
                  std::shared_ptr<offload::size_guard> guard)
      : chunks_(memory, capacity), guard_(std::move(guard)) {}

  bool empty() const { return origins_.empty(); }
  task kernels() { return chunks_.kernels(); }

  /// Takes a chunk that has been through the filters before `first`, if the kernels can encode it.
  bool add(chunk_coder& coder, const storage& target, index dataset, hsize_t number,
           const_bytes data, std::size_t first) {
    std::optional<device_filters> filters = device_filters::find(target.filters, first);
    if (!filters) return false;
    const std::span before = std::span(target.filters).subspan(first, filters->first - first);
    if (!chunks_.has_room(encoded_bound(before, data.size()))) return false;
    filters->settings.series = dataset;
    const chunk_view input = coder.encode(target, {data}, first, filters->first);
    chunks_.add(input.data, filters->settings);
    origins_.push_back({{dataset, input.skipped, number}, filters->first, filters->end});
    return true;
  }

  /// Takes each chunk through the rest of its filters into `made`, from its stream if
  /// `kernels_ran` and that keeps the size limit. `current` follows the datasets.
  outcome finish(bool kernels_ran, const dataset_table& table, chunk_coder& coder, batch& made,
                 index& current) {
    outcome result;
    for (std::size_t i = 0; i < origins_.size(); ++i) {
      const auto& [where, first, end] = origins_[i];
      const storage& target = table.target(table.datasets[current = where.dataset]);
      const std::optional<const_bytes> stream =
          kernels_ran ? chunks_.stream(i, *guard_) : std::nullopt;
      const const_bytes input = chunks_.chunk(i);
      if (kernels_ran) (stream ? result.encoded : result.refused) += input.size();
      const chunk_view encoded = coder.encode(target, {stream.value_or(input), where.skipped},
                                              stream ? end : first, target.filters.size());
      made.append(where.dataset, where.place, encoded.data, encoded.skipped);
    }
    chunks_.clear();
    origins_.clear();
    return result;
  }

 private:
  struct origin {
    piece where;
    std::size_t first_filter;
    std::size_t end_filter;
  };

  offload::batch chunks_;
  std::shared_ptr<offload::size_guard> guard_;
  std::vector<origin> origins_;
};

/// One of a rank's batches. While it is `busy`, it belongs to a task.
struct device_slot {
  device_slot(buffer_pool& memory, std::size_t capacity, std::shared_ptr<offload::size_guard> guard,
              bool only_devices)
      : chunks(memory, capacity, std::move(guard)), forced(only_devices) {}

  gathered_chunks chunks;
  const bool forced;
  std::atomic<bool> busy = false;
  /// Of the last task, until the dispatcher has noted them.
  std::optional<gathered_chunks::outcome> outcome;
  std::exception_ptr failure;
};

}  // namespace wharf::detail
