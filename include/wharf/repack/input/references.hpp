#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include <wharf/hdf5/datatype.hpp>
#include <wharf/hdf5/read_only_driver.hpp>
#include <wharf/repack/input/catalog.hpp>

namespace wharf::detail {

using hdf5::field_kind;

/// Keeps the latest targets of references open, which makes opening them again much cheaper.
class open_targets {
 public:
  /// Takes an open object of `file`, and returns its address.
  haddr_t keep(hid_t file, handle object) {
    const haddr_t address = hdf5::key_of(object).address;
    slot(file, address) = std::move(object);
    return address;
  }

  /// Good until the next call.
  hid_t open(hid_t file, haddr_t address) {
    handle& object = slot(file, address);
    if (!object.valid()) object = hdf5::open_object(file, address);
    return object;
  }

  /// The access list for the files of external references.
  hid_t foreign_access() {
    if (!foreign_access_.valid()) foreign_access_ = hdf5::read_only_driver::new_access_list();
    return foreign_access_;
  }

 private:
  handle& slot(hid_t file, haddr_t address) {
    if (kept_.size() > 256) kept_.clear();
    return kept_[{file, address}];
  }

  std::map<std::pair<hid_t, haddr_t>, handle> kept_;
  handle foreign_access_;
};

/// One reference of any kind, in memory, that was read from `file`.
class reference {
 public:
  reference(field_kind kind, std::byte* place, hid_t file, open_targets& targets)
      : kind_(kind), place_(place), file_(file), targets_(targets) {}

  static bool is_one(field_kind kind) { return kind >= field_kind::object_reference; }

  /// Whether it names an object of its own file. If not, it is null or external, and is copied as
  /// is.
  bool is_local() const {
    if (kind_ == field_kind::object_reference)
      return hdf5::load<haddr_t>(place_) != 0 && hdf5::load<haddr_t>(place_) != HADDR_UNDEF;
    if (is_null()) return false;
#if H5_VERSION_GE(1, 12, 0)
    if (kind_ == field_kind::reference) return file_name() == hdf5::file_name_of(file_);
#endif
    return true;
  }

  /// The address of its target, which may no longer exist; nothing if even that cannot be read.
  std::optional<haddr_t> target() const {
    if (kind_ == field_kind::object_reference) return hdf5::load<haddr_t>(place_);
    handle opened;
    if (kind_ == field_kind::region_reference)
      opened = handle::adopt(H5Rdereference2(file_, H5P_DEFAULT, H5R_DATASET_REGION, place_));
#if H5_VERSION_GE(1, 12, 0)
    if (kind_ == field_kind::reference) {
      auto modern = hdf5::load<H5R_ref_t>(place_);
      opened = handle::adopt(H5Ropen_object(&modern, H5P_DEFAULT, H5P_DEFAULT));
    }
#endif
    if (!opened.valid()) return std::nullopt;
    return targets_.keep(file_, std::move(opened));
  }

  /// The dataspace and selection that it names within its target, if any.
  handle region() const {
    if (kind_ == field_kind::region_reference)
      return {H5Rget_region(file_, H5R_DATASET_REGION, place_), "read a region reference"};
#if H5_VERSION_GE(1, 12, 0)
    if (kind_ == field_kind::reference) {
      auto modern = hdf5::load<H5R_ref_t>(place_);
      const H5R_type_t type = H5Rget_type(&modern);
      if (type == H5R_DATASET_REGION1 || type == H5R_DATASET_REGION2)
        return {H5Ropen_region(&modern, H5P_DEFAULT, H5P_DEFAULT), "read a region reference"};
    }
#endif
    return {};
  }

  /// The attribute that it names on its target, if any.
  // NOLINTNEXTLINE(readability-convert-member-functions-to-static): it is not, from 1.12.
  std::string attribute_name() const {
#if H5_VERSION_GE(1, 12, 0)
    if (kind_ == field_kind::reference) {
      const auto modern = hdf5::load<H5R_ref_t>(place_);
      if (H5Rget_type(&modern) == H5R_ATTR)
        return hdf5::read_text(
            [&](char* text, std::size_t size) { return H5Rget_attr_name(&modern, text, size); },
            "read an attribute reference");
    }
#endif
    return "";
  }

  /// Makes it name the same part of the object at `address` in `new_file`.
  void redirect(hid_t new_file, haddr_t address) {
    if (kind_ == field_kind::object_reference) {
      std::memcpy(place_, &address, sizeof address);
      return;
    }
    const handle selected = region();
    const hid_t new_target = targets_.open(new_file, address);
    if (kind_ == field_kind::region_reference)
      check(H5Rcreate(place_, new_target, ".", H5R_DATASET_REGION, selected), "make a reference");
#if H5_VERSION_GE(1, 12, 0)
    if (kind_ == field_kind::reference) {
      const std::string name = attribute_name();
      H5R_ref_t made{};
      check(selected.valid() ? H5Rcreate_region(new_target, ".", selected, H5P_DEFAULT, &made)
            : name.empty()   ? H5Rcreate_object(new_target, ".", H5P_DEFAULT, &made)
                             : H5Rcreate_attr(new_target, ".", name.c_str(), H5P_DEFAULT, &made),
            "make a reference");
      clear();
      std::memcpy(place_, &made, sizeof made);
    }
#endif
  }

  /// Opens the file of an external reference, without which libhdf5 cannot write it.
  // NOLINTNEXTLINE(readability-convert-member-functions-to-static): it is not, from 1.12.
  void attach() {
#if H5_VERSION_GE(1, 12, 0)
    if (kind_ != field_kind::reference || is_null() || is_local()) return;
    auto modern = hdf5::load<H5R_ref_t>(place_);
    const hid_t target = H5Ropen_object(&modern, targets_.foreign_access(), H5P_DEFAULT);
    std::memcpy(place_, &modern, sizeof modern);
    if (!handle::adopt(target).valid())
      fail("it refers into the file {}, which must be present for the reference to be copied",
           file_name());
#endif
  }

  /// Makes it null.
  void clear() {
#if H5_VERSION_GE(1, 12, 0)
    if (kind_ == field_kind::reference) {
      auto modern = hdf5::load<H5R_ref_t>(place_);
      H5Rdestroy(&modern);
    }
#endif
    std::memset(place_, 0, size());
  }

  /// The object of the catalog that it names, or `no_index` if that does not exist.
  index find_in(const catalog& input, index file) const {
    const std::optional<haddr_t> address = target();
    return address ? input.find(file, *address) : no_index;
  }

 private:
  bool is_null() const {
    return std::all_of(place_, place_ + size(), [](std::byte b) { return b == std::byte{}; });
  }

  std::size_t size() const {
#if H5_VERSION_GE(1, 12, 0)
    if (kind_ == field_kind::reference) return sizeof(H5R_ref_t);
#endif
    return kind_ == field_kind::object_reference ? sizeof(hobj_ref_t) : sizeof(hdset_reg_ref_t);
  }

#if H5_VERSION_GE(1, 12, 0)
  std::string file_name() const {
    const auto modern = hdf5::load<H5R_ref_t>(place_);
    return hdf5::read_text(
        [&](char* text, std::size_t size) { return H5Rget_file_name(&modern, text, size); },
        "read a reference");
  }
#endif

  field_kind kind_;
  std::byte* place_;
  hid_t file_;
  open_targets& targets_;
};

/// Calls `visit` with each reference in `data` that names an object of `file`.
template <class Visit>
void for_each_local_reference(hdf5::values& data, hid_t file, const Visit& visit) {
  open_targets targets;
  data.for_each_pointer([&](field_kind kind, std::byte* place) {
    if (!reference::is_one(kind)) return;
    reference each(kind, place, file, targets);
    if (each.is_local())
      visit(each);
    else
      each.attach();
  });
}

}  // namespace wharf::detail
