// An input picks one of 500 datasets, which libhdf5 writes, and damage to it. The reader must list
// the whole file as libhdf5 does, and refuse the damaged one or stay inside it. In this build it
// accepts any checksum, as if the damage had been done on purpose.

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <random>
#include <set>
#include <string>
#include <vector>

#include <sys/mman.h>

#include <wharf/hdf5/chunk_index.hpp>

#include "fuzz/input.hpp"

namespace fuzz {
namespace {

namespace h5 = wharf::hdf5;
using h5::coords;
using h5::handle;

constexpr std::string_view action = "write a sample";

struct sample {
  h5::shape space{H5S_SIMPLE, {}, {}};
  coords chunk;
  h5::format::image image;
  haddr_t header = 0;
  std::string content;
  std::vector<std::size_t> blocks;  ///< Where the object header and each part of the index start.

  std::optional<std::vector<h5::stored_chunk>> list(const h5::shape& form) const {
    return h5::read_chunk_index(image, header, {form, chunk, h5::volume(chunk)});
  }
};

handle create_file(const std::string& path, sample& made, input& recipe) {
  const std::uint64_t flags = recipe.number();
  const handle creation = h5::new_list(H5P_FILE_CREATE);
  const handle access = h5::new_list(H5P_FILE_ACCESS);
  h5::check(H5Pset_userblock(creation, (flags & 1) * 512), action);
  made.image.length_size = (flags & 20) == 4 ? 4 : 8;
  h5::check(H5Pset_sizes(creation, (flags & 2) != 0 ? 4 : 8, made.image.length_size), action);
  h5::check(H5Pset_istore_k(creation, (flags & 8) != 0 ? 2 : 32), action);
  if (flags >= 64)
    h5::check(H5Pset_libver_bounds(access, H5F_LIBVER_LATEST, H5F_LIBVER_LATEST), action);
  return {H5Fcreate(path.c_str(), H5F_ACC_TRUNC, creation, access), action};
}

handle create_dataset(hid_t file, sample& made, input& recipe) {
  const std::uint64_t flags = recipe.number();
  for (std::uint64_t axis = 0; axis < 3; ++axis) {
    const std::uint64_t form = recipe.number();
    const std::uint64_t length = 1 + recipe.number() % 16;
    if (axis > flags % 3) continue;
    made.chunk.push_back(std::min(length, 1 + form % 4));
    // libhdf5 cannot store "unlimited" in a short length.
    const bool unlimited = form >= 160 && made.image.length_size == 8;
    // The first axis may be long enough for an array to have pages.
    made.space.extent.push_back(length << (axis == 0 ? form / 4 % (unlimited ? 16 : 8) : 0));
    made.space.limit.push_back(unlimited ? H5S_UNLIMITED : made.space.extent[axis] + form / 64);
  }
  const handle creation = h5::new_list(H5P_DATASET_CREATE);
  h5::check(H5Pset_chunk(creation, static_cast<int>(made.chunk.size()), made.chunk.data()), action);
  if ((flags & 4) != 0) h5::check(H5Pset_deflate(creation, 1), action);
  if ((flags & 12) == 8 && made.space.elements() < 1000)
    h5::check(H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY), action);
  if ((flags & 16) != 0)
    h5::check(H5Pset_attr_creation_order(creation, H5P_CRT_ORDER_TRACKED), action);
  handle data(H5Dcreate2(file, "x", H5T_STD_U8LE, h5::make_space(made.space), H5P_DEFAULT, creation,
                         H5P_DEFAULT),
              action);
  for (std::uint64_t i = 0; i < flags / 32; ++i)  // They need continuations of the header.
    handle(H5Acreate2(data, std::to_string(i).c_str(), H5T_STD_U8LE, h5::make_space(coords{99}),
                      H5P_DEFAULT, H5P_DEFAULT),
           action)
        .close(action);
  return data;
}

/// Returns their numbers.
std::set<hsize_t> write_chunks(hid_t data, const sample& made, input& recipe) {
  const std::uint64_t count = recipe.number() / (made.chunk.size() == 1 ? 16 : 1);
  std::minstd_rand random(static_cast<unsigned>(recipe.number()));
  const coords counts = h5::tile_counts(made.space.extent, made.chunk);
  std::set<hsize_t> written;
  coords origin;
  const hsize_t chunks = h5::volume(counts);
  for (std::uint64_t i = 0; i < count && chunks > 0; ++i) {
    h5::tile_origin(*written.insert(random() % chunks).first, counts, made.chunk, origin);
    const std::vector<hsize_t> values(h5::volume(made.chunk), random());
    h5::check(H5Dwrite_chunk(data, H5P_DEFAULT, 0, origin.data(), values.size(), values.data()),
              action);
  }
  return written;
}

void compare_with_libhdf5(hid_t data, const sample& made, std::set<hsize_t> written) {
  const std::vector<h5::stored_chunk> listed = made.list(made.space).value();
  for (const h5::stored_chunk& found : listed) written.erase(found.number);
  require(written.empty());
  std::vector<std::byte> expected(h5::volume(made.chunk));
  coords origin;
  for (const h5::stored_chunk& found : listed) {
    h5::tile_origin(found.number, h5::tile_counts(made.space.extent, made.chunk), made.chunk,
                    origin);
    require(h5::read_stored_chunk(data, origin.data(), expected) == found.skipped);
    require(std::ranges::equal(
        expected, std::as_bytes(std::span(made.content)).subspan(found.offset, found.size)));
  }
}

sample make_sample(input recipe) {
  sample made;
  const std::string path =
      std::filesystem::temp_directory_path() / fmt::format("wharf-fuzz-{}.h5", getpid());
  const handle file = create_file(path, made, recipe);
  handle data = create_dataset(file, made, recipe);
  const std::set<hsize_t> written = write_chunks(data, made, recipe);
  made.header = h5::key_of(data).address;
  data.close(action);  // While it is open, libhdf5 may report a stale filter mask.
  made.image = h5::image_of(file).value();
  made.content.resize(made.image.size);
  std::filesystem::remove(path);
  made.image.source.read(0, std::as_writable_bytes(std::span(made.content)));
  compare_with_libhdf5(h5::open_object(file, made.header), made, written);

  made.blocks.push_back(made.image.base + made.header);
  for (const char* signature :
       {"OCHK", "TREE\1", "FAHD", "FADB", "EAHD", "EAIB", "EASB", "EADB", "BTHD", "BTIN", "BTLF"})
    for (std::size_t at = 0; (at = made.content.find(signature, at + 1)) != std::string::npos;)
      made.blocks.push_back(at);
  // A copy of its own, since libhdf5 writes to the first as it closes.
  made.image.source = wharf::file(memfd_create("copy", 0), "a file in memory");
  return made;
}

const sample& sample_for(std::uint64_t number) {
  static std::map<std::uint64_t, sample> made;
  if (const auto found = made.find(number); found != made.end()) return found->second;
  std::mt19937_64 random(number);
  const std::array recipe{random(), random()};
  return made.emplace(number, make_sample({std::as_bytes(std::span(recipe))})).first->second;
}

/// Overwrites bytes of a block, points a field at another block, or changes the dataspace.
void damage(const sample& whole, h5::shape& space, input& given) {
  const std::uint64_t order = given.number();
  const auto any_block = [&] { return whole.blocks[given.number() % whole.blocks.size()]; };
  if (order >= 240) {
    coords& lengths = order % 2 == 0 ? space.extent : space.limit;
    lengths[order / 2 % lengths.size()] = given.number(order >= 248 ? 8 : 1);
    return;
  }
  const std::size_t block = any_block();
  const std::size_t place = block + given.number() + order % 4 / 3 * 256;
  const std::array address{any_block() - whole.image.base};
  whole.image.source.write(
      place,
      order >= 192
          ? wharf::const_bytes(std::as_bytes(std::span(address))).first(whole.image.address_size)
          : given.take(1 + order / 4 % 8));
}

}  // namespace

void run(input given) {
  const h5::library_lock lock;
  const sample& whole = sample_for(given.number(2) % 500);
  whole.image.source.write(0, std::as_bytes(std::span(whole.content)));
  h5::shape space = whole.space;
  while (!given.rest.empty()) damage(whole, space, given);

  const auto listed = unless_refused([&] { return whole.list(space); });
  if (!listed || !*listed || (*listed)->empty()) return;
  const hsize_t count = h5::volume(h5::tile_counts(space.extent, whole.chunk));
  for (hsize_t least = 0; const h5::stored_chunk& found : **listed) {
    require(found.number >= least && found.number < count);
    require(found.size > 0 && found.offset >= whole.image.base &&
            found.offset <= whole.content.size() &&
            found.size <= whole.content.size() - found.offset);
    least = found.number + 1;
  }
}

}  // namespace fuzz
