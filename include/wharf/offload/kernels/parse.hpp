#pragma once

#include <string_view>

namespace wharf::offload::kernels {

/// zlib's lazy parse, in parallel. What zlib does next at a position where it holds no match, a
/// step, depends on that position alone. So each work-item guesses that the parse enters its part
/// of a tile at the start, and corrects that once it knows where its neighbour left off. Two parses
/// soon meet, and from there the steps are known.
inline constexpr std::string_view parse = R"cl(
#define REACH (WINDOW - MAX_MATCH - MIN_MATCH)
#define FAR_FOR_SHORTEST 4096
#define LEAST_PART 32

typedef struct {
  global const uchar* text;
  global const ushort* links;
  chunk c;
  uint end;  // No match passes it.
} searcher;

uint common_length(global const uchar* text, uint at, uint distance, uint room) {
  for (uint length = 0; length < room; length += 4) {
    const uint differ = load_word(text, at + length) ^ load_word(text, at + length - distance);
    if (differ) return min(room, length + (31 - clz(differ & -differ)) / 8);
  }
  return room;
}

// The nearest of the longest matches among the first `tries`, if it is longer than `best`; or 0.
uint search(const searcher* in, uint at, uint best, uint tries) {
  const uint room = min(in->end - at, (uint)MAX_MATCH);
  if (best >= room) return 0;
  const uint enough = min(in->c.enough, room);
  const uint reach = min(at - in->c.begin, (uint)REACH);
  global const uchar* text = in->text;
  uint found = 0;
  uchar next = text[at + best];
  uchar last = text[at + best - 1];
  uint link = in->links[at];
  for (uint distance = link; tries-- > 0 && link != 0 && distance < reach; distance += link) {
    link = in->links[at - distance];  // Early, so that its wait and the text's are one.
    if (text[at - distance + best] != next || text[at - distance + best - 1] != last) continue;
    const uint length = common_length(text, at, distance, room);
    if (length <= best) continue;
    best = length;
    found = match_token(length, distance);
    if (length >= enough) break;
    next = text[at + best];
    last = text[at + best - 1];
  }
  return found;
}

// A step is a count of literals above the token of a match, if any. It is never 0.
uint literals_of(uint step) { return step >> TOKEN_BITS; }
uint match_of(uint step) { return step % (1u << TOKEN_BITS); }

uint step_at(const searcher* in, uint at) {
  uint held = 0;
  uint searches = 0;
  for (uint best = MIN_MATCH - 1; best < in->c.lazy; best = bytes_of(held)) {
    const uint found = search(in, at + searches, best, in->c.tries >> (best >= in->c.good ? 2 : 0));
    if (!found || (bytes_of(found) == MIN_MATCH && distance_of(found) > FAR_FOR_SHORTEST)) break;
    held = found;
    ++searches;
  }
  return (held ? searches - 1 : 1) << TOKEN_BITS | held;
}

// Returns where the parse that enters at `at` leaves the part that ends at `end`.
uint cross_part(const searcher* in, global uint* steps, uint at, uint end, uint* tokens) {
  *tokens = 0;
  while (at < end) {
    uint step = steps[at];
    if (!step) steps[at] = step = step_at(in, at);
    *tokens += literals_of(step) + (match_of(step) != 0);
    at += literals_of(step) + (match_of(step) ? bytes_of(match_of(step)) : 0);
  }
  return at;
}

// One work-group a tile. It leaves for each work-item where the parse enters its part, and how
// many of the tile's tokens come before.
KERNEL parse_tiles(global const chunk* chunks, uint count, global const uchar* text,
                   global const ushort* links, global uint* steps, global ushort2* entries,
                   global tile_totals* tiles) {
  local uint exits[LANES];
  local uchar is_wrong[LANES];
  local uint last_wrong_round;
  local uint sums[SCAN_WORDS];
  searcher in = {text, links, chunks[owner(chunks, count, GROUP, false)], 0};
  const range tile = tile_of(&in.c);
  const range part = lane_share(tile, LEAST_PART);
  in.end = tile.end;
  for (uint at = tile.begin + LANE; at < tile.end; at += LANES) steps[at] = 0;
  if (LANE == 0) last_wrong_round = 0;
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

  uint entry = part.begin;
  uint tokens = 0;
  bool crosses = true;
  uint round = 0;
  do {
    ++round;
    if (crosses) exits[LANE] = cross_part(&in, steps, entry, part.end, &tokens);
    barrier(CLK_LOCAL_MEM_FENCE);

    const uint told = LANE == 0 || part.begin == tile.end ? entry : exits[LANE - 1];
    is_wrong[LANE] = told != entry;
    if (told != entry) atomic_xchg(&last_wrong_round, round);
    barrier(CLK_LOCAL_MEM_FENCE);

    // In long repeats parses never meet, and a neighbour that is wrong too will leave elsewhere.
    crosses = told != entry && (round == 1 || !is_wrong[LANE - 1]);
    if (crosses) entry = told;
  } while (last_wrong_round == round);

  const uint before = sum_before(sums, tokens);
  entries[GROUP * LANES + LANE] = (ushort2)((ushort)(entry - tile.begin), (ushort)before);
  if (LANE == 0) tiles[GROUP].tokens = sums[SCAN_TOTAL];
}

// One work-group a tile: lists each chunk's tokens from its place in the batch, and cuts them into
// blocks as zlib does, by count.
KERNEL list_tokens(global const chunk* chunks, uint count, global const uchar* text,
                   global const uint* steps, global const ushort2* entries,
                   global const tile_totals* tiles, global uint* all_tokens,
                   global block* all_blocks) {
  local uint sums[SCAN_WORDS];
  const uint number = owner(chunks, count, GROUP, false);
  const chunk c = chunks[number];
  const range tile = tile_of(&c);
  uint earlier = 0;
  for (uint i = c.first_tile + LANE; i < GROUP; i += LANES) earlier += tiles[i].tokens;
  sum_before(sums, earlier);

  global uint* tokens = all_tokens + c.begin;
  global block* blocks = all_blocks + c.first_block;
  const ushort2 entry = entries[GROUP * LANES + LANE];
  const uint end = lane_share(tile, LEAST_PART).end;
  uint next = sums[SCAN_TOTAL] + entry.y;
  for (uint at = tile.begin + entry.x; at < end;) {
    const uint step = steps[at];
    for (uint i = 0; i < literals_of(step) + (match_of(step) != 0); ++i) {
      const uint token = i < literals_of(step) ? text[at] : match_of(step);
      global block* b = blocks + next / BLOCK_TOKENS;
      if (next % BLOCK_TOKENS == 0) b->begin = at;
      tokens[next++] = token;
      at += bytes_of(token);
      if (next % BLOCK_TOKENS == 0 || at == c.begin + c.size) b->end = at;
    }
  }

  if (tile.end != c.begin + c.size) return;
  const uint total = sums[SCAN_TOTAL] + tiles[GROUP].tokens;
  for (uint i = LANE; i < chunks[number + 1].first_block - c.first_block; i += LANES)
    blocks[i].tokens = min(sub_sat(total, i * BLOCK_TOKENS), (uint)BLOCK_TOKENS);
}
)cl";

}  // namespace wharf::offload::kernels
