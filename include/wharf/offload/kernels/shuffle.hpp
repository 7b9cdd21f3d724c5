#pragma once

#include <string_view>

namespace wharf::offload::kernels {

inline constexpr std::string_view shuffle = R"cl(
#define ADLER_MODULUS 65521u

// One work-group a tile: HDF5's shuffle, and the tile's terms of the Adler-32.
KERNEL shuffle_tiles(global const chunk* chunks, uint count, global const uchar* input,
                     global uchar* text, global tile_totals* tiles) {
  local uint sums[2];
  const chunk c = chunks[owner(chunks, count, GROUP, false)];
  const range tile = tile_of(&c);
  if (LANE < 2) sums[LANE] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);

  const uint elements = c.size / c.element_size;
  const uint moved = c.element_size > 1 ? elements * c.element_size : 0;
  uint sum = 0;
  uint weighted = 0;
  for (uint at = tile.begin + LANE; at < tile.end; at += LANES) {
    const uint i = at - c.begin;
    const uint from = i < moved ? i % elements * c.element_size + i / elements : i;
    const uchar byte = input[c.begin + from];
    text[at] = byte;
    sum += byte;
    weighted += byte * (tile.end - at);
  }
  atomic_add(sums, sum);
  atomic_add(sums + 1, weighted % ADLER_MODULUS);
  // Loads of whole words reach past the last chunk.
  if (GROUP + 1 == get_num_groups(0) && LANE < TEXT_PADDING) text[tile.end + LANE] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);

  if (LANE == 0) {
    const uint total = sums[0] % ADLER_MODULUS;
    const uint after = (c.begin + c.size - tile.end) % ADLER_MODULUS;
    tiles[GROUP].sum = total;
    tiles[GROUP].weighted_sum = (sums[1] + total * after % ADLER_MODULUS) % ADLER_MODULUS;
  }
}

uint adler32(global const tile_totals* tiles, uint count, uint size) {
  uint sum = 1;
  uint weighted = size % ADLER_MODULUS;
  for (uint i = 0; i < count; ++i) {
    sum += tiles[i].sum;
    weighted += tiles[i].weighted_sum;
  }
  return weighted % ADLER_MODULUS << 16 | sum % ADLER_MODULUS;
}
)cl";

}  // namespace wharf::offload::kernels
