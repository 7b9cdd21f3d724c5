#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include <wharf/hdf5/format/chunk_list.hpp>
#include <wharf/hdf5/format/reader.hpp>

namespace wharf::hdf5::format {

/// Reads fixed and extensible arrays. It visits only the blocks and pages that exist.
class array_reader {
 public:
  array_reader(block_reader& blocks, chunk_list& chunks)
      : blocks_(blocks),
        chunks_(chunks),
        address_size_(blocks.file.address_size),
        block_prefix_(6 + address_size_) {}

  void read_fixed(std::uint64_t header) {
    cursor fields =
        blocks_.read_checked(header, 8 + blocks_.file.length_size + address_size_, "FAHD");
    fields.take(2);
    entry_size_ = fields.number(1);
    page_slots_ = power_of_two(fields.number(1));
    const std::uint64_t slots = fields.number(blocks_.file.length_size);
    const std::uint64_t block = fields.address(address_size_);
    if (block == no_address) return;
    if (slots <= page_slots_) {
      cursor entries = open_block(block, slots * entry_size_, "FADB");
      read_entries(entries, 0, slots);
      return;
    }
    const std::uint64_t bitmap_size = ceil_div(ceil_div(slots, page_slots_), 8);
    cursor bitmap = open_block(block, bitmap_size, "FADB");
    read_pages(block + block_prefix_ + bitmap_size + 4, 0, slots, bitmap.take(bitmap_size), 0);
  }

  void read_extensible(std::uint64_t header) {
    const std::size_t statistics = 6 * blocks_.file.length_size;
    cursor fields = blocks_.read_checked(header, 12 + statistics + address_size_, "EAHD");
    fields.take(2);
    entry_size_ = fields.number(1);
    const std::uint64_t slot_bits = fields.number(1);
    const std::uint64_t own_slots = fields.number(1);
    const std::uint64_t least_slots = fields.number(1);
    const std::uint64_t least_blocks = fields.number(1);
    page_slots_ = power_of_two(fields.number(1));
    fields.take(statistics);
    const std::uint64_t index_block = fields.address(address_size_);
    if (index_block == no_address) return;
    offset_size_ = ceil_div(slot_bits, 8);

    // Rows of data blocks double in turn in number and in size. The index block lists the blocks
    // of the first rows itself, and a super block for each of the others.
    const std::uint64_t rows = 1 + slot_bits - log2(least_slots);
    const std::uint64_t own_rows = 2 * log2(least_blocks);
    if (rows > 64 || own_rows > rows) damaged("an array has impossible sizes");
    const std::uint64_t pointers = 2 * (least_blocks - 1) + rows - own_rows;
    cursor index =
        open_block(index_block, own_slots * entry_size_ + pointers * address_size_, "EAIB");
    read_entries(index, 0, own_slots);
    std::uint64_t first = own_slots;
    for (std::uint64_t row = 0; row < rows; ++row) {
      const std::uint64_t blocks = power_of_two(row / 2);
      const std::uint64_t slots = power_of_two((row + 1) / 2) * least_slots;
      if (row < own_rows) {
        read_data_blocks(index, blocks, first, slots, {});
      } else if (const std::uint64_t super = index.address(address_size_); super != no_address) {
        const std::uint64_t bitmap_size =
            slots > page_slots_ ? blocks * ceil_div(slots / page_slots_, 8) : 0;
        cursor list =
            open_block(super, offset_size_ + bitmap_size + blocks * address_size_, "EASB");
        list.take(offset_size_);
        read_data_blocks(list, blocks, first, slots, list.take(bitmap_size));
      }
      first += blocks * slots;
    }
  }

 private:
  static std::uint64_t power_of_two(std::uint64_t bits) {
    if (bits > 32) damaged("an array has impossible sizes");
    return std::uint64_t{1} << bits;
  }
  static std::uint64_t log2(std::uint64_t value) {
    if (!std::has_single_bit(value)) damaged("an array has impossible sizes");
    return static_cast<std::uint64_t>(std::countr_zero(value));
  }

  cursor open_block(std::uint64_t address, std::uint64_t size, std::string_view signature) {
    cursor fields = blocks_.read_checked(address, block_prefix_ + size, signature);
    fields.take(block_prefix_ - signature.size());
    return fields;
  }

  void read_entries(cursor& fields, std::uint64_t first, std::uint64_t count) {
    for (std::uint64_t slot = first; slot < first + count; ++slot)
      chunks_.add_slot(slot, chunks_.read_entry(fields, entry_size_));
  }

  /// `bitmap` says, from `bit` on, which pages have been written.
  void read_pages(std::uint64_t address, std::uint64_t first, std::uint64_t slots,
                  const_bytes bitmap, std::uint64_t bit) {
    for (std::uint64_t done = 0; done < slots; done += page_slots_, ++bit) {
      if (bit / 8 >= bitmap.size()) damaged("a page has no bit");
      const std::uint64_t count = std::min(page_slots_, slots - done);
      if ((std::to_integer<unsigned>(bitmap[bit / 8]) & (0x80U >> (bit % 8))) != 0) {
        cursor page = blocks_.read_checked(address, count * entry_size_, "");
        read_entries(page, first + done, count);
      }
      address += count * entry_size_ + 4;
    }
  }

  void read_data_blocks(cursor& list, std::uint64_t blocks, std::uint64_t first,
                        std::uint64_t slots, const_bytes bitmap) {
    for (std::uint64_t block = 0; block < blocks; ++block, first += slots) {
      const std::uint64_t address = list.address(address_size_);
      if (address == no_address) continue;
      if (slots > page_slots_) {
        read_pages(address + block_prefix_ + offset_size_ + 4, first, slots, bitmap,
                   block * (slots / page_slots_));
      } else {
        cursor entries = open_block(address, offset_size_ + slots * entry_size_, "EADB");
        entries.take(offset_size_);
        read_entries(entries, first, slots);
      }
    }
  }

  block_reader& blocks_;
  chunk_list& chunks_;
  std::size_t address_size_;
  std::size_t block_prefix_;  // Signature, version, client and the address of the header.
  std::uint64_t entry_size_ = 0;
  std::uint64_t page_slots_ = 0;
  std::uint64_t offset_size_ = 0;
};

}  // namespace wharf::hdf5::format
