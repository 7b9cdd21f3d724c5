#pragma once

// Between the filters that users ask for and the ones that HDF5 stores.

#include <span>
#include <string>
#include <variant>
#include <vector>

#include <wharf/repack/copy/filter_codecs.hpp>
#include <wharf/repack/filters.hpp>

namespace wharf::detail {

/// Checks a filter's settings, and gives the values that H5Pset_filter takes.
struct spec_maker {
  filter_spec operator()(no_filter) const { return {H5Z_FILTER_NONE}; }
  filter_spec operator()(shuffle) const { return {H5Z_FILTER_SHUFFLE}; }
  filter_spec operator()(fletcher32) const { return {H5Z_FILTER_FLETCHER32, H5Z_FLAG_MANDATORY}; }
  filter_spec operator()(nbit) const { return {H5Z_FILTER_NBIT}; }
  filter_spec operator()(lz4) const { return {lz4_id, H5Z_FLAG_OPTIONAL, {0}}; }

  filter_spec operator()(gzip f) const {
    if (f.level < 0 || f.level > 9) fail("GZIP takes a level from 0 to 9, not {}", f.level);
    return {H5Z_FILTER_DEFLATE, H5Z_FLAG_OPTIONAL, {static_cast<unsigned>(f.level)}};
  }
  filter_spec operator()(zstd f) const {
    if (f.level < ZSTD_minCLevel() || f.level > ZSTD_maxCLevel())
      fail("ZSTD takes a level from {} to {}, not {}", ZSTD_minCLevel(), ZSTD_maxCLevel(), f.level);
    return {zstd_id, H5Z_FLAG_OPTIONAL, {static_cast<unsigned>(f.level)}};
  }
  filter_spec operator()(szip f) const {
    if (f.pixels_per_block < 2 || f.pixels_per_block > 32 || f.pixels_per_block % 2 != 0)
      fail("SZIP takes an even number of pixels per block from 2 to 32, not {}",
           f.pixels_per_block);
    constexpr unsigned no_header = 128;
    const unsigned coding =
        f.coding == szip::method::entropy ? H5_SZIP_EC_OPTION_MASK : H5_SZIP_NN_OPTION_MASK;
    return {H5Z_FILTER_SZIP,
            H5Z_FLAG_OPTIONAL,
            {coding | H5_SZIP_ALLOW_K13_OPTION_MASK | no_header, f.pixels_per_block}};
  }
  filter_spec operator()(scale_offset f) const {
    if (f.factor < 0) fail("SOFF takes a factor of 0 or more, not {}", f.factor);
    const auto kind = f.kind == scale_offset::method::integer ? H5Z_SO_INT : H5Z_SO_FLOAT_DSCALE;
    return {H5Z_FILTER_SCALEOFFSET,
            H5Z_FLAG_OPTIONAL,
            {static_cast<unsigned>(kind), static_cast<unsigned>(f.factor)}};
  }
  filter_spec operator()(const plugin_filter& f) const {
    if (f.id < 1 || f.id > H5Z_FILTER_MAX)
      fail("a filter's number is from 1 to {}, not {}", H5Z_FILTER_MAX, f.id);
    if (f.parameters.size() > 200) fail("a filter takes at most 200 parameters");
    const bool lacks_values =
        (f.id == H5Z_FILTER_SZIP || f.id == H5Z_FILTER_SCALEOFFSET) && f.parameters.size() < 2;
    const bool bad_level =
        f.id == H5Z_FILTER_DEFLATE && (f.parameters.size() != 1 || f.parameters[0] > 9);
    if (lacks_values || bad_level) fail("those are not the parameters of filter {}", f.id);
    return {f.id, static_cast<unsigned>(f.optional ? H5Z_FLAG_OPTIONAL : H5Z_FLAG_MANDATORY),
            f.parameters};
  }
};

inline std::vector<filter_spec> specs_of(const std::vector<filter>& filters) {
  std::vector<filter_spec> specs;
  for (const filter& each : filters)
    if (!std::holds_alternative<no_filter>(each)) specs.push_back(std::visit(spec_maker(), each));
  if (specs.size() > H5Z_MAX_NFILTERS) fail("a dataset takes at most {} filters", H5Z_MAX_NFILTERS);
  return specs;
}

/// The filter in the words of `-f`, less the parameters that libhdf5 works out.
inline std::string describe(const filter_spec& filter) {
  const auto value = [&](std::size_t place) {
    return place < filter.values.size() ? filter.values[place] : 0;
  };
  switch (filter.id) {
    case H5Z_FILTER_DEFLATE:
      return fmt::format("GZIP={}", value(0));
    case H5Z_FILTER_SHUFFLE:
      return "SHUF";
    case H5Z_FILTER_FLETCHER32:
      return "FLET";
    case H5Z_FILTER_SZIP:
      return fmt::format("SZIP={},{}", value(1),
                         (value(0) & H5_SZIP_NN_OPTION_MASK) != 0 ? "NN" : "EC");
    case H5Z_FILTER_NBIT:
      return "NBIT";
    case H5Z_FILTER_SCALEOFFSET:
      return fmt::format("SOFF={},{}", value(1), value(0) == H5Z_SO_INT ? "IN" : "DS");
    case zstd_id:
      return fmt::format("ZSTD={}", static_cast<int>(first_value(filter, 3)));
    case lz4_id:
      return "LZ4";
    default:
      return fmt::format("UD={}", filter.id);
  }
}

inline std::string describe(std::span<const filter_spec> filters) {
  std::string text;
  for (const filter_spec& filter : filters) text += (text.empty() ? "" : " ") + describe(filter);
  return text.empty() ? "NONE" : text;
}

inline std::string not_installed(const filter_spec& filter) {
  return fmt::format("filter {}{} is not installed", filter.id,
                     filter.name.empty() ? "" : " (" + filter.name + ")");
}

[[noreturn]] inline void fail_as_lossy(std::span<const filter_spec> filters) {
  fail(
      "encoding it with {} would change values. Choose lossless filters for it, such as -f SHUF -f "
      "GZIP=6, or name a lossy one first to accept the loss",
      describe(filters));
}

inline std::string joined(const coords& numbers, std::string_view separator) {
  std::string text;
  for (const hsize_t number : numbers)
    text += fmt::format("{}{}", text.empty() ? "" : separator, number);
  return text;
}

inline std::string describe_layout(const storage& form) {
  constexpr std::array names{"COMPA", "CONTI", "CHUNK=", "virtual", "external"};
  return names[static_cast<std::size_t>(form.layout)] + joined(form.chunk, "x");
}

}  // namespace wharf::detail
