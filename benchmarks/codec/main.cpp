// Times the codecs on one thread against zlib, and compares the sizes.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <isa-l/igzip_lib.h>
#include <libdeflate.h>
#include <zlib.h>

#include <wharf/codec.hpp>

#include "repack/samples.hpp"
#include "support/report.hpp"

namespace {

namespace codec = wharf::codec;
using wharf::bytes;
using wharf::const_bytes;
using wharf::kib;
using wharf::mib;
using buffer = std::vector<std::byte>;

struct array {
  std::string name;
  std::size_t element_size;
  buffer data;
};

template <class T>
array as_array(std::string name, const std::vector<T>& values,
               std::size_t element_size = sizeof(T)) {
  const const_bytes data = std::as_bytes(std::span(values));
  return {std::move(name), element_size, {data.begin(), data.end()}};
}

std::vector<array> make_arrays() {
  namespace samples = bench::samples;
  constexpr std::size_t frames = 4;
  constexpr std::size_t size = frames * mib;
  samples::random_source random(1);
  std::vector<float> field;
  std::vector<std::uint16_t> detector;
  auto pixels = samples::detector_pixels(random, 520, 1008);
  for (std::size_t frame = 0; frame < frames; ++frame) {
    const auto plane = samples::field_plane(random, 360, 728, 1.8);
    field.insert(field.end(), plane.begin(), plane.end());
    for (auto& pixel : pixels) detector.push_back(random.draw(pixel));
  }
  return {as_array("field", field),
          as_array("detector", detector),
          as_array("particles", samples::particles(random, size / 24), sizeof(double)),
          as_array("signal", samples::signal(random, size / 2)),
          as_array("indices", samples::indices(random, size / 4)),
          as_array("table", samples::events(random, size / sizeof(samples::event)))};
}

/// Returns the size written.
using coder = std::function<std::size_t(const_bytes, bytes)>;

std::uint8_t* as_c(const_bytes data) {
  return reinterpret_cast<std::uint8_t*>(const_cast<std::byte*>(data.data()));
}

coder zlib_deflate(int level) {
  return [=](const_bytes in, bytes out) {
    uLongf size = out.size();
    compress2(as_c(out), &size, as_c(in), in.size(), level);
    return size;
  };
}

std::size_t zlib_inflate(const_bytes in, bytes out) {
  uLongf size = out.size();
  return uncompress(as_c(out), &size, as_c(in), in.size()) == Z_OK ? size : 0;
}

coder libdeflate_deflate(int level) {
  const std::shared_ptr<libdeflate_compressor> state(libdeflate_alloc_compressor(level),
                                                     libdeflate_free_compressor);
  return [=](const_bytes in, bytes out) {
    return libdeflate_zlib_compress(state.get(), in.data(), in.size(), out.data(), out.size());
  };
}

template <class State>
void point_at(State& state, const_bytes in, bytes out) {
  state.next_in = as_c(in);
  state.avail_in = static_cast<std::uint32_t>(in.size());
  state.next_out = as_c(out);
  state.avail_out = static_cast<std::uint32_t>(out.size());
}

std::size_t isal_deflate_level_1(const_bytes in, bytes out) {
  static isal_zstream state;
  static std::array<std::uint8_t, ISAL_DEF_LVL1_DEFAULT> tables;
  isal_deflate_stateless_init(&state);
  point_at(state, in, out);
  state.level = 1;
  state.level_buf = tables.data();
  state.level_buf_size = tables.size();
  state.gzip_flag = IGZIP_ZLIB;
  state.end_of_stream = 1;
  isal_deflate_stateless(&state);
  return state.total_out;
}

std::size_t isal_inflate_zlib(const_bytes in, bytes out) {
  static inflate_state state;
  isal_inflate_init(&state);
  point_at(state, in, out);
  state.crc_flag = ISAL_ZLIB;
  isal_inflate(&state);
  return state.total_out;
}

struct outcome {
  double seconds = HUGE_VAL;
  std::size_t size = 0;
  std::vector<buffer> chunks;
};

/// The best of three passes in CPU time, which other work on the machine disturbs least.
outcome run(const coder& code, const std::vector<buffer>& chunks) {
  outcome result;
  buffer out(2 * mib);
  for (const buffer& chunk : chunks) {
    const const_bytes made = std::span(out).first(code(chunk, out));
    result.chunks.emplace_back(made.begin(), made.end());
    result.size += made.size();
  }
  for (int pass = 0; pass < 3; ++pass) {
    const std::clock_t start = std::clock();
    for (const buffer& chunk : chunks) code(chunk, out);
    result.seconds =
        std::min(result.seconds, static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
  }
  return result;
}

struct task {
  std::string id;
  int level;
  bool shuffled;
  std::size_t chunk_size;
  std::string only{};  ///< The one array to run on; empty for all.
  bool inflate = false;
};

std::vector<buffer> cut(const array& input, const task& job) {
  const std::size_t size = job.chunk_size / input.element_size * input.element_size;
  std::vector<buffer> chunks;
  for (const_bytes rest = input.data; rest.size() > size / 2;
       rest = rest.subspan(chunks.back().size())) {
    buffer& chunk = chunks.emplace_back(std::min(size, rest.size()));
    codec::shuffle(rest.first(chunk.size()), chunk, job.shuffled ? input.element_size : 1);
  }
  return chunks;
}

bench::sample measure(const array& input, const task& job) {
  const std::vector<buffer> plain = cut(input, job);
  codec::deflater deflater;
  codec::inflater inflater;
  const coder deflate = [&](const_bytes in, bytes out) {
    return deflater.compress(in, out, {job.level, input.element_size, job.shuffled});
  };
  const coder inflate = [&](const_bytes in, bytes out) { return inflater.decompress(in, out); };
  const std::vector<buffer> chunks =
      job.inflate ? run(zlib_deflate(job.level), plain).chunks : plain;

  const outcome zlib = run(job.inflate ? zlib_inflate : zlib_deflate(job.level), chunks);
  const outcome ours = run(job.inflate ? inflate : deflate, chunks);
  if ((job.inflate ? ours : run(zlib_inflate, ours.chunks)).chunks != plain)
    wharf::fail("{} of {} does not restore the data", job.id, input.name);

  const auto size_ratio = [&](const outcome& other) {
    return static_cast<double>(other.size) / static_cast<double>(zlib.size);
  };
  const auto rival = [&](const coder& code) {
    const outcome other = run(code, chunks);
    return fmt::format("{:.1f}x, {:.3f}", zlib.seconds / other.seconds, size_ratio(other));
  };
  double megabytes = 0;
  for (const buffer& chunk : plain) megabytes += static_cast<double>(chunk.size()) / 1e6;
  return {input.name,
          megabytes / ours.seconds,
          megabytes / zlib.seconds,
          {fmt::format("{:.3f}", size_ratio(ours)),
           job.inflate ? "" : rival(libdeflate_deflate(job.level)),
           rival(job.inflate ? isal_inflate_zlib : isal_deflate_level_1)}};
}

}  // namespace

int main(int argc, char** argv) try {
  const bool csv = argc == 2 && std::string_view(argv[1]) == "--csv";
  if (argc > 1 && !csv) {
    fmt::print("usage: bench-codec [--csv]\n");
    return std::string_view(argv[1]) == "--help" ? 0 : 2;
  }
  const std::vector<task> tasks{{"deflate6-shuffled", 6, true, mib},
                                {"deflate6-unshuffled", 6, false, mib},
                                {"deflate1-shuffled", 1, true, mib},
                                {"deflate6-64k", 6, true, 64 * kib},
                                {"deflate6-16k", 6, true, 16 * kib},
                                {"deflate6-16k-unshuffled", 6, false, 16 * kib},
                                {"deflate6-4k", 6, true, 4 * kib},
                                {"deflate6-1k", 6, true, kib, "signal"},
                                {"deflate1-16k-unshuffled", 1, false, 16 * kib},
                                {"inflate", 1, true, mib, "", true}};
  const std::vector<array> arrays = make_arrays();
  std::vector<bench::row> rows;
  for (const task& job : tasks) {
    rows.push_back({job.id, "MB/s", {}, {}});
    for (const array& input : arrays)
      if (job.only.empty() || job.only == input.name)
        rows.back().samples.push_back(measure(input, job));
  }
  if (csv) {
    bench::print_csv(rows);
  } else {
    bench::print_table(rows, {"size", "libdeflate", "ISA-L"});
  }
} catch (const std::exception& cause) {
  std::fprintf(stderr, "%s\n", cause.what());
  return 1;
}
