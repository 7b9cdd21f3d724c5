#pragma once

#include <string_view>

namespace wharf::offload::kernels {

/// Length-limited Huffman codes. Sorting and numbering take a work-item a symbol; only the tree of
/// one alphabet is serial.
inline constexpr std::string_view huffman = R"cl(
typedef struct {
  local const uint* counts;
  uint size;
  local uchar* lengths;
  local ushort* by_count;  // The most frequent symbol first.
  local uint* nodes;
} alphabet;

// Symbols 0 and 1 are always ranked, since some decoders refuse a code of fewer than two.
void rank_symbol(const alphabet* a, uint symbol) {
  const uint count = a->counts[symbol];
  a->lengths[symbol] = 0;
  if (count == 0 && symbol >= 2) return;
  uint rank = 0;
  for (uint other = 0; other < a->size; ++other)
    rank += a->counts[other] + (other < symbol) > count;
  if (count != 0 || rank < 2) a->by_count[rank] = symbol;
}

// Needs every symbol ranked.
void choose_lengths(const alphabet* a, uint limit) {
  uint leaves = 0;
  for (uint symbol = 0; symbol < a->size; ++symbol) leaves += a->counts[symbol] != 0;
  leaves = max(leaves, 2u);

  // A node holds its weight until it has a parent, then that, then its depth.
  local uint* nodes = a->nodes;
  for (uint made = 0, unused = leaves, orphan = 0; made + 1 < leaves; ++made) {
    uint weight = 0;
    for (uint child = 0; child < 2; ++child) {
      const uint leaf = unused > 0 ? a->counts[a->by_count[unused - 1]] : ~0u;
      if (orphan < made && nodes[orphan] < leaf) {
        weight += nodes[orphan];
        nodes[orphan++] = made;
      } else {
        weight += leaf;
        --unused;
      }
    }
    nodes[made] = weight;
  }

  ushort census[MAX_CODE_LENGTH + 1] = {0, 2};
  nodes[leaves - 2] = 0;
  for (uint node = leaves - 2; node-- > 0;) {
    nodes[node] = nodes[nodes[node]] + 1;
    uint split = min(nodes[node], limit - 1);
    while (census[split] == 0) --split;
    --census[split];
    census[split + 1] += 2;
  }
  for (uint length = 1, rank = 0; length <= limit; ++length)
    for (uint i = 0; i < census[length]; ++i) a->lengths[a->by_count[rank++]] = length;
}

// The canonical code, reversed as deflate sends it.
uint code_of(local const uchar* lengths, uint size, uint symbol) {
  const uint length = lengths[symbol];
  uint code = 0;
  for (uint other = 0; length != 0 && other < size; ++other) {
    const uint theirs = lengths[other];
    if (theirs != 0 && theirs < length + (other < symbol)) code += 1u << (length - theirs);
  }
  uint reversed = 0;
  for (uint bit = 0; bit < length; ++bit) reversed = reversed << 1 | (code >> bit & 1);
  return reversed;
}
)cl";

}  // namespace wharf::offload::kernels
