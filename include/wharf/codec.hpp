#pragma once

#include <wharf/codec/bitshuffle.hpp>
#include <wharf/codec/deflate.hpp>
#include <wharf/codec/fletcher32.hpp>
#include <wharf/codec/inflate.hpp>
#include <wharf/codec/lz4.hpp>
#include <wharf/codec/lzf.hpp>
#include <wharf/codec/shuffle.hpp>
#include <wharf/codec/zstd.hpp>
