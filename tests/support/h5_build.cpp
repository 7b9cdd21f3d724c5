#include "support/h5_build.hpp"

#include <array>
#include <cstring>
#include <deque>

#include <wharf/hdf5/class_registry.hpp>

namespace test {
namespace {

namespace h5 = wharf::hdf5;

/// Makes up values of any type, and owns what they point to.
class inventor {
 public:
  inventor(hid_t location, const std::vector<std::string>& targets, hsize_t seed)
      : location_(location), targets_(targets), random_(seed) {}

  void* elements(hid_t type, std::size_t count) {
    if (blocks_.empty()) classes_.load_conversions(h5::element_layout(type));
    const std::size_t size = H5Tget_size(type);
    char* const data = blocks_.emplace_back(count * size + 1).data();
    fill(type, data, count, size);
    return data;
  }

 private:
  void fill(hid_t type, char* data, std::size_t count, std::size_t stride) {
    const H5T_class_t kind = H5Tget_class(type);
    const std::size_t size = H5Tget_size(type);
    const bool is_text = H5Tis_variable_str(type) > 0;
    if (kind == H5T_COMPOUND) {
      for (unsigned i = 0; i < static_cast<unsigned>(H5Tget_nmembers(type)); ++i)
        fill(own(H5Tget_member_type(type, i)), data + H5Tget_member_offset(type, i), count, stride);
      return;
    }
    const handle inner = kind == H5T_ARRAY || kind == H5T_VLEN ? own(H5Tget_super(type)) : handle();
    for (std::size_t i = 0; i < count; ++i, data += stride) {
      if (kind == H5T_ARRAY) {
        fill(inner, data, size / H5Tget_size(inner), H5Tget_size(inner));
      } else if (kind == H5T_VLEN) {
        const std::size_t length = random_() % 4;
        const hvl_t items{length, elements(inner, length)};
        std::memcpy(data, &items, sizeof items);
      } else if (is_text) {
        const char* const text =
            texts_.emplace_back(random_() % 20, static_cast<char>('a' + random_() % 26)).c_str();
        std::memcpy(data, static_cast<const void*>(&text), sizeof text);
      } else if (kind == H5T_REFERENCE) {
        refer(type, data);
      } else {
        for (std::size_t byte = 0; byte < size; ++byte)
          data[byte] = static_cast<char>(byte == 0 ? random_() % 64 + 1 : i / 64 % 32 + byte % 32);
      }
    }
  }

  void refer(hid_t type, char* place) {
    if (targets_.empty() || random_() % 5 == 0) return;
    const char* const target = targets_[random_() % targets_.size()].c_str();
    alignas(8) std::array<char, 16> made{};
    if (H5Tget_size(type) == sizeof(hobj_ref_t)) {
      ok(H5Rcreate(made.data(), location_, target, H5R_OBJECT, H5I_INVALID_HID));
    } else if (const handle object = own(H5Oopen(location_, target, H5P_DEFAULT));
               H5Iget_type(object) == H5I_DATASET) {
      const handle space = own(H5Dget_space(object));
      coords corner = h5::shape_of(space).extent;
      if (corner.empty() || h5::volume(corner) == 0) return;
      for (hsize_t& along : corner) along = random_() % along;
      const coords ones(corner.size(), 1);
      ok(random_() % 2 == 0 ? H5Sselect_elements(space, H5S_SELECT_SET, 1, corner.data())
                            : H5Sselect_hyperslab(space, H5S_SELECT_SET, corner.data(), nullptr,
                                                  ones.data(), nullptr));
      ok(H5Rcreate(made.data(), location_, target, H5R_DATASET_REGION, space));
    }
    std::memcpy(place, made.data(), H5Tget_size(type));
  }

  h5::class_registry classes_;
  hid_t location_;
  const std::vector<std::string>& targets_;
  std::mt19937_64 random_;
  std::deque<std::vector<char>> blocks_;
  std::deque<std::string> texts_;
};

}  // namespace

handle create_file(const std::string& name, H5F_libver_t format, const list_tuner& tune_creation) {
  const handle creation = h5::new_list(H5P_FILE_CREATE);
  const handle access = h5::new_list(H5P_FILE_ACCESS);
  ok(H5Pset_libver_bounds(access, format, H5F_LIBVER_LATEST));
  if (tune_creation) tune_creation(creation);
  return own(H5Fcreate(name.c_str(), H5F_ACC_TRUNC, creation, access));
}

handle open_file(const std::string& name, unsigned flags) {
  return own(H5Fopen(name.c_str(), flags, H5P_DEFAULT));
}

handle make_group(hid_t parent, const std::string& name, const list_tuner& tune) {
  const handle list = h5::new_list(H5P_GROUP_CREATE);
  if (tune) tune(list);
  return own(H5Gcreate2(parent, name.c_str(), H5P_DEFAULT, list, H5P_DEFAULT));
}

handle make_dataset(hid_t parent, const std::string& name, const dataset_spec& spec) {
  const handle list = h5::new_list(H5P_DATASET_CREATE);
  if (!spec.chunk.empty())
    ok(H5Pset_chunk(list, static_cast<int>(spec.chunk.size()), spec.chunk.data()));
  if (spec.tune) spec.tune(list);
  const handle space =
      h5::make_space(spec.extent, spec.limit.empty() ? nullptr : spec.limit.data());
  handle made =
      own(H5Dcreate2(parent, name.c_str(), spec.type, space, H5P_DEFAULT, list, H5P_DEFAULT));
  if (spec.written) write_part(made, coords(spec.extent.size()), spec.extent);
  return made;
}

void write_part(hid_t dataset, const coords& start, const coords& size,
                const std::vector<std::string>& targets) {
  const hsize_t count = h5::volume(size);
  if (count == 0) return;
  const handle type = own(H5Dget_type(dataset));
  const handle space = own(H5Dget_space(dataset));
  if (!size.empty())
    ok(H5Sselect_hyperslab(space, H5S_SELECT_SET, start.data(), nullptr, size.data(), nullptr));
  inventor values(dataset, targets, count + (start.empty() ? 0 : start.front() + 7 * start.back()));
  ok(H5Dwrite(dataset, type, h5::make_space(size), space, H5P_DEFAULT,
              values.elements(type, count)));
}

void make_attribute(hid_t owner, const std::string& name, hid_t type, const coords& extent,
                    const std::vector<std::string>& targets) {
  const handle made =
      own(H5Acreate2(owner, name.c_str(), type, h5::make_space(extent), H5P_DEFAULT, H5P_DEFAULT));
  const handle in_memory = own(H5Aget_type(made));
  const handle file = own(H5Iget_file_id(owner));
  ok(H5Awrite(made, in_memory,
              inventor(file, targets, name.size()).elements(in_memory, h5::volume(extent))));
}

void write_all(hid_t dataset, hid_t memory_type, const void* values) {
  ok(H5Dwrite(dataset, memory_type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
}

void soft_link(hid_t parent, const char* name, const char* target) {
  ok(H5Lcreate_soft(target, parent, name, H5P_DEFAULT, H5P_DEFAULT));
}
void hard_link(hid_t parent, const char* name, const char* target) {
  ok(H5Lcreate_hard(parent, target, parent, name, H5P_DEFAULT, H5P_DEFAULT));
}
void external_link(hid_t parent, const char* name, const char* file, const char* target) {
  ok(H5Lcreate_external(file, target, parent, name, H5P_DEFAULT, H5P_DEFAULT));
}

handle string_type(std::size_t size) {
  handle type = own(H5Tcopy(H5T_C_S1));
  ok(H5Tset_size(type, size));
  return type;
}

handle sequence_of(hid_t type) { return own(H5Tvlen_create(type)); }

handle array_of(hid_t type, hsize_t length) { return own(H5Tarray_create2(type, 1, &length)); }

handle compound_of(const std::vector<hid_t>& members, std::size_t gap) {
  std::size_t size = 0;
  for (const hid_t member : members) size += H5Tget_size(member) + gap;
  handle type = own(H5Tcreate(H5T_COMPOUND, size));
  for (std::size_t i = 0, offset = 0; i < members.size(); offset += H5Tget_size(members[i++]) + gap)
    ok(H5Tinsert(type, ("m" + std::to_string(i)).c_str(), offset, members[i]));
  return type;
}

list_tuner gzip(unsigned level, bool shuffled) {
  return [=](hid_t list) {
    if (shuffled) ok(H5Pset_shuffle(list));
    ok(H5Pset_deflate(list, level));
  };
}

list_tuner plugin(int id, const std::vector<unsigned>& values, unsigned flags) {
  return [=](hid_t list) { ok(H5Pset_filter(list, id, flags, values.size(), values.data())); };
}

void track_order(hid_t list) {
  ok(H5Pset_attr_creation_order(list, H5P_CRT_ORDER_TRACKED));
  if (H5Pisa_class(list, H5P_GROUP_CREATE) > 0)
    ok(H5Pset_link_creation_order(list, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED));
}

}  // namespace test
