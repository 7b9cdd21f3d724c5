#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <optional>
#include <utility>

#include <wharf/hdf5/format/reader.hpp>

namespace wharf::hdf5::format {

enum class index_kind : std::uint8_t {
  btree1,
  single,
  implicit,
  fixed_array,
  extensible_array,
  btree2
};

/// Where a chunked dataset keeps its index.
struct index_root {
  index_kind kind = index_kind::btree1;
  std::uint64_t address = no_address;
  std::optional<std::uint64_t> single_size;  ///< Of a single chunk that is filtered.
  std::uint32_t single_mask = 0;
};

/// Returns nothing for a version or index that is newer than this code.
inline std::optional<index_root> parse_layout(cursor& fields, const image& file) {
  index_root root;
  const std::uint64_t version = fields.number(1);
  if (version > 5) return std::nullopt;
  if (version < 4) {
    fields.take(version < 3 ? 7 : 2);
  } else {
    fields.take(1);
    const std::uint64_t flags = fields.number(1);
    const std::uint64_t axes = fields.number(1);
    fields.take(axes * fields.number(1));
    const std::uint64_t kind = fields.number(1);
    if (kind > static_cast<std::uint64_t>(index_kind::btree2)) return std::nullopt;
    root.kind = static_cast<index_kind>(kind);
    if (root.kind == index_kind::single && (flags & 2) != 0) {
      root.single_size = fields.number(file.length_size);
      root.single_mask = static_cast<std::uint32_t>(fields.number(4));
    }
    constexpr std::array<std::size_t, 6> parameter_sizes{0, 0, 0, 1, 5, 6};
    fields.take(parameter_sizes[kind]);
  }
  root.address = fields.address(file.address_size);
  return root;
}

/// Finds the layout message in the object header of a chunked dataset.
inline std::optional<index_root> find_index(block_reader& blocks, std::uint64_t header) {
  constexpr std::uint64_t layout_type = 8;
  constexpr std::uint64_t continuation_type = 16;
  constexpr std::uint64_t longest_prefix = 34;

  cursor prefix = blocks.read_up_to(header, longest_prefix);
  const std::size_t prefix_size = prefix.left();
  const bool v1 = prefix.number(1) == 1;
  std::size_t message_prefix = 8;
  std::deque<std::pair<std::uint64_t, std::uint64_t>> runs;  // Of messages: address and size.
  if (v1) {
    prefix.take(7);
    runs.emplace_back(header + 16, prefix.number(4));
  } else {
    prefix.expect("HDR");
    if (prefix.number(1) != 2) return std::nullopt;
    const std::uint64_t flags = prefix.number(1);
    prefix.take(((flags & 0x20) != 0 ? 16U : 0U) + ((flags & 0x10) != 0 ? 4U : 0U));
    const std::uint64_t size = prefix.number(std::size_t{1} << (flags & 3));
    runs.emplace_back(header + prefix_size - prefix.left(), size);
    message_prefix = (flags & 4) != 0 ? 6 : 4;
  }

  const std::size_t type_size = v1 ? 2 : 1;
  for (; !runs.empty(); runs.pop_front()) {
    cursor messages = blocks.read(runs.front().first, runs.front().second);
    while (messages.left() >= message_prefix) {
      const std::uint64_t type = messages.number(type_size);
      std::uint64_t size = messages.number(2);
      messages.take(message_prefix - type_size - 2);
      if (type == layout_type) return parse_layout(messages, blocks.file);
      if (type == continuation_type) {
        const std::uint64_t address = messages.address(blocks.file.address_size);
        const std::uint64_t length = messages.number(blocks.file.length_size);
        runs.emplace_back(v1 ? address : address + 4, v1 ? length : length - 8);
        size -= blocks.file.address_size + blocks.file.length_size;
      }
      messages.take(size);
    }
  }
  damaged("the object header has no layout");
}

}  // namespace wharf::hdf5::format
