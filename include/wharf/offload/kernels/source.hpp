#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

#include <wharf/codec/detail/block_code.hpp>
#include <wharf/offload/detail/layout.hpp>
#include <wharf/offload/kernels/blocks.hpp>
#include <wharf/offload/kernels/common.hpp>
#include <wharf/offload/kernels/huffman.hpp>
#include <wharf/offload/kernels/link.hpp>
#include <wharf/offload/kernels/pack.hpp>
#include <wharf/offload/kernels/parse.hpp>
#include <wharf/offload/kernels/shuffle.hpp>

namespace wharf::offload::kernels {

/// The OpenCL C 1.2 program, after the constants and tables that it shares with the host.
inline std::string source() {
  namespace host = codec::detail;
  std::string text;
  for (const auto& [name, value] : std::initializer_list<std::pair<const char*, std::size_t>>{
           {"LANES", detail::lanes},
           {"TILE", detail::tile_size},
           {"BLOCK_TOKENS", detail::block_tokens},
           {"HEADER_WORDS", detail::header_words},
           {"TEXT_PADDING", detail::text_padding},
           {"BLOCK_RECORD_SIZE", detail::block_record_size},
           {"TILE_RECORD_SIZE", detail::tile_record_size},
           {"CHUNK_RECORD_SIZE", sizeof(detail::chunk_record)},
           {"WINDOW", host::window_size},
           {"MIN_MATCH", host::min_match},
           {"MAX_MATCH", host::max_match},
           {"END_OF_BLOCK", host::end_of_block},
           {"FIRST_LENGTH", host::first_length},
           {"FIRST_DISTANCE", host::first_distance},
           {"ALPHABET", host::alphabet_size},
           {"MAX_CODE_LENGTH", host::max_code_length}})
    text += fmt::format("#define {} {}u\n", name, value);
  for (const auto& [name, table] :
       {std::pair("fixed_lengths", host::fixed_lengths), {"extra_bits", host::extra_bits}}) {
    text += fmt::format("constant uchar {}[ALPHABET] = {{", name);
    for (const unsigned value : table) text += fmt::format("{},", value);
    text += "};\n";
  }
  for (const std::string_view part : {common, shuffle, link, parse, huffman, blocks, pack})
    text += part;
  return text;
}

}  // namespace wharf::offload::kernels
