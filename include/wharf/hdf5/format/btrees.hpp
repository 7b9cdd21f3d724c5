#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <vector>

#include <wharf/hdf5/format/chunk_list.hpp>
#include <wharf/hdf5/format/reader.hpp>

namespace wharf::hdf5::format {

inline void read_btree1(block_reader& blocks, std::uint64_t node, chunk_list& chunks,
                        std::optional<std::uint64_t> expected_level = {}) {
  const std::size_t address_size = blocks.file.address_size;
  const coords& chunk = chunks.grid.chunk;
  cursor head = blocks.read(node, 8);
  head.expect("TREE\1");
  const std::uint64_t level = head.number(1);
  const std::uint64_t children = head.number(2);
  if (level != expected_level.value_or(level)) damaged("a node is at the wrong level");

  const std::size_t key_size = 8 + 8 * (chunk.size() + 1);
  cursor fields = blocks.read(node + 8 + 2 * address_size, children * (key_size + address_size));
  while (fields.left() > 0) {
    chunk_list::entry entry;
    entry.size = fields.number(4);
    entry.skipped = fields.number(4);
    for (std::size_t axis = 0; axis < chunk.size(); ++axis) {
      const std::uint64_t offset = fields.number(8);
      if (offset % chunk[axis] != 0) damaged("a chunk is off the grid");
      chunks.position[axis] = offset / chunk[axis];
    }
    fields.take(8);
    entry.address = fields.address(address_size);
    if (entry.address == no_address) damaged("an entry has no address");
    if (level == 0)
      chunks.add(entry);
    else
      read_btree1(blocks, entry.address, chunks, level - 1);
  }
}

class btree2_reader {
 public:
  btree2_reader(block_reader& blocks, chunk_list& chunks) : blocks_(blocks), chunks_(chunks) {}

  void read(std::uint64_t header) {
    const image& file = blocks_.file;
    cursor fields = blocks_.read_checked(header, 18 + file.address_size + file.length_size, "BTHD");
    fields.take(2);
    const std::uint64_t node_size = fields.number(4);
    record_size_ = fields.number(2);
    const std::uint64_t depth = fields.number(2);
    fields.take(2);
    const std::uint64_t root = fields.address(file.address_size);
    if (record_size_ == 0 || node_size < 64 || depth > 64) damaged("a B-tree has impossible sizes");

    // The counts in a child pointer are as wide as the most records that could lie below it.
    std::uint64_t most_below = (node_size - node_overhead) / record_size_;
    count_size_ = width_of(most_below);
    total_sizes_.assign(1, 0);
    for (std::uint64_t level = 1; level <= depth; ++level) {
      const std::uint64_t pointer = pointer_size(level);
      const std::uint64_t most = (node_size - node_overhead - pointer) / (record_size_ + pointer);
      most_below = (most + 1) * most_below + most;
      total_sizes_.push_back(width_of(most_below));
    }
    if (root != no_address) read_node(root, fields.number(2), depth);
  }

 private:
  static constexpr std::uint64_t node_overhead = 10;

  static std::size_t width_of(std::uint64_t most) {
    return static_cast<std::size_t>(63 - std::countl_zero(most | 1)) / 8 + 1;
  }
  std::uint64_t pointer_size(std::uint64_t level) const {
    return level == 0 ? 0 : blocks_.file.address_size + count_size_ + total_sizes_[level - 1];
  }

  void read_node(std::uint64_t address, std::uint64_t records, std::uint64_t level) {
    const std::uint64_t size = 6 + records * record_size_ + (records + 1) * pointer_size(level);
    cursor fields = blocks_.read_checked(address, size, level == 0 ? "BTLF" : "BTIN");
    fields.take(2);
    for (std::uint64_t record = 0; record < records; ++record) {
      const auto entry = chunks_.read_entry(fields, record_size_ - 8 * chunks_.position.size());
      for (hsize_t& place : chunks_.position) place = fields.number(8);
      chunks_.add(entry);
    }
    for (std::uint64_t child = 0; level > 0 && child <= records; ++child) {
      const std::uint64_t child_address = fields.address(blocks_.file.address_size);
      const std::uint64_t child_records = fields.number(count_size_);
      fields.take(total_sizes_[level - 1]);
      read_node(child_address, child_records, level - 1);
    }
  }

  block_reader& blocks_;
  chunk_list& chunks_;
  std::uint64_t record_size_ = 0;
  std::size_t count_size_ = 0;
  std::vector<std::size_t> total_sizes_;
};

}  // namespace wharf::hdf5::format
