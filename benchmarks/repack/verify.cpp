#include "repack/verify.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <map>
#include <string_view>
#include <vector>

#include <wharf/core/bytes.hpp>

namespace bench {
namespace {

using h5::check;
using h5::id;

void require(bool holds, std::string_view complaint) {
  if (!holds) wharf::fail("{}", complaint);
}

template <class T>
T load(const char* bytes) {
  T value;
  std::memcpy(static_cast<void*>(&value), bytes, sizeof(T));
  return value;
}

/// The name of the target; nothing for a null or dangling reference.
std::string referent(hid_t owner, hid_t type, const char* reference) {
  const H5R_type_t kind = H5Tequal(type, H5T_STD_REF_OBJ) > 0 ? H5R_OBJECT : H5R_DATASET_REGION;
  std::array<char, 4096> name{};
  H5Rget_name(owner, kind, reference, name.data(), name.size());
  return name.data();
}

/// Appends values in a form that compares bytewise: no pointers, file addresses or padding. Frees
/// variable-length values as it goes, since `H5Dvlen_reclaim` is slow even where there are none.
void flatten(hid_t owner, hid_t type, const char* first, std::size_t count, std::size_t stride,
             std::string& out) {
  const auto each = [&](auto visit) {
    for (std::size_t i = 0; i < count; ++i) visit(first + i * stride);
  };
  const std::size_t size = H5Tget_size(type);
  const H5T_class_t kind = H5Tget_class(type);
  if (kind == H5T_COMPOUND) {
    const auto members = static_cast<unsigned>(check(H5Tget_nmembers(type)));
    for (unsigned i = 0; i < members; ++i)
      flatten(owner, id{H5Tget_member_type(type, i)}, first + H5Tget_member_offset(type, i), count,
              stride, out);
  } else if (kind == H5T_ARRAY) {
    const id base{H5Tget_super(type)};
    const std::size_t step = H5Tget_size(base);
    each([&](const char* value) { flatten(owner, base, value, size / step, step, out); });
  } else if (kind == H5T_VLEN) {
    const id base{H5Tget_super(type)};
    each([&](const char* value) {
      const auto [length, items] = load<hvl_t>(value);
      out += std::to_string(length) + ':';
      if (length > 0)
        flatten(owner, base, static_cast<char*>(items), length, H5Tget_size(base), out);
      H5free_memory(items);
    });
  } else if (kind == H5T_REFERENCE) {
    each([&](const char* value) { out += referent(owner, type, value) + '\0'; });
  } else if (check(H5Tis_variable_str(type)) > 0) {
    each([&](const char* value) {
      char* text = load<char*>(value);
      out.append(text ? text : "").push_back('\0');
      H5free_memory(text);
    });
  } else if (stride == size) {
    out.append(first, count * size);
  } else {
    each([&](const char* value) { out.append(value, size); });
  }
}

/// Flattens what `read(buffer)` delivers for the memory dataspace `space`.
template <class Read>
std::string values(hid_t owner, hid_t type, hid_t space, Read read) {
  const std::size_t count = h5::element_count(space);
  if (count == 0) return {};
  std::vector<char> buffer(count * H5Tget_size(type));
  check(read(buffer.data()));
  std::string flat;
  flatten(owner, type, buffer.data(), count, H5Tget_size(type), flat);
  return flat;
}

std::string slab_values(hid_t dataset, const h5::slab& part) {
  const id type{H5Dget_type(dataset)};
  return values(dataset, type, part.memory, [&](void* buffer) {
    return H5Dread(dataset, type, part.memory, part.file, H5P_DEFAULT, buffer);
  });
}

std::string attribute_values(hid_t attribute) {
  const id type{H5Aget_type(attribute)};
  return values(attribute, type, id{H5Aget_space(attribute)},
                [&](void* buffer) { return H5Aread(attribute, type, buffer); });
}

std::vector<std::string> attribute_names(hid_t object) {
  std::vector<std::string> names;
  const auto add = [](hid_t, const char* name, const H5A_info_t*, void* list) {
    static_cast<decltype(names)*>(list)->emplace_back(name);
    return 0;
  };
  check(H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_INC, nullptr, add, &names));
  return names;
}

/// Each link's path, with the target of a soft or external link and nothing for a hard one.
std::map<std::string, std::string> links(hid_t file) {
  std::map<std::string, std::string> found{{".", ""}};
  const auto add = [](hid_t root, const char* name, const H5L_info_t* link, void* map) {
    std::string& target = (*static_cast<decltype(found)*>(map))[name];
    if (link->type == H5L_TYPE_HARD) return 0;
    target.resize(link->u.val_size);
    return H5Lget_val(root, name, target.data(), target.size(), H5P_DEFAULT);
  };
  check(H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, add, &found));
  return found;
}

std::vector<std::string> filter_names(hid_t properties) {
  std::vector<std::string> names;
  const auto count = static_cast<unsigned>(check(H5Pget_nfilters(properties)));
  for (unsigned i = 0; i < count; ++i) {
    unsigned level = 0;
    std::size_t wanted = 1;
    const H5Z_filter_t filter =
        check(H5Pget_filter2(properties, i, nullptr, &wanted, &level, 0, nullptr, nullptr));
    if (filter == H5Z_FILTER_DEFLATE)
      names.push_back(fmt::format("GZIP={}", level));
    else
      names.push_back(filter == H5Z_FILTER_SHUFFLE ? "SHUF" : fmt::format("UD={}", filter));
  }
  return names;
}

void compare_storage(hid_t before, hid_t after, const request& asked) {
  const id old_properties{H5Dget_create_plist(before)};
  const id properties{H5Dget_create_plist(after)};
  const auto filters = filter_names(properties);
  const auto wanted_filters = asked.filters.value_or(filter_names(old_properties));
  if (filters != wanted_filters)
    wharf::fail("its filters are [{}], not [{}]", fmt::join(filters, " "),
                fmt::join(wanted_filters, " "));
  const auto chunk = h5::chunk_shape(properties);
  const auto wanted_chunk = asked.chunk.value_or(h5::chunk_shape(old_properties));
  if (!wanted_chunk.empty() && chunk != wanted_chunk)
    wharf::fail("its chunks are [{}], not [{}]", fmt::join(chunk, "x"),
                fmt::join(wanted_chunk, "x"));
}

void compare_datasets(hid_t before, hid_t after, const request& asked) {
  const id type{H5Dget_type(before)};
  const id space{H5Dget_space(before)};
  require(check(H5Tequal(type, id{H5Dget_type(after)})) > 0, "its type differs");
  const h5::shape dims = h5::extent(space);
  const std::size_t bytes = h5::element_count(space) * H5Tget_size(type);
  require(dims == h5::extent(id{H5Dget_space(after)}), "its shape differs");
  if (bytes == 0) return;
  const auto compare = [&](const h5::slab& part) {
    require(slab_values(before, part) == slab_values(after, part), "its values differ");
  };
  if (dims.empty()) {
    compare({id{H5Scopy(space)}, id{H5Scopy(space)}});
    return;
  }
  // Like scalars and empty datasets, references are left unfiltered by h5repack.
  if (H5Tget_class(type) != H5T_REFERENCE) compare_storage(before, after, asked);
  // Large slabs, because each decodes the whole of a transposed dataset.
  const hsize_t step = std::max<hsize_t>(1, 512 * wharf::mib / (bytes / dims[0]));
  for (hsize_t row = 0; row < dims[0]; row += step)
    compare(h5::select_rows(before, row, std::min(step, dims[0] - row)));
}

void compare_attributes(hid_t before, hid_t after) {
  const auto names = attribute_names(before);
  require(names == attribute_names(after), "it has other attributes");
  for (const auto& name : names) {
    const id a{H5Aopen(before, name.c_str(), H5P_DEFAULT)};
    const id b{H5Aopen(after, name.c_str(), H5P_DEFAULT)};
    if (check(H5Tequal(id{H5Aget_type(a)}, id{H5Aget_type(b)})) == 0 ||
        h5::extent(id{H5Aget_space(a)}) != h5::extent(id{H5Aget_space(b)}) ||
        attribute_values(a) != attribute_values(b))
      wharf::fail("its attribute {} differs", name);
  }
}

template <class Compare>
void compare_objects(hid_t input, hid_t output, const std::string& name, Compare compare) try {
  compare(id{H5Oopen(input, name.c_str(), H5P_DEFAULT)},
          id{H5Oopen(output, name.c_str(), H5P_DEFAULT)});
} catch (const wharf::error& error) {
  wharf::fail("the output fails its check at /{}: {}", name, error.what());
}

}  // namespace

void verify_file(const std::filesystem::path& input, const std::filesystem::path& output,
                 const request& asked) {
  const id old_file = h5::open(input);
  const id new_file = h5::open(output);
  const auto old_links = links(old_file);
  require(old_links == links(new_file), "the output has other links than the input");
  for (const auto& [name, target] : old_links) {
    if (!target.empty()) continue;
    compare_objects(old_file, new_file, name, [&](hid_t before, hid_t after) {
      require(H5Iget_type(before) == H5Iget_type(after), "it is another kind of object");
      compare_attributes(before, after);
      if (H5Iget_type(before) == H5I_DATASET) compare_datasets(before, after, asked);
    });
  }
}

void verify_dataset(const std::filesystem::path& input, const std::filesystem::path& output,
                    const std::string& name, const request& asked) {
  compare_objects(h5::open(input), h5::open(output), name,
                  [&](hid_t before, hid_t after) { compare_datasets(before, after, asked); });
}

}  // namespace bench
