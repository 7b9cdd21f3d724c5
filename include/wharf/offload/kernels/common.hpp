#pragma once

#include <string_view>

namespace wharf::offload::kernels {

/// What all kernels share. `source.hpp` defines the capital names.
inline constexpr std::string_view common = R"cl(
#ifndef __ENDIAN_LITTLE__
#error "the deflate kernels need a little-endian device"
#endif

#define KERNEL kernel __attribute__((reqd_work_group_size(LANES, 1, 1))) void
#define LANE ((uint)get_local_id(0))
#define GROUP ((uint)get_group_id(0))

// As detail::chunk_record. A table of them ends with one that holds the totals.
typedef struct {
  uint begin, size, element_size, first_tile, first_block;
  uint good, lazy, enough, tries;
} chunk;

typedef struct {
  uint tokens, sum, weighted_sum;
} tile_totals;

// As detail::stream_facts.
typedef struct {
  uint word, size, tokens, adler;
} stream_facts;

enum { stored_block, fixed_block, dynamic_block };

typedef struct {
  uint begin, end;  // Of its input, in the batch.
  uint tokens;      // 0 if the chunk has no need of this block.
  uint form;
  uint header_bits, symbol_bits;
  uint place;  // In bits from the start of the stream.
  uint header[HEADER_WORDS];
  uchar lengths[ALPHABET];
} block;

#define REQUIRE_SIZE(type, size) typedef char type##_has_its_size[sizeof(type) == size ? 1 : -1]
REQUIRE_SIZE(chunk, CHUNK_RECORD_SIZE);
REQUIRE_SIZE(tile_totals, TILE_RECORD_SIZE);
REQUIRE_SIZE(block, BLOCK_RECORD_SIZE);

// The chunk that has tile or block `number`.
uint owner(global const chunk* chunks, uint count, uint number, bool of_block) {
  uint low = 0;
  for (uint high = count; high - low > 1;) {
    const uint middle = (low + high) / 2;
    if ((of_block ? chunks[middle].first_block : chunks[middle].first_tile) <= number)
      low = middle;
    else
      high = middle;
  }
  return low;
}

typedef struct {
  uint begin, end;
} range;

// This work-item's share of `all`.
range lane_share(range all, uint least) {
  const uint size = max((all.end - all.begin + LANES - 1) / LANES, least);
  const range share = {min(all.begin + LANE * size, all.end),
                       min(all.begin + (LANE + 1) * size, all.end)};
  return share;
}

// This work-group's tile of `c`, in the batch.
range tile_of(const chunk* c) {
  const uint offset = (GROUP - c->first_tile) * TILE;
  const range tile = {c->begin + offset, c->begin + min(offset + TILE, c->size)};
  return tile;
}

// Four bytes at any offset. It may read the word after them.
uint load_word(global const uchar* text, uint at) {
  global const uint* words = (global const uint*)text + at / 4;
  return (uint)(upsample(words[1], words[0]) >> at % 4 * 8);
}

// The sum of `value` over the work-items before this one. `sums` has SCAN_WORDS, and is left with
// the sum over all of them at SCAN_TOTAL. All work-items must call it.
#define SCAN_ROW 16
#define SCAN_TOTAL (LANES + SCAN_ROW)
#define SCAN_WORDS (SCAN_TOTAL + 1)
uint sum_in_place(local uint* values, uint count, uint stride) {
  uint sum = 0;
  for (uint i = 0; i < count; ++i) {
    const uint value = values[i * stride];
    values[i * stride] = sum;
    sum += value;
  }
  return sum;
}
uint sum_before(local uint* sums, uint value) {
  // Rows are interleaved, which keeps the work-items that add them up on different banks.
  const uint row = LANE / (LANES / SCAN_ROW);
  const uint mine = LANE % (LANES / SCAN_ROW) * SCAN_ROW + row;
  sums[mine] = value;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (LANE < SCAN_ROW) sums[LANES + LANE] = sum_in_place(sums + LANE, LANES / SCAN_ROW, SCAN_ROW);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (LANE == 0) sums[SCAN_TOTAL] = sum_in_place(sums + LANES, SCAN_ROW, 1);
  barrier(CLK_LOCAL_MEM_FENCE);
  return sums[mine] + sums[LANES + row];
}

// A token is a literal byte, or a distance above a length less 3.
#define TOKEN_BITS 23
uint match_token(uint length, uint distance) { return distance << 8 | (length - MIN_MATCH); }
uint distance_of(uint token) { return token >> 8; }
uint bytes_of(uint token) { return distance_of(token) ? (token & 255) + MIN_MATCH : 1; }

typedef struct {
  uint symbol, extra, extra_bits;
} coded;

// Lengths and distances both have 2^`kept` symbols for each power of two.
coded coded_from(uint first, uint value, uint kept) {
  const uint bits = 31 - clz(value | 1u << kept) - kept;
  const coded result = {first + (bits << kept) + (value >> bits), value & ((1u << bits) - 1), bits};
  return result;
}

coded first_symbol(uint token) {
  if (distance_of(token) && bytes_of(token) < MAX_MATCH)
    return coded_from(FIRST_LENGTH, token & 255, 2);
  const coded plain = {distance_of(token) ? FIRST_LENGTH + 28 : token, 0, 0};
  return plain;
}

coded distance_symbol(uint token) { return coded_from(FIRST_DISTANCE, distance_of(token) - 1, 1); }

// Literals with lengths, and distances, are numbered as one alphabet but coded as two.
uint first_of_alphabet(uint symbol) { return symbol < FIRST_DISTANCE ? 0 : FIRST_DISTANCE; }
uint size_of_alphabet(uint first) { return first ? ALPHABET - FIRST_DISTANCE : FIRST_DISTANCE; }

// Writes bits into zeroed memory. Its first and last words may be shared with other writers.
typedef struct {
  global uint* word;
  ulong bits;
  uint count;
  bool shares_word;
} bit_sink;

bit_sink sink_at(global uint* words, uint place) {
  const bit_sink sink = {words + place / 32, 0, place % 32, true};
  return sink;
}

// At most 32 bits.
void put(bit_sink* sink, uint value, uint count) {
  sink->bits |= (ulong)value << sink->count;
  sink->count += count;
  if (sink->count < 32) return;
  if (sink->shares_word)
    atomic_or(sink->word, (uint)sink->bits);
  else
    *sink->word = (uint)sink->bits;
  sink->shares_word = false;
  ++sink->word;
  sink->bits >>= 32;
  sink->count -= 32;
}

void close_sink(const bit_sink* sink) {
  if (sink->bits) atomic_or(sink->word, (uint)sink->bits);
}

void put_at(global uint* words, uint place, uint value, uint count) {
  bit_sink sink = sink_at(words, place);
  put(&sink, value, count);
  close_sink(&sink);
}
)cl";

}  // namespace wharf::offload::kernels
