#include "support/h5_facts.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include <wharf/hdf5/objects.hpp>

namespace test {
namespace {

namespace h5 = wharf::hdf5;

std::string text_of(const coords& numbers) {
  std::string text;
  for (const hsize_t number : numbers) text += std::to_string(number) + " ";
  return text;
}

std::string describe_type(hid_t type) {
  const H5T_class_t kind = H5Tget_class(type);
  std::string text = fmt::format("(class {} size {}", static_cast<int>(kind), H5Tget_size(type));
  if (kind == H5T_INTEGER || kind == H5T_FLOAT || kind == H5T_BITFIELD || kind == H5T_TIME)
    text += fmt::format(" order {} bits {}", static_cast<int>(H5Tget_order(type)),
                        H5Tget_precision(type));
  if (kind == H5T_INTEGER) text += fmt::format(" sign {}", static_cast<int>(H5Tget_sign(type)));
  if (kind == H5T_STRING)
    text += fmt::format(" set {} pad {}", static_cast<int>(H5Tget_cset(type)),
                        static_cast<int>(H5Tget_strpad(type)));
  if (kind == H5T_ARRAY || kind == H5T_VLEN || kind == H5T_ENUM)
    text += describe_type(own(H5Tget_super(type)));
  for (unsigned i = 0; (kind == H5T_COMPOUND || kind == H5T_ENUM) &&
                       i < static_cast<unsigned>(H5Tget_nmembers(type));
       ++i) {
    char* const name = H5Tget_member_name(type, i);
    text += fmt::format(" {}", name);
    H5free_memory(name);
    if (kind == H5T_COMPOUND)
      text += fmt::format("@{}{}", H5Tget_member_offset(type, i),
                          describe_type(own(H5Tget_member_type(type, i))));
  }
  return text + ")";
}

class surveyor {
 public:
  explicit surveyor(const std::string& name) : file_(open_file(name)) {
    name_of(file_, "/");
    for (std::size_t next = 0; next < objects_.size(); ++next) list_links(next);
    // Describing an object may find others, which have no link.
    for (std::size_t next = 0; next < objects_.size(); ++next)
      describe(next);  // NOLINT(modernize-loop-convert)
  }

  facts found;

 private:
  std::string name_of(hid_t object, const std::string& path = "") {
    const haddr_t address = h5::key_of(object).address;
    const auto [place, is_new] = names_.try_emplace(
        address, path.empty() ? fmt::format("unlinked {}", names_.size()) : path);
    if (is_new) objects_.push_back(address);
    return place->second;
  }

  void list_links(std::size_t place) {
    const handle group = h5::open_object(file_, objects_[place]);
    if (H5Iget_type(group) != H5I_GROUP) return;
    const std::string path = names_[objects_[place]];
    for (const h5::link& link : h5::links_of(group, H5_INDEX_NAME, H5_ITER_INC)) {
      const std::string child = (path == "/" ? path : path + "/") + link.name;
      found[child + ": link"] =
          fmt::format("{} {} ", static_cast<int>(link.type), static_cast<int>(link.encoding)) +
          (link.type == H5L_TYPE_HARD ? name_of(h5::open_object(file_, link.address), child)
                                      : h5::link_value(group, link.name));
    }
    unsigned tracked = 0;
    ok(H5Pget_link_creation_order(own(H5Gget_create_plist(group)), &tracked));
    if (tracked != 0)
      for (const h5::link& link : h5::links_of(group, H5_INDEX_CRT_ORDER, H5_ITER_INC))
        found[path + ": link order"] += link.name + " ";
  }

  void describe(std::size_t place) {
    const handle id = h5::open_object(file_, objects_[place]);
    const std::string path = names_[objects_[place]] + ": ";
    std::array<char, 200> comment{};
    ok(H5Oget_comment(id, comment.data(), comment.size()));
    found[path + "comment"] = comment.data();
    const H5I_type_t kind = H5Iget_type(id);
    const auto of_other = kind == H5I_DATASET ? H5Dget_create_plist : H5Tget_create_plist;
    const handle list = own(kind == H5I_GROUP ? H5Gget_create_plist(id) : of_other(id));
    if (kind == H5I_DATATYPE) found[path + "type"] = describe_type(id);
    if (kind == H5I_DATASET) describe_dataset(path, id, list);

    unsigned tracked = 0;
    ok(H5Pget_attr_creation_order(list, &tracked));
    for (hsize_t i = 0; i < h5::info_of(id, H5O_INFO_NUM_ATTRS).num_attrs; ++i) {
      const handle each =
          own(H5Aopen_by_idx(id, ".", tracked != 0 ? H5_INDEX_CRT_ORDER : H5_INDEX_NAME,
                             H5_ITER_INC, i, H5P_DEFAULT, H5P_DEFAULT));
      const std::string name = h5::read_text(
          [&](char* text, std::size_t size) { return H5Aget_name(each, size, text); }, "name it");
      if (tracked != 0) found[path + "attribute order"] += name + " ";
      const handle type = own(H5Aget_type(each));
      describe_array(fmt::format("{}attribute {} ", path, name), type, own(H5Aget_space(each)),
                     [&](void* out) { ok(H5Aread(each, type, out)); });
    }
  }

  void describe_dataset(const std::string& path, hid_t id, hid_t list) {
    const handle type = own(H5Dget_type(id));
    const handle space = own(H5Dget_space(id));
    describe_array(path, type, space,
                   [&](void* out) { ok(H5Dread(id, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, out)); });
    found[path + "limit"] = text_of(h5::shape_of(space).limit);
    H5D_fill_value_t state{};
    ok(H5Pfill_value_defined(list, &state));
    found[path + "fill state"] = std::to_string(state);
    if (state == H5D_FILL_VALUE_USER_DEFINED)
      describe_array(path + "fill ", type, h5::make_space(coords()),
                     [&](void* out) { ok(H5Pget_fill_value(list, type, out)); });
  }

  void describe_array(const std::string& prefix, hid_t type, hid_t space,
                      const std::function<void(void*)>& read) {
    const h5::shape shape = h5::shape_of(space);
    found[prefix + "type"] = describe_type(type) + (H5Tcommitted(type) > 0 ? name_of(type) : "");
    found[prefix + "shape"] = std::to_string(shape.kind) + ": " + text_of(shape.extent);
    std::vector<char> data(shape.elements() * H5Tget_size(type));
    if (data.empty()) return;
    read(data.data());
    std::string values;
    render(type, data.data(), shape.elements(), H5Tget_size(type), values);
    found[prefix + "values"] = std::to_string(std::hash<std::string>()(values));
  }

  /// Also frees what the values point to.
  void render(hid_t type, char* data, std::size_t count, std::size_t stride, std::string& out) {
    if (count == 0) return;
    const H5T_class_t kind = H5Tget_class(type);
    const std::size_t size = H5Tget_size(type);
    const bool is_text = H5Tis_variable_str(type) > 0;
    if (kind == H5T_COMPOUND) {
      for (unsigned i = 0; i < static_cast<unsigned>(H5Tget_nmembers(type)); ++i)
        render(own(H5Tget_member_type(type, i)), data + H5Tget_member_offset(type, i), count,
               stride, out);
      return;
    }
    const handle inner = kind == H5T_ARRAY || kind == H5T_VLEN ? own(H5Tget_super(type)) : handle();
    for (std::size_t i = 0; i < count; ++i, data += stride) {
      if (kind == H5T_ARRAY) {
        render(inner, data, size / H5Tget_size(inner), H5Tget_size(inner), out);
      } else if (kind == H5T_VLEN) {
        hvl_t items{};
        std::memcpy(&items, data, sizeof items);
        out += std::to_string(items.len);
        render(inner, static_cast<char*>(items.p), items.len, H5Tget_size(inner), out);
        H5free_memory(items.p);
      } else if (is_text) {
        char* text = nullptr;
        std::memcpy(static_cast<void*>(&text), data, sizeof text);
        out += text ? fmt::format("'{}'", text) : "null";
        H5free_memory(text);
      } else if (kind == H5T_REFERENCE) {
        out +=
            target_of(size == sizeof(hobj_ref_t) ? H5R_OBJECT : H5R_DATASET_REGION, {data, size});
      } else {
        out.append(data, size);
      }
    }
  }

  std::string target_of(H5R_type_t kind, std::string stored) {
    if (stored.find_first_not_of('\0') == std::string::npos) return "null";
    std::string text = name_of(own(H5Rdereference2(file_, H5P_DEFAULT, kind, stored.data())));
    if (kind == H5R_OBJECT) return text;
    const handle region = own(H5Rget_region(file_, kind, stored.data()));
    coords first(H5S_MAX_RANK);
    coords last(H5S_MAX_RANK);
    ok(H5Sget_select_bounds(region, first.data(), last.data()));
    return text + text_of(first) + text_of(last) + std::to_string(H5Sget_select_npoints(region));
  }

  handle file_;
  std::map<haddr_t, std::string> names_;
  std::vector<haddr_t> objects_;
};

}  // namespace

facts facts_of(const std::string& file) { return surveyor(file).found; }

std::string difference(const facts& a, const facts& b, const std::string& ignored) {
  const auto value_in = [](const facts& all, const std::string& key) {
    return all.contains(key) ? all.at(key) : "absent";
  };
  for (const facts* side : {&a, &b})
    for (const auto& [key, value] : *side)
      if (!key.ends_with(ignored) && value_in(a, key) != value_in(b, key))
        return fmt::format("{}: {} became {}", key, value_in(a, key), value_in(b, key));
  return "";
}

std::string difference(const std::string& a, const std::string& b) {
  return difference(facts_of(a), facts_of(b));
}

stored_as storage_of(const std::string& path, const std::string& file) {
  const handle id = own(H5Dopen2(open_file(file), path.c_str(), H5P_DEFAULT));
  const handle list = own(H5Dget_create_plist(id));
  stored_as result;
  result.layout = H5Pget_layout(list);
  result.bytes = H5Dget_storage_size(id);
  result.external_files = H5Pget_external_count(list);
  ok(H5Pget_alloc_time(list, &result.allocation));
  if (result.layout != H5D_CHUNKED) return result;
  result.chunk.resize(H5S_MAX_RANK);
  result.chunk.resize(
      static_cast<std::size_t>(ok(H5Pget_chunk(list, H5S_MAX_RANK, result.chunk.data()))));
  ok(H5Dget_num_chunks(id, own(H5Dget_space(id)), &result.chunks));
  for (unsigned i = 0; i < static_cast<unsigned>(H5Pget_nfilters(list)); ++i) {
    std::size_t count = 64;
    std::vector<unsigned>& values = result.parameters.emplace_back(count);
    result.filters.push_back(
        ok(H5Pget_filter2(list, i, nullptr, &count, values.data(), 0, nullptr, nullptr)));
    values.resize(count);
  }
  return result;
}

std::vector<double> numbers_of(const std::string& path, const std::string& file) {
  const handle id = own(H5Dopen2(open_file(file), path.c_str(), H5P_DEFAULT));
  std::vector<double> numbers(h5::shape_of(own(H5Dget_space(id))).elements());
  ok(H5Dread(id, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, numbers.data()));
  return numbers;
}

}  // namespace test
