#pragma once

#include <string_view>

namespace wharf::offload::kernels {

/// Builds zlib's hash chains over a whole batch. A link is the distance to the last position with
/// the same hash, or 0. Links may cross into another chunk; the search stops short of those.
inline constexpr std::string_view link = R"cl(
#define HASHES 32768
#define MASK_WORDS (LANES / 32)

uint hash_at(global const uchar* text, uint at) {
  return (text[at] << 10 ^ text[at + 1] << 5 ^ text[at + 2]) % HASHES;
}

// For each of a hash's three digits, and each value of it, a bit for every work-item that has it.
local uint* mask_of(local uint* masks, uint hash, uint digit, uint word) {
  return masks + (digit * MASK_WORDS + word) * 32 + (hash >> 5 * digit) % 32;
}

// The last work-item before this one with the same hash, or LANES.
uint twin_before(local uint* masks, uint hash) {
  uint before = (1u << LANE % 32) - 1;
  for (uint word = LANE / 32 + 1; word-- > 0; before = ~0u) {
    const uint twins = before & *mask_of(masks, hash, 0, word) & *mask_of(masks, hash, 1, word) &
                       *mask_of(masks, hash, 2, word);
    if (twins) return 32 * word + 31 - clz(twins);
  }
  return LANES;
}

// One work-group a window, a position for each work-item at a time. It leaves in `heads`, by hash,
// one more than the last position in the window.
KERNEL link_windows(global const uchar* text, uint size, global ushort* links,
                    global ushort* all_heads) {
  local uint masks[3 * MASK_WORDS * 32];
  local uchar has_successor[LANES];
  global ushort* heads = all_heads + GROUP * HASHES;
  for (uint i = LANE; i < HASHES / 4; i += LANES) ((global ushort4*)heads)[i] = (ushort4)0;
  const uint begin = GROUP * WINDOW;
  const uint rounds = (min(size - begin, (uint)WINDOW) + LANES - 1) / LANES;

  for (uint round = 0; round < rounds; ++round) {
    for (uint digit = 0; digit < 3; ++digit) masks[digit * LANES + LANE] = 0;
    has_successor[LANE] = 0;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

    const uint place = round * LANES + LANE;
    const bool inside = begin + place < size;
    const uint hash = inside ? hash_at(text, begin + place) : 0;
    const uint head = inside ? heads[hash] : 0;
    for (uint digit = 0; inside && digit < 3; ++digit)
      atomic_or(mask_of(masks, hash, digit, LANE / 32), 1u << LANE % 32);
    barrier(CLK_LOCAL_MEM_FENCE);

    if (inside) {
      const uint twin = twin_before(masks, hash);
      if (twin < LANES) has_successor[twin] = 1;
      links[begin + place] = twin < LANES ? LANE - twin : head ? place + 1 - head : 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

    if (inside && !has_successor[LANE]) heads[hash] = place + 1;
  }
}

// One work-group a window: links the first position with each hash into the window before.
KERNEL join_windows(global const uchar* text, uint size, global ushort* links,
                    global const ushort* all_heads) {
  if (GROUP == 0) return;
  global const ushort* heads = all_heads + (GROUP - 1) * HASHES;
  const uint begin = GROUP * WINDOW;
  for (uint place = LANE; place < min(size - begin, (uint)WINDOW); place += LANES) {
    if (links[begin + place]) continue;
    const uint head = heads[hash_at(text, begin + place)];
    if (head > place + 1) links[begin + place] = WINDOW + place + 1 - head;
  }
}
)cl";

}  // namespace wharf::offload::kernels
