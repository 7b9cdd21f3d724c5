#include "repack/inputs.hpp"

#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <numeric>
#include <vector>

#include <wharf/core/bytes.hpp>

#include "repack/samples.hpp"

namespace bench {
namespace {

using h5::check;
using h5::id;
using h5::shape;

struct recipe {
  hid_t file;
  samples::random_source random;
  double scale;
  std::filesystem::path path;

  std::size_t bytes() const { return static_cast<std::size_t>(scale * 64 * wharf::mib); }
};

enum class layout : std::uint8_t { contiguous, chunked, gzipped, appendable };

/// Unless `chunk_rows` is given, a chunk is about 1 MiB of whole rows of the first axis.
id create(hid_t group, const std::string& name, hid_t type, const shape& dims, layout storage,
          hsize_t chunk_rows = 0) {
  const int rank = static_cast<int>(dims.size());
  const id properties{H5Pcreate(H5P_DATASET_CREATE)};
  check(H5Pset_obj_track_times(properties, false));
  if (storage != layout::contiguous) {
    const hsize_t row_bytes = std::accumulate(dims.begin() + 1, dims.end(),
                                              hsize_t{H5Tget_size(type)}, std::multiplies{});
    shape chunk = dims;
    chunk[0] =
        std::clamp<hsize_t>(chunk_rows > 0 ? chunk_rows : wharf::mib / row_bytes, 1, dims[0]);
    check(H5Pset_chunk(properties, rank, chunk.data()));
    check(H5Pset_fill_time(properties, H5D_FILL_TIME_ALLOC));
  }
  if (storage == layout::gzipped) {
    check(H5Pset_shuffle(properties));
    check(H5Pset_deflate(properties, 1));
  }
  shape limits = dims;
  if (storage == layout::appendable) limits[0] = H5S_UNLIMITED;
  const id space{H5Screate_simple(rank, dims.data(), limits.data())};
  return id{H5Dcreate2(group, name.c_str(), type, space, H5P_DEFAULT, properties, H5P_DEFAULT)};
}

void write_rows(hid_t dataset, hsize_t first, hsize_t count, const void* data) {
  const h5::slab part = h5::select_rows(dataset, first, count);
  check(H5Dwrite(dataset, id{H5Dget_type(dataset)}, part.memory, part.file, H5P_DEFAULT, data));
}

template <class T>
void write_list(hid_t group, const std::string& name, hid_t type, const std::vector<T>& list,
                layout storage = layout::chunked, hsize_t chunk_rows = 0) {
  write_rows(create(group, name, type, {list.size()}, storage, chunk_rows), 0, list.size(),
             static_cast<const void*>(list.data()));
}

template <class T>
void write_attribute(hid_t object, const char* name, hid_t type, T value) {
  const id space{H5Screate(H5S_SCALAR)};
  check(H5Awrite(id{H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT)}, type,
                 static_cast<const void*>(&value)));
}

id string_type(std::size_t size) {
  id type{H5Tcopy(H5T_C_S1)};
  check(H5Tset_size(type, size));
  check(size == H5T_VARIABLE ? H5Tset_cset(type, H5T_CSET_UTF8)
                             : H5Tset_strpad(type, H5T_STR_NULLPAD));
  return type;
}

void write_planes(recipe& r, const shape& dims, layout storage) {
  const double slope = r.random.real(1.6, 2.0);
  const id dataset = create(r.file, "x", H5T_NATIVE_FLOAT, dims, storage);
  for (hsize_t i = 0; i < dims[0]; ++i)
    write_rows(dataset, i, 1, samples::field_plane(r.random, dims[1], dims[2], slope).data());
}

template <layout Storage>
void field(recipe& r) {
  const hsize_t ny = 2 * r.random.integer(160, 220);
  const hsize_t nx = 2 * r.random.integer(330, 400);
  write_planes(r, {std::max<hsize_t>(2, r.bytes() / (sizeof(float) * ny * nx)), ny, nx}, Storage);
}

void frames(recipe& r) { write_planes(r, {frame_count(r.scale), 512, 512}, layout::gzipped); }

void detector(recipe& r) {
  const hsize_t ny = r.random.integer(480, 560);
  const hsize_t nx = r.random.integer(980, 1100);
  const hsize_t count = std::max<hsize_t>(2, r.bytes() / (sizeof(std::uint16_t) * ny * nx));
  const id dataset = create(r.file, "x", H5T_NATIVE_UINT16, {count, ny, nx}, layout::chunked);
  auto pixels = samples::detector_pixels(r.random, ny, nx);
  std::vector<std::uint16_t> frame(pixels.size());
  for (hsize_t i = 0; i < count; ++i) {
    std::ranges::transform(pixels, frame.begin(),
                           [&](auto& pixel) { return r.random.draw(pixel); });
    write_rows(dataset, i, 1, frame.data());
  }
}

void particles(recipe& r) {
  const auto walk = samples::particles(r.random, r.bytes() / (3 * sizeof(double)));
  write_rows(create(r.file, "x", H5T_NATIVE_DOUBLE, {walk.size(), 3}, layout::chunked), 0,
             walk.size(), walk.data());
}

void signal(recipe& r) {
  write_list(r.file, "x", H5T_NATIVE_INT16, samples::signal(r.random, r.bytes() / 2));
}

void indices(recipe& r) {
  write_list(r.file, "x", H5T_NATIVE_INT32, samples::indices(r.random, r.bytes() / 4));
}

void table(recipe& r) {
  using samples::event;
  const id type{H5Tcreate(H5T_COMPOUND, sizeof(event))};
  check(H5Tinsert(type, "time", offsetof(event, time), H5T_NATIVE_INT64));
  check(H5Tinsert(type, "energy", offsetof(event, energy), H5T_NATIVE_FLOAT));
  check(H5Tinsert(type, "channel", offsetof(event, channel), H5T_NATIVE_UINT16));
  check(H5Tinsert(type, "kind", offsetof(event, kind), string_type(sizeof(event::kind))));
  write_list(r.file, "x", type, samples::events(r.random, r.bytes() / sizeof(event)));
}

void tiny_chunks(recipe& r) {
  write_list(r.file, "x", H5T_NATIVE_INT16, samples::signal(r.random, r.bytes() / 4),
             layout::appendable, 512);
}

void tiny_file(recipe& r) {
  write_list(r.file, "x", H5T_NATIVE_INT16, samples::signal(r.random, 2048), layout::contiguous);
}

/// One group for each read of a sequencer, with attributes and a short signal.
void many_objects(recipe& r) {
  constexpr std::size_t length = 2048;
  const std::size_t reads = r.bytes() / (4 * length);
  const auto trace = samples::signal(r.random, reads * length);
  const id text = string_type(H5T_VARIABLE);
  for (std::size_t i = 0; i < reads; ++i) {
    const id group{H5Gcreate2(r.file, fmt::format("read_{:07}", i).c_str(), H5P_DEFAULT,
                              H5P_DEFAULT, H5P_DEFAULT)};
    write_attribute(group, "number", H5T_NATIVE_INT64, static_cast<std::int64_t>(i));
    write_attribute(group, "offset", H5T_NATIVE_DOUBLE, r.random.normal());
    write_attribute(group, "run", text, "run-a");
    write_rows(create(group, "signal", H5T_NATIVE_INT16, {length}, layout::contiguous), 0, length,
               &trace[i * length]);
  }
}

/// Every fourth dataset is large: the worst case for dealing datasets out in turn.
void skewed(recipe& r) {
  for (int i = 0; i < 20; ++i)
    write_list(r.file, fmt::format("d{:02}", i), H5T_NATIVE_INT16,
               samples::signal(r.random, r.bytes() / (i % 4 == 0 ? 12 : 180)));
}

/// 128 datasets, of 1 MiB at scale 1.
void series(recipe& r) {
  for (int i = 0; i < 128; ++i)
    write_list(r.file, fmt::format("d{:03}", i), H5T_NATIVE_INT16,
               samples::signal(r.random, r.bytes() / 128));
}

void strings(recipe& r) {
  std::vector<std::string> names(r.bytes() / 128);
  for (auto& name : names) name = fmt::format("cell-{:x}", r.random.integer(0, 1ULL << 48));
  std::vector<const char*> pointers(names.size());
  std::ranges::transform(names, pointers.begin(), [](const auto& name) { return name.c_str(); });
  write_list(r.file, "x", string_type(H5T_VARIABLE), pointers, layout::chunked, 8192);
}

void big_endian(recipe& r) {
  auto values = samples::indices(r.random, r.bytes() / 4);
  check(H5Tconvert(H5T_NATIVE_INT32, H5T_STD_I32BE, values.size(), values.data(), nullptr,
                   H5P_DEFAULT));
  write_list(r.file, "x", H5T_STD_I32BE, values);
}

/// References to 16 small datasets, or to rows of them.
template <H5R_type_t Kind>
void references(recipe& r) {
  constexpr bool regions = Kind == H5R_DATASET_REGION;
  using stored = std::array<char, regions ? sizeof(hdset_reg_ref_t) : sizeof(hobj_ref_t)>;
  std::vector<id> targets;
  targets.reserve(16);
  for (int i = 0; i < 16; ++i) {
    write_list(r.file, std::to_string(i), H5T_NATIVE_INT16, samples::signal(r.random, 1000));
    targets.emplace_back(H5Dopen2(r.file, std::to_string(i).c_str(), H5P_DEFAULT));
  }
  std::vector<stored> list(r.bytes() / 4096);
  for (stored& each : list) {
    const id& target = targets[r.random.integer(0, 15)];
    const h5::slab rows = h5::select_rows(target, r.random.integer(0, 990), 5);
    check(H5Rcreate(each.data(), target, ".", Kind, regions ? hid_t{rows.file} : H5I_INVALID_HID));
  }
  write_list(r.file, "x", regions ? H5T_STD_REF_DSETREG : H5T_STD_REF_OBJ, list,
             layout::contiguous);
}

/// External links to files of 256 KiB, beside it.
void linked(recipe& r) {
  for (std::size_t i = 0; i <= r.bytes() >> 18; ++i) {
    const std::string name = fmt::format("{}.{}", r.path.string(), i);
    write_list(id{H5Fcreate(name.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT)}, "x",
               H5T_NATIVE_INT16, samples::signal(r.random, 1 << 17));
    check(H5Lcreate_external(name.c_str(), "/x", r.file, std::to_string(i).c_str(), H5P_DEFAULT,
                             H5P_DEFAULT));
  }
}

}  // namespace

hsize_t frame_count(double scale) { return static_cast<hsize_t>(std::max(2.0, 260 * scale)); }

void write_input(const std::filesystem::path& file, const std::string& kind, std::uint64_t seed,
                 double scale) {
  const std::map<std::string, void (*)(recipe&)> writers{
      {"field", field<layout::chunked>},
      {"contiguous", field<layout::contiguous>},
      {"gzipped", field<layout::gzipped>},
      {"frames", frames},
      {"detector", detector},
      {"particles", particles},
      {"signal", signal},
      {"indices", indices},
      {"table", table},
      {"tiny-chunks", tiny_chunks},
      {"tiny-file", tiny_file},
      {"many-objects", many_objects},
      {"skewed", skewed},
      {"series", series},
      {"strings", strings},
      {"big-endian", big_endian},
      {"references", references<H5R_OBJECT>},
      {"regions", references<H5R_DATASET_REGION>},
      {"linked", linked},
  };
  const id created{H5Fcreate(file.c_str(), H5F_ACC_EXCL, H5P_DEFAULT, H5P_DEFAULT)};
  recipe r{created, samples::random_source{seed}, scale, std::filesystem::absolute(file)};
  writers.at(kind)(r);
  check(H5Fflush(created, H5F_SCOPE_LOCAL));
}

}  // namespace bench
