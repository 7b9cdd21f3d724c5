#pragma once

// Writes test inputs through plain libhdf5.

#include <functional>
#include <random>
#include <string>
#include <vector>

#include <wharf/hdf5/shape.hpp>

namespace test {

using wharf::hdf5::coords;
using wharf::hdf5::handle;

inline constexpr hsize_t unlimited = H5S_UNLIMITED;

/// Throws if a call of libhdf5 failed.
template <class Result>
Result ok(Result result) {
  return wharf::hdf5::check(result, "set up a test");
}
inline handle own(hid_t id) { return {id, "set up a test"}; }

using list_tuner = std::function<void(hid_t)>;

handle create_file(const std::string& name = "in.h5", H5F_libver_t format = H5F_LIBVER_EARLIEST,
                   const list_tuner& tune_creation = {});
handle open_file(const std::string& name, unsigned flags = H5F_ACC_RDONLY);
handle make_group(hid_t parent, const std::string& name, const list_tuner& tune = {});

struct dataset_spec {
  coords extent{};  ///< Empty for a scalar.
  coords chunk{};
  hid_t type = H5T_STD_I32LE;
  coords limit{};
  list_tuner tune{};
  bool written = true;
};

/// Unless told otherwise, writes made-up values that compress a little.
handle make_dataset(hid_t parent, const std::string& name, const dataset_spec& spec);

/// Writes made-up values to part of a dataset. References go to objects chosen from `targets`.
void write_part(hid_t dataset, const coords& start, const coords& size,
                const std::vector<std::string>& targets = {});

/// Adds an attribute of made-up values.
void make_attribute(hid_t owner, const std::string& name, hid_t type, const coords& extent = {},
                    const std::vector<std::string>& targets = {});

void write_all(hid_t dataset, hid_t memory_type, const void* values);

void soft_link(hid_t parent, const char* name, const char* target);
void hard_link(hid_t parent, const char* name, const char* target);
void external_link(hid_t parent, const char* name, const char* file, const char* target);

handle string_type(std::size_t size = H5T_VARIABLE);
handle sequence_of(hid_t type);
handle array_of(hid_t type, hsize_t length);
/// Members are named m0, m1 and so on, and each is followed by `gap` unused bytes.
handle compound_of(const std::vector<hid_t>& members, std::size_t gap = 0);

list_tuner gzip(unsigned level, bool shuffled = false);
list_tuner plugin(int id, const std::vector<unsigned>& values = {},
                  unsigned flags = H5Z_FLAG_MANDATORY);
/// Tracks the creation order of attributes, and of links too for a group or file.
void track_order(hid_t list);

}  // namespace test
