#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <wharf/device/device_array.hpp>
#include <wharf/device/opencl/detail/kernel_body.hpp>
#include <wharf/offload/detail/layout.hpp>
#include <wharf/offload/kernels/source.hpp>

namespace wharf::offload::detail {

/// What the kernels pass to each other. It is allocated on a device, and never leaves it.
struct scratch_arrays {
  explicit scratch_arrays(const batch_limits& most)
      : text(most.bytes + text_padding),
        links(most.bytes),
        heads(most.heads),
        steps(most.bytes),
        entries(most.tiles * lanes),
        tiles(most.tiles * tile_record_size),
        tokens(most.bytes),
        blocks(most.blocks * block_record_size) {}

  std::size_t size() const {
    return text.size() + tiles.size() + blocks.size() +
           sizeof(u16) * (links.size() + heads.size()) +
           sizeof(u32) * (steps.size() + entries.size() + tokens.size());
  }

  device_array<std::byte> text;
  device_array<u16> links;
  device_array<u16> heads;
  device_array<u32> steps;
  device_array<u32> entries;
  device_array<std::byte> tiles;
  device_array<u32> tokens;
  device_array<std::byte> blocks;
};

/// What travels.
struct host_arrays {
  std::span<chunk_record> table;
  std::span<std::byte> input;
  std::span<stream_facts> facts;
  std::span<u32> streams;
};

/// Each task borrows anew, so a device holds these only for as long as the task lasts.
template <class T>
device_array<T> borrowed(std::span<T> elements) {
  return device_array<T>::borrow(elements);
}

/// Builds a task of kernels that share one list of arrays, so that each array travels once. Unlike
/// `program`, it needs no OpenCL header.
class kernel_sequence {
 public:
  using argument = pool_detail::kernel_argument;

  argument array(array_use use) {
    data_.push_back(std::move(use));
    return {argument::form::array, data_.size() - 1};
  }

  static argument number(u32 value) {
    return {argument::form::integer, 0, {reinterpret_cast<const char*>(&value), sizeof value}};
  }

  /// Every array must have been declared.
  void run(const char* kernel, u32 groups, std::vector<argument> arguments) {
    static const auto program =
        std::make_shared<const pool_detail::program_text>(kernels::source(), "-cl-std=CL1.2");
    steps_.push_back({.program = program,
                      .name = kernel,
                      .key = program->key_of(kernel),
                      .range = {std::size_t{groups} * lanes, lanes},
                      .arguments = std::move(arguments),
                      .array_count = data_.size()});
  }

  task finish(std::string name, double cost) {
    return {.cost = cost,
            .data = std::move(data_),
            .kernel = std::make_shared<pool_detail::kernel_body>(std::move(steps_)),
            .name = std::move(name)};
  }

 private:
  std::vector<array_use> data_;
  std::vector<pool_detail::kernel_step> steps_;
};

/// All the kernels, for the first `chunks` of the table.
inline task launch(const host_arrays& shared, const scratch_arrays& own, u32 chunks) {
  const chunk_record end = shared.table[chunks];
  const device_array<u32> words_used(1);
  kernel_sequence all;
  const auto table = all.array(in(borrowed(shared.table)).slice(0, chunks + 1));
  const auto input = all.array(in(borrowed(shared.input)).slice(0, end.begin));
  const auto facts = all.array(out(borrowed(shared.facts)).slice(0, chunks));
  const auto used = all.array(out(words_used));
  const auto streams = all.array(out(borrowed(shared.streams)).counted_by(words_used));
  const auto text = all.array(out(own.text));
  const auto links = all.array(out(own.links));
  const auto heads = all.array(out(own.heads));
  const auto steps = all.array(out(own.steps));
  const auto entries = all.array(out(own.entries));
  const auto tiles = all.array(out(own.tiles));
  const auto tokens = all.array(out(own.tokens));
  const auto blocks = all.array(out(own.blocks));
  const auto count = kernel_sequence::number(chunks);
  const auto size = kernel_sequence::number(end.begin);
  const u32 windows = parts_in(end.begin, codec::detail::window_size);

  all.run("shuffle_tiles", end.first_tile, {table, count, input, text, tiles});
  all.run("link_windows", windows, {text, size, links, heads});
  all.run("join_windows", windows, {text, size, links, heads});
  all.run("parse_tiles", end.first_tile, {table, count, text, links, steps, entries, tiles});
  all.run("list_tokens", end.first_tile,
          {table, count, text, steps, entries, tiles, tokens, blocks});
  all.run("code_blocks", end.first_block, {table, count, tokens, blocks});
  all.run("place_streams", 1, {table, count, tiles, blocks, facts, used});
  all.run("clear_streams", windows, {used, streams});
  all.run("write_blocks", end.first_block, {table, count, text, tokens, blocks, facts, streams});
  return all.finish("deflate", end.begin);
}

}  // namespace wharf::offload::detail
