#pragma once

#include <string_view>

namespace wharf::offload::kernels {

/// Gives each block its code, its header and its smallest form.
inline constexpr std::string_view blocks = R"cl(
#define HEADER_SYMBOLS 19
#define STORED_HEADER_BITS 32
// Work-items that count the same symbol at once wait for each other.
#define HISTOGRAMS 4
// In another warp than work-item 0, so that the two trees grow at once.
#define DISTANCE_LANE 64

constant uchar header_order[HEADER_SYMBOLS] = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                               11, 4,  12, 3, 13, 2, 14, 1, 15};

alphabet alphabet_at(const alphabet* both, uint first) {
  const alphabet one = {both->counts + first, size_of_alphabet(first), both->lengths + first,
                        both->by_count + first, both->nodes + first};
  return one;
}

uint repeat_bits(uint symbol) { return symbol < 16 ? 0 : symbol == 18 ? 7 : symbol - 14; }

uint used_count(local const uchar* lengths, uint size) {
  while (lengths[size - 1] == 0) --size;
  return size;
}

// Appends the run-length code of `lengths` to `items`: symbols, with their extra bits above.
uint add_runs(local const uchar* lengths, uint size, local ushort* items, uint count) {
  for (uint at = 0; at < size;) {
    const uint length = lengths[at];
    uint run = 1;
    while (at + run < size && run < (length ? 6 : 138) && lengths[at + run] == length) ++run;
    if (run < 3 || (length != 0 && (at == 0 || lengths[at - 1] != length))) {
      items[count++] = length;
      ++at;
    } else {
      items[count++] = length ? 16 | (run - 3) << 5 : run < 11 ? 17 | (run - 3) << 5
                                                               : 18 | (run - 11) << 5;
      at += run;
    }
  }
  return count;
}

// Writes the description of a dynamic code, and returns its bits. `a` is room for its own code.
uint describe(local const uchar* lengths, const alphabet* a, local uint* counts,
              local ushort* items, global uint* header) {
  const uint literals = used_count(lengths, FIRST_DISTANCE);
  const uint distances = used_count(lengths + FIRST_DISTANCE, ALPHABET - FIRST_DISTANCE);
  const uint count =
      add_runs(lengths + FIRST_DISTANCE, distances, items, add_runs(lengths, literals, items, 0));
  for (uint symbol = 0; symbol < HEADER_SYMBOLS; ++symbol) counts[symbol] = 0;
  for (uint i = 0; i < count; ++i) ++counts[items[i] % 32];
  for (uint symbol = 0; symbol < HEADER_SYMBOLS; ++symbol) rank_symbol(a, symbol);
  choose_lengths(a, 7);
  local uint* codes = a->nodes;
  for (uint symbol = 0; symbol < HEADER_SYMBOLS; ++symbol)
    codes[symbol] = code_of(a->lengths, HEADER_SYMBOLS, symbol);
  uint listed = HEADER_SYMBOLS;
  while (listed > 4 && a->lengths[header_order[listed - 1]] == 0) --listed;

  bit_sink sink = sink_at(header, 0);
  put(&sink, (literals - FIRST_LENGTH) | (distances - 1) << 5 | (listed - 4) << 10, 14);
  for (uint i = 0; i < listed; ++i) put(&sink, a->lengths[header_order[i]], 3);
  for (uint i = 0; i < count; ++i) {
    const uint symbol = items[i] % 32;
    const uint length = a->lengths[symbol];
    put(&sink, codes[symbol] | items[i] / 32 << length, length + repeat_bits(symbol));
  }
  close_sink(&sink);
  return 32 * (uint)(sink.word - header) + sink.count;
}

// One work-group a block.
KERNEL code_blocks(global const chunk* chunks, uint count, global const uint* all_tokens,
                   global block* blocks) {
  local uint counts[HISTOGRAMS * ALPHABET];
  local uint nodes[ALPHABET];
  local ushort by_count[ALPHABET];
  local ushort items[ALPHABET];
  local uchar lengths[ALPHABET + HEADER_SYMBOLS];
  local uint fixed_bits, dynamic_bits, header_bits;
  global block* b = blocks + GROUP;
  const chunk c = chunks[owner(chunks, count, GROUP, true)];
  global const uint* tokens = all_tokens + c.begin + (GROUP - c.first_block) * BLOCK_TOKENS;
  const uint token_count = b->tokens;
  const uint symbols = token_count ? ALPHABET : 0;
  const alphabet both = {counts, ALPHABET, lengths, by_count, nodes};

  for (uint i = LANE; i < HISTOGRAMS * symbols; i += LANES) counts[i] = i == END_OF_BLOCK;
  if (LANE < HEADER_WORDS) b->header[LANE] = 0;
  if (LANE == 0) fixed_bits = dynamic_bits = 0;
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

  local uint* histogram = counts + LANE % HISTOGRAMS * ALPHABET;
  for (uint i = LANE; i < token_count; i += LANES) {
    const uint token = tokens[i];
    atomic_inc(histogram + first_symbol(token).symbol);
    if (distance_of(token)) atomic_inc(histogram + distance_symbol(token).symbol);
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  for (uint symbol = LANE; symbol < symbols; symbol += LANES)
    for (uint i = 1; i < HISTOGRAMS; ++i) counts[symbol] += counts[i * ALPHABET + symbol];
  barrier(CLK_LOCAL_MEM_FENCE);

  for (uint symbol = LANE; symbol < symbols; symbol += LANES) {
    const alphabet a = alphabet_at(&both, first_of_alphabet(symbol));
    rank_symbol(&a, symbol - first_of_alphabet(symbol));
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  if (token_count && (LANE == 0 || LANE == DISTANCE_LANE)) {
    const alphabet a = alphabet_at(&both, LANE == 0 ? 0 : FIRST_DISTANCE);
    choose_lengths(&a, MAX_CODE_LENGTH);
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  for (uint symbol = LANE; symbol < symbols; symbol += LANES) {
    if (counts[symbol] == 0) continue;
    atomic_add(&fixed_bits, counts[symbol] * (fixed_lengths[symbol] + extra_bits[symbol]));
    atomic_add(&dynamic_bits, counts[symbol] * (lengths[symbol] + extra_bits[symbol]));
  }
  if (token_count && LANE == 0) {
    const alphabet a = {counts + ALPHABET, HEADER_SYMBOLS, lengths + ALPHABET, by_count, nodes};
    header_bits = describe(lengths, &a, counts + ALPHABET, items, b->header);
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  if (token_count == 0) return;
  const bool is_fixed = fixed_bits <= header_bits + dynamic_bits;
  for (uint symbol = LANE; symbol < ALPHABET; symbol += LANES)
    b->lengths[symbol] = is_fixed ? fixed_lengths[symbol] : lengths[symbol];
  if (LANE != 0) return;
  b->header_bits = is_fixed ? 0 : header_bits;
  b->symbol_bits = is_fixed ? fixed_bits : dynamic_bits;
  // No token takes over 31 bits in the fixed code, so a block that is stored has under 64 KiB.
  const bool is_stored =
      STORED_HEADER_BITS + 8 * (b->end - b->begin) <= b->header_bits + b->symbol_bits;
  b->form = is_stored ? stored_block : is_fixed ? fixed_block : dynamic_block;
}
)cl";

}  // namespace wharf::offload::kernels
