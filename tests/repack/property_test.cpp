// Random files, repacked with random options, compared through plain libhdf5. WHARF_SEEDS sets how
// many.

#include <cstdlib>
#include <random>

#include "repack/harness.hpp"

using namespace test;

namespace {

class dice {
 public:
  explicit dice(unsigned seed) : random_(seed) {}
  hsize_t below(hsize_t limit) { return random_() % limit; }
  bool one_in(hsize_t count) { return below(count) == 0; }
  template <class T>
  T pick(const std::vector<T>& choices) {
    return choices[below(choices.size())];
  }

  coords shape(std::size_t rank, hsize_t elements) {
    coords sizes(rank);
    for (hsize_t& size : sizes)
      size = 1 +
             below(static_cast<hsize_t>(1.5 * std::pow(elements, 1.0 / static_cast<double>(rank))));
    return sizes;
  }

 private:
  std::mt19937_64 random_;
};

class random_file {
 public:
  explicit random_file(dice& roll)
      : roll_(roll),
        file_(create_file(
            "in.h5",
            roll.pick<H5F_libver_t>({H5F_LIBVER_EARLIEST, H5F_LIBVER_V18, H5F_LIBVER_LATEST}),
            [&](hid_t list) {
              if (roll.one_in(2)) track_order(list);
              if (roll.one_in(5)) ok(H5Pset_userblock(list, 4096));
            })) {
    for (hsize_t count = 2 + roll.below(10); count > 0; --count)
      add_object(fmt::format("{}/n{}", roll.pick(groups_), roll.below(1'000'000'000)));
    for (const std::string& path : objects_)
      for (hsize_t count = roll.below(3); count > 0; --count)
        make_attribute(own(H5Oopen(file_, path.c_str(), H5P_DEFAULT)), std::to_string(count),
                       any_type(), roll.shape(roll.below(3), 6), objects_);
  }

  std::vector<std::pair<std::string, coords>> datasets;

 private:
  handle new_type(int depth, bool pointers) {
    if (pointers && roll_.one_in(depth == 0 ? 2 : 8))
      return roll_.one_in(2)
                 ? string_type()
                 : own(H5Tcopy(roll_.one_in(2) ? H5T_STD_REF_OBJ : H5T_STD_REF_DSETREG));
    switch (depth == 0 ? 0 : roll_.below(pointers ? 7 : 6)) {
      case 2:
        return string_type(1 + roll_.below(12));
      case 3:
        return array_of(new_type(depth - 1, pointers), 1 + roll_.below(3));
      case 4:
      case 5:
        return compound_of({new_type(depth - 1, pointers), new_type(depth - 1, pointers)},
                           roll_.below(3));
      case 6:
        return sequence_of(new_type(depth - 1, pointers));
      default:
        return own(H5Tcopy(roll_.pick<hid_t>({H5T_STD_U8LE, H5T_STD_I16BE, H5T_STD_I32LE,
                                              H5T_STD_U64BE, H5T_IEEE_F32LE, H5T_IEEE_F64BE})));
    }
  }

  handle any_type() {
    return !types_.empty() && roll_.one_in(4)
               ? own(H5Topen2(file_, roll_.pick(types_).c_str(), H5P_DEFAULT))
               : new_type(4, true);
  }

  void add_object(const std::string& path) {
    switch (roll_.below(10)) {
      case 0:
        ok(H5Lcreate_hard(file_, roll_.pick(objects_).c_str(), file_, path.c_str(), H5P_DEFAULT,
                          H5P_DEFAULT));
        return;
      case 1:
        ok(H5Lcreate_soft(roll_.one_in(3) ? "/nowhere" : roll_.pick(objects_).c_str(), file_,
                          path.c_str(), H5P_DEFAULT, H5P_DEFAULT));
        return;
      case 2:
        ok(H5Tcommit2(file_, types_.emplace_back(path).c_str(), new_type(4, true), H5P_DEFAULT,
                      H5P_DEFAULT, H5P_DEFAULT));
        break;
      case 3:
        make_group(file_, groups_.emplace_back(path), roll_.one_in(2) ? track_order : list_tuner());
        break;
      default:
        add_dataset(path);
    }
    objects_.push_back(path);
  }

  void choose_storage(hid_t list, const dataset_spec& spec, bool plain) {
    const std::vector<char> fill(H5Tget_size(spec.type), 3);
    if (plain && roll_.one_in(2)) ok(H5Pset_fill_value(list, spec.type, fill.data()));
    if (plain && roll_.one_in(6))
      ok(H5Pset_alloc_time(list, roll_.one_in(2) ? H5D_ALLOC_TIME_EARLY : H5D_ALLOC_TIME_LATE));
    if (spec.chunk.empty()) return;
    if (plain && roll_.one_in(3)) ok(H5Pset_shuffle(list));
    if (roll_.one_in(2)) ok(H5Pset_deflate(list, 1));
    if (plain && roll_.one_in(4)) ok(H5Pset_fletcher32(list));
  }

  void add_dataset(const std::string& path) {
    const bool plain = !roll_.one_in(3);
    const handle type = plain ? new_type(2, false) : any_type();
    const hsize_t elements =
        plain && roll_.one_in(3) ? 600'000 / H5Tget_size(type) * (1 + roll_.below(8)) : 300;
    dataset_spec spec{
        .extent = roll_.shape(roll_.below(5), elements), .type = type, .written = false};
    const bool chunked = !spec.extent.empty() && !roll_.one_in(4);
    for (std::size_t axis = 0; chunked && axis < spec.extent.size(); ++axis) {
      const hsize_t size = spec.extent[axis];
      spec.chunk.push_back(std::max(1 + roll_.below(size) / (1 + roll_.below(4)), size / 200));
      spec.limit.push_back(roll_.pick<hsize_t>({size, size, size + 5, unlimited}));
    }
    spec.tune = [&](hid_t list) { choose_storage(list, spec, plain); };
    const handle made = make_dataset(file_, path, spec);
    const bool whole = roll_.one_in(2);
    // libhdf5 1.10 cannot overwrite nested sequences.
    for (hsize_t parts = whole ? 1 : roll_.below(plain ? 4 : 2); parts > 0; --parts) {
      coords start(spec.extent.size());
      coords size = spec.extent;
      for (std::size_t axis = 0; !whole && axis < size.size(); ++axis) {
        start[axis] = roll_.below(size[axis]);
        size[axis] = 1 + roll_.below(size[axis] - start[axis]);
      }
      write_part(made, start, size, objects_);
    }
    datasets.emplace_back(path, spec.extent);
  }

  dice& roll_;
  handle file_;
  std::vector<std::string> groups_{""};
  std::vector<std::string> objects_{"/"};
  std::vector<std::string> types_;
};

std::string random_requests(dice& roll, const random_file& input) {
  const std::vector<std::string> filters{"SHUF", "FLET", "GZIP=1", "GZIP=6", "NONE", "SZIP=8,NN"};
  std::string text;
  for (hsize_t count = roll.below(3); count > 0; --count) text += " -f " + roll.pick(filters);

  for (const auto& [path, extent] : input.datasets) {
    if (roll.one_in(4)) text += fmt::format(" -f {}:{}", path, roll.pick(filters));
    if (roll.one_in(5)) {
      text += fmt::format(" -l {}:{}", path, roll.one_in(2) ? "CONTI" : "COMPA");
    } else if (!extent.empty() && roll.one_in(2)) {
      text += fmt::format(" -l {}:CHUNK", path);
      for (char mark = '='; const hsize_t size : extent)
        text +=
            std::exchange(mark, 'x') +
            std::to_string(std::max(1 + roll.below(size + 2) / (1 + roll.below(6)), size / 200));
    }
  }
  return text;
}

}  // namespace

BOOST_FIXTURE_TEST_CASE(random_files_keep_their_meaning, in_folder) {
  const char* const asked = std::getenv("WHARF_SEEDS");
  for (unsigned seed = 0; seed < (asked ? std::stoul(asked) : 300); ++seed) {
    dice roll(seed);
    const std::string requests = random_requests(roll, random_file(roll));
    wharf::repack_options options = asking(requests);
    options.format.latest = roll.one_in(5);
    options.format.cloud = roll.one_in(6);
    options.verify = roll.one_in(2);
    options.threads = static_cast<unsigned>(1 + roll.below(3));
    options.memory = roll.pick<std::size_t>({4, 4, 16, 512}) * wharf::mib;
    options.split_elements = roll.pick<std::uint64_t>({0, 1'000'000});
    options.catalog =
        roll.one_in(3) ? wharf::catalog_reader::every_rank : wharf::catalog_reader::rank_0;
    const job how{roll.pick<int>({1, 1, 2, 3, 5}), roll.one_in(2)};
    BOOST_TEST_CONTEXT("seed " << seed << ":" << requests) {
      BOOST_TEST_REQUIRE(error_of([&] { repack(options, how); }) == "no error");
      const bool fixes_limits = requests.contains("CO");
      BOOST_TEST_REQUIRE(
          difference(facts_of("in.h5"), facts_of("out.h5"), fixes_limits ? ": limit" : "\n") == "");
    }
  }
}
