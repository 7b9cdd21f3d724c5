#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <vector>

#include <wharf/core/bytes.hpp>
#include <wharf/hdf5/library.hpp>

namespace wharf::hdf5 {

/// Equal bytes mean the very same type; H5Tequal overlooks some differences. May end in padding.
inline std::vector<std::byte> encode_type(hid_t type) {
  std::vector<std::byte> encoded(128);
  std::size_t size = encoded.size();
  check(H5Tencode(type, encoded.data(), &size), "encode a type");
  if (size > encoded.size()) {
    encoded.resize(size);
    check(H5Tencode(type, encoded.data(), &size), "encode a type");
  }
  return encoded;
}

inline handle decode_type(const_bytes encoded) {
#if H5_VERSION_GE(2, 0, 0)
  return {H5Tdecode2(encoded.data(), encoded.size()), "decode a type"};
#else
  return {H5Tdecode(encoded.data()), "decode a type"};
#endif
}

/// A value that may be unaligned, as members of packed compounds are.
template <class T>
T load(const std::byte* place) {
  T value;
  std::memcpy(static_cast<void*>(&value), place, sizeof value);
  return value;
}

enum class field_kind : std::uint8_t {
  plain,
  array,
  string,
  sequence,
  object_reference,
  region_reference,
  reference  ///< Of HDF5 1.12 and later.
};

/// Where an element in memory keeps its values, pointers and references. Gaps have no field.
class element_layout {
 public:
  struct field {
    field_kind kind;
    std::size_t offset;
    std::size_t size;
    std::vector<element_layout> inner;  ///< One, for an array or a sequence.
  };

  /// Throws for a type whose values this libhdf5 cannot read.
  explicit element_layout(hid_t type) : size(H5Tget_size(type)) { add(type, 0); }

  /// Calls `visit(kind, place)` for each string, sequence and reference in `count` elements.
  /// A sequence comes after what it holds.
  template <class Visit>
  void for_each_pointer(std::byte* elements, std::size_t count, const Visit& visit) const {
    if (self_contained()) return;
    for (std::byte* element = elements; count-- > 0; element += size) {
      for (const field& member : fields) {
        std::byte* const place = element + member.offset;
        if (member.kind == field_kind::array) {
          member.inner[0].for_each_pointer(place, member.size / member.inner[0].size, visit);
        } else if (member.kind != field_kind::plain) {
          if (member.kind == field_kind::sequence) {
            const auto items = load<hvl_t>(place);
            member.inner[0].for_each_pointer(static_cast<std::byte*>(items.p), items.len, visit);
          }
          visit(member.kind, place);
        }
      }
    }
  }

  /// Whether the stored bytes of an element mean the same in another file.
  bool self_contained() const { return !has_variable_length && !has_references; }

  /// Whether an element is nothing but `size` bytes of value.
  bool gapless() const {
    return fields.size() == 1 && fields[0].kind == field_kind::plain && fields[0].size == size;
  }

  std::size_t size;
  std::vector<field> fields;
  bool has_variable_length = false;
  bool has_references = false;

 private:
  void add(hid_t type, std::size_t offset) {
    field member{field_kind::plain, offset, H5Tget_size(type), {}};
    const H5T_class_t type_class = check(H5Tget_class(type), "examine a type");
    if (type_class == H5T_COMPOUND) {
      const auto members = static_cast<unsigned>(check(H5Tget_nmembers(type), "examine a type"));
      for (unsigned i = 0; i < members; ++i)
        add(handle(H5Tget_member_type(type, i), "examine a type"),
            offset + H5Tget_member_offset(type, i));
      return;
    }
    if (type_class == H5T_ARRAY || type_class == H5T_VLEN) {
      member.kind = type_class == H5T_ARRAY ? field_kind::array : field_kind::sequence;
      const auto& inner = member.inner.emplace_back(handle(H5Tget_super(type), "examine a type"));
      has_variable_length |= inner.has_variable_length || type_class == H5T_VLEN;
      has_references |= inner.has_references;
      if (type_class == H5T_ARRAY && inner.gapless())
        member = {field_kind::plain, offset, member.size, {}};
    } else if (type_class == H5T_STRING && H5Tis_variable_str(type) > 0) {
      member.kind = field_kind::string;
      has_variable_length = true;
    } else if (type_class == H5T_REFERENCE) {
      member.kind = reference_kind(type);
      has_references = true;
    }
    if (member.kind == field_kind::plain && !fields.empty() &&
        fields.back().kind == field_kind::plain &&
        fields.back().offset + fields.back().size == offset)
      fields.back().size += member.size;
    else
      fields.push_back(std::move(member));
  }

  static field_kind reference_kind(hid_t type) {
    // From the datatype message: H5Tequal denies that some nested references are what they are.
    const int kind = std::to_integer<int>(encode_type(type)[3]) & 0xf;
    if (kind == H5R_OBJECT) return field_kind::object_reference;
    if (kind == H5R_DATASET_REGION) return field_kind::region_reference;
#if H5_VERSION_GE(1, 12, 0)
    return field_kind::reference;
#else
    fail("it holds references that need libhdf5 1.12 or later; this is {}", H5_PACKAGE_VERSION);
#endif
  }
};

/// Whether converting to the native type keeps every value.
inline bool fits_native(hid_t type) {
  const H5T_class_t type_class = H5Tget_class(type);
  if (type_class == H5T_COMPOUND) {
    for (int i = 0; i < H5Tget_nmembers(type); ++i)
      if (!fits_native(
              handle(H5Tget_member_type(type, static_cast<unsigned>(i)), "examine a type")))
        return false;
    return true;
  }
  if (type_class == H5T_ARRAY || type_class == H5T_VLEN)
    return fits_native(handle(H5Tget_super(type), "examine a type"));
  const handle native = handle::adopt(H5Tget_native_type(type, H5T_DIR_ASCEND));
  if (!native.valid()) return false;
  // libhdf5 turns each value that an enumeration does not name into -1.
  if (type_class == H5T_ENUM) return H5Tequal(native, type) > 0;
  if (type_class == H5T_FLOAT) {
    const auto range = [](hid_t number) {  // The mantissa's bits; the highest and lowest exponents.
      std::size_t exponent = 0;
      std::size_t mantissa = 0;
      H5Tget_fields(number, nullptr, nullptr, &exponent, nullptr, &mantissa);
      const auto bias = static_cast<double>(H5Tget_ebias(number));
      return std::array{static_cast<double>(mantissa),
                        std::ldexp(1.0, static_cast<int>(exponent)) - bias, bias};
    };
    return std::ranges::equal(range(native), range(type), std::greater_equal());
  }
  return (type_class != H5T_INTEGER && type_class != H5T_BITFIELD) ||
         H5Tget_precision(native) >= H5Tget_precision(type);
}

}  // namespace wharf::hdf5
