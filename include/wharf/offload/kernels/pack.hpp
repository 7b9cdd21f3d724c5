#pragma once

#include <string_view>

namespace wharf::offload::kernels {

/// Turns coded blocks into zlib streams.
inline constexpr std::string_view pack = R"cl(
#define ZLIB_HEADER_BITS 16
#define BLOCK_FLAG_BITS 3

uint whole_bytes(uint bits) { return (bits + 7) / 8 * 8; }

uint stream_words(uint size) { return (size + 3) / 4; }

// Gives each block its place in the stream.
stream_facts place_blocks(global const chunk* c, global const tile_totals* tiles,
                          global block* blocks) {
  uint place = ZLIB_HEADER_BITS;
  uint tokens = 0;
  for (uint i = c[0].first_block; i < c[1].first_block && blocks[i].tokens; ++i) {
    global block* b = blocks + i;
    b->place = place;
    tokens += b->tokens;
    place += BLOCK_FLAG_BITS;
    if (b->form == stored_block)
      place = whole_bytes(place) + STORED_HEADER_BITS + 8 * (b->end - b->begin);
    else
      place += b->header_bits + b->symbol_bits;
  }
  const uint adler = adler32(tiles + c->first_tile, c[1].first_tile - c->first_tile, c->size);
  const stream_facts facts = {0, whole_bytes(place) / 8 + 4, tokens, adler};
  return facts;
}

// One work-group: puts the streams end to end, so that the host fetches only what they fill.
KERNEL place_streams(global const chunk* chunks, uint count, global const tile_totals* tiles,
                     global block* blocks, global stream_facts* facts, global uint* words_used) {
  local uint sums[SCAN_WORDS];
  const range all = {0, count};
  const range mine = lane_share(all, 1);
  uint words = 0;
  for (uint i = mine.begin; i < mine.end; ++i) {
    facts[i] = place_blocks(chunks + i, tiles, blocks);
    words += stream_words(facts[i].size);
  }
  uint next = sum_before(sums, words);
  for (uint i = mine.begin; i < mine.end; ++i) {
    facts[i].word = next;
    next += stream_words(facts[i].size);
  }
  if (LANE == 0) *words_used = sums[SCAN_TOTAL];
}

KERNEL clear_streams(global const uint* words_used, global uint* streams) {
  for (uint i = get_global_id(0); i < *words_used; i += get_global_size(0)) streams[i] = 0;
}

// Opens a block, and also opens or closes the stream where the block does.
void write_frame(const chunk* c, global const stream_facts* facts, global const block* b,
                 global uint* stream) {
  const bool is_last = b->end == c->begin + c->size;
  if (b->begin == c->begin) put_at(stream, 0, 0x9c78, ZLIB_HEADER_BITS);
  put_at(stream, b->place, b->form << 1 | is_last, BLOCK_FLAG_BITS);
  if (is_last) put_at(stream, 8 * (facts->size - 4), as_uint(as_uchar4(facts->adler).wzyx), 32);
}

void write_stored(global const uchar* text, global const block* b, global uint* stream) {
  const uint place = whole_bytes(b->place + BLOCK_FLAG_BITS) + STORED_HEADER_BITS;
  const uint size = b->end - b->begin;
  // The bytes before the first whole word of the stream, and after the last, share theirs.
  const uint head = min(size, -(place / 8) % 4);
  const uint words = (size - head) / 4;
  for (uint i = LANE; i < words; i += LANES)
    stream[(place + 8 * head) / 32 + i] = load_word(text, b->begin + head + 4 * i);
  if (LANE < size - 4 * words) {
    const uint at = LANE < head ? LANE : LANE + 4 * words;
    put_at(stream, place + 8 * at, text[b->begin + at], 8);
  }
  if (LANE == 0) put_at(stream, place - STORED_HEADER_BITS, size | ~size << 16, 32);
}

void put_symbol(bit_sink* sink, local const uchar* lengths, local const ushort* codes, coded item) {
  const uint length = lengths[item.symbol];
  put(sink, codes[item.symbol] | item.extra << length, length + item.extra_bits);
}

// One work-group a block. Each work-item takes a run of tokens; a prefix sum of their bits says
// where it writes.
KERNEL write_blocks(global const chunk* chunks, uint count, global const uchar* text,
                    global const uint* all_tokens, global const block* blocks,
                    global const stream_facts* facts, global uint* streams) {
  local uchar lengths[ALPHABET];
  local ushort codes[ALPHABET];
  local uint sums[SCAN_WORDS];
  global const block* b = blocks + GROUP;
  const uint number = owner(chunks, count, GROUP, true);
  const chunk c = chunks[number];
  global uint* stream = streams + facts[number].word;
  global const uint* tokens = all_tokens + c.begin + (GROUP - c.first_block) * BLOCK_TOKENS;
  const bool is_coded = b->tokens && b->form != stored_block;
  const uint symbols = is_coded ? ALPHABET : 0;
  for (uint symbol = LANE; symbol < symbols; symbol += LANES) lengths[symbol] = b->lengths[symbol];
  barrier(CLK_LOCAL_MEM_FENCE);

  for (uint symbol = LANE; symbol < symbols; symbol += LANES) {
    const uint first = first_of_alphabet(symbol);
    codes[symbol] = code_of(lengths + first, size_of_alphabet(first), symbol - first);
  }
  const range all = {0, is_coded ? b->tokens : 0};
  const range mine = lane_share(all, 1);
  uint bits = 0;
  for (uint i = mine.begin; i < mine.end; ++i) {
    const coded first = first_symbol(tokens[i]);
    bits += lengths[first.symbol] + first.extra_bits;
    if (!distance_of(tokens[i])) continue;
    const coded second = distance_symbol(tokens[i]);
    bits += lengths[second.symbol] + second.extra_bits;
  }
  const uint before = sum_before(sums, bits);

  if (b->tokens && LANE == 0) write_frame(&c, facts + number, b, stream);
  if (!is_coded) {
    if (b->tokens) write_stored(text, b, stream);
    return;
  }
  const uint place = b->place + BLOCK_FLAG_BITS;
  if (32 * LANE < b->header_bits)
    put_at(stream, place + 32 * LANE, b->header[LANE], min(b->header_bits - 32 * LANE, 32u));
  bit_sink sink = sink_at(stream, place + b->header_bits + before);
  for (uint i = mine.begin; i < mine.end; ++i) {
    put_symbol(&sink, lengths, codes, first_symbol(tokens[i]));
    if (distance_of(tokens[i])) put_symbol(&sink, lengths, codes, distance_symbol(tokens[i]));
  }
  if (LANE == LANES - 1) put(&sink, codes[END_OF_BLOCK], lengths[END_OF_BLOCK]);
  close_sink(&sink);
}
)cl";

}  // namespace wharf::offload::kernels
