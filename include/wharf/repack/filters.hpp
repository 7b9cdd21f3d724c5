#pragma once

#include <cstdint>
#include <variant>
#include <vector>

namespace wharf {

/// Removes a dataset's filters. Beside other filters it does nothing.
struct no_filter {};

struct shuffle {};

struct fletcher32 {};

struct gzip {
  int level = 6;  ///< 0 to 9.
};

/// Registered filter 32015. Readers need its plugin.
struct zstd {
  int level = 3;  ///< 1 to 22, or negative for more speed.
};

/// Registered filter 32004. Readers need its plugin.
struct lz4 {};

struct szip {
  enum class method : std::uint8_t { nearest_neighbour, entropy };
  unsigned pixels_per_block = 16;  ///< Even, 2 to 32.
  method coding = method::nearest_neighbour;
};

struct nbit {};

struct scale_offset {
  enum class method : std::uint8_t { integer, decimal };
  /// The bits to keep of an integer, 0 for as many as it needs; or the decimals to keep of a float.
  int factor = 0;
  method kind = method::integer;
};

/// Any filter by its registered number, as H5Pset_filter takes it.
struct plugin_filter {
  int id = 0;
  std::vector<unsigned> parameters{};
  bool optional = false;  ///< A chunk on which the filter fails is stored without it.
};

using filter = std::variant<no_filter, shuffle, fletcher32, gzip, zstd, lz4, szip, nbit,
                            scale_offset, plugin_filter>;

struct keep_layout {};
struct contiguous {};
struct compact {};
struct chunked {
  std::vector<std::uint64_t> shape{};
};

using layout = std::variant<keep_layout, contiguous, compact, chunked>;

}  // namespace wharf
