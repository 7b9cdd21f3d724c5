#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <utility>
#include <vector>

#include <wharf/core/bytes.hpp>
#include <wharf/core/error.hpp>
#include <wharf/core/file.hpp>

namespace wharf::hdf5::format {

inline constexpr std::uint64_t no_address = ~std::uint64_t{0};

[[noreturn]] inline void damaged(std::string_view what) {
  fail("its chunk index is damaged: {}", what);
}

/// Jenkins's lookup3, the checksum of HDF5's metadata.
inline std::uint32_t lookup3(const_bytes data) {
  std::array<std::uint32_t, 3> state{};
  state.fill(0xdeadbeef + static_cast<std::uint32_t>(data.size()));
  const auto absorb = [&](const_bytes block) {
    for (std::size_t i = 0; i < block.size(); ++i)
      state[i / 4] += std::to_integer<std::uint32_t>(block[i]) << (8 * (i % 4));
  };
  for (; data.size() > 12; data = data.subspan(12)) {
    absorb(data.first(12));
    for (std::size_t step = 0; const int shift : {4, 6, 8, 16, 19, 4}) {
      std::uint32_t& previous = state[(step + 2) % 3];
      state[step % 3] = (state[step % 3] - previous) ^ std::rotl(previous, shift);
      previous += state[++step % 3];
    }
  }
  if (data.empty()) return state[2];
  absorb(data);
  for (std::size_t step = 2; const int shift : {14, 11, 25, 16, 4, 14, 24}) {
    const std::uint32_t previous = state[(step + 2) % 3];
    state[step % 3] = (state[step % 3] ^ previous) - std::rotl(previous, shift);
    ++step;
  }
  return state[2];
}

/// Takes little-endian fields from a block of metadata, and throws rather than pass its end.
class cursor {
 public:
  explicit cursor(std::vector<std::byte> block) : block_(std::move(block)) {}

  std::size_t left() const { return block_.size() - place_; }

  const_bytes take(std::uint64_t size) {
    if (size > left()) damaged("a block is shorter than its contents");
    place_ += size;
    return const_bytes(block_).subspan(place_ - size, size);
  }

  std::uint64_t number(std::size_t size) {
    if (size > 8) damaged("a field is wider than 64 bits");
    const const_bytes field = take(size);
    std::uint64_t value = 0;
    for (std::size_t i = size; i-- > 0;) value = value << 8 | std::to_integer<unsigned>(field[i]);
    return value;
  }

  /// An address of all ones, whatever its width, becomes `no_address`.
  std::uint64_t address(std::size_t size) {
    const std::uint64_t value = number(size);
    return value == no_address >> (64 - 8 * size) ? no_address : value;
  }

  void expect(std::string_view signature) {
    if (std::memcmp(take(signature.size()).data(), signature.data(), signature.size()) != 0)
      damaged(fmt::format("a block lacks the signature {}", signature));
  }

 private:
  std::vector<std::byte> block_;
  std::size_t place_ = 0;
};

/// An HDF5 file as bytes.
struct image {
  file source;
  std::uint64_t size = 0;
  std::uint64_t base = 0;  ///< Where address 0 is: the size of the user block.
  std::size_t address_size = 8;
  std::size_t length_size = 8;

  bool holds(std::uint64_t address, std::uint64_t length) const {
    return base <= size && address <= size - base && length <= size - base - address;
  }
};

/// Reads the blocks of one structure. They cannot add up to more than the file, which stops
/// a damaged structure that leads back into itself.
class block_reader {
 public:
  explicit block_reader(const image& from) : file(from), allowance_(2 * from.size + 4 * kib) {}

  cursor read(std::uint64_t address, std::uint64_t size) { return cursor(fetch(address, size)); }

  /// Like `read`, but stops at the end of the file.
  cursor read_up_to(std::uint64_t address, std::uint64_t size) {
    if (file.holds(address, 0)) size = std::min(size, file.size - file.base - address);
    return read(address, size);
  }

  /// Reads `size` bytes that are followed by their checksum, and skips the signature.
  cursor read_checked(std::uint64_t address, std::uint64_t size, std::string_view signature) {
    std::vector<std::byte> block = fetch(address, size + 4);
    cursor trailer({block.end() - 4, block.end()});
    block.resize(size);
#ifndef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
    if (lookup3(block) != trailer.number(4)) damaged("a block fails its checksum");
#endif
    cursor fields(std::move(block));
    if (!signature.empty()) fields.expect(signature);
    return fields;
  }

  const image& file;

 private:
  static constexpr std::uint64_t largest_block = 256 * mib;

  std::vector<std::byte> fetch(std::uint64_t address, std::uint64_t size) {
    if (!file.holds(address, size)) damaged("a block lies outside the file");
    if (size > largest_block) damaged("a block is over the limit of 256 MiB");
    if (size > allowance_) damaged("it leads back into itself");
    allowance_ -= size;
    std::vector<std::byte> block(size);
    file.source.read(file.base + address, block);
    return block;
  }

  std::uint64_t allowance_;
};

}  // namespace wharf::hdf5::format
