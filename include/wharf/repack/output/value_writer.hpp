#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include <wharf/repack/input/describe.hpp>
#include <wharf/repack/input/references.hpp>
#include <wharf/repack/input/slab_reader.hpp>
#include <wharf/repack/warnings.hpp>

namespace wharf::detail {

/// The output file, and where each object of the catalog has got to in it.
struct output_map {
  hid_t file = H5I_INVALID_HID;
  std::vector<haddr_t> addresses;           ///< By object; HADDR_UNDEF until it is created.
  std::vector<std::uint64_t> stored_bytes;  ///< By dataset.

  bool has(index object) const { return addresses[object] != HADDR_UNDEF; }
  handle open(index object) const { return hdf5::open_object(file, addresses[object]); }
};

/// Copies the values that have to pass through libhdf5, and points their references at the copies.
class value_writer {
 public:
  value_writer(const catalog& input, output_map& output, std::size_t memory, warning_list& warnings)
      : input_(input), output_(output), memory_(memory / 32), warnings_(warnings) {}

  /// Writes a new attribute now, or once every object exists if it holds references.
  void copy_attribute(index owner, const attribute& source, hid_t made) {
    if (input_.types[source.type].layout.has_references)
      attributes_.emplace_back(owner, &source);
    else
      write_attribute(owner, source, made);
  }

  /// Writes a new dataset now if that is quick and `may_write` allows it, or else later.
  void copy_dataset(index place, hid_t made, bool may_write) {
    const dataset& d = input_.table.datasets[place];
    const bool quick = d.space.elements() <= 4096 &&
                       !input_.types[input_.table.source(d).type].layout.has_references;
    if (!may_write || !quick) return datasets_.push_back(place);
    for (slab_reader slabs = open_slabs(d); write_slab(d, slabs, made);) {
    }
    output_.stored_bytes[place] = H5Dget_storage_size(made);
  }

  /// Writes one attribute that was put off; returns false if none is left. Every object must exist.
  bool write_next_attribute() {
    if (attributes_.empty()) return false;
    const auto [owner, source] = attributes_.front();
    attributes_.pop_front();
    input_.about(owner, [&, owner = owner, source = source] {
      write_attribute(owner, *source, open_attribute(output_.open(owner), source->name));
    });
    return true;
  }

  /// The same for one slab of a dataset.
  bool write_next_slab() {
    if (datasets_.empty()) return false;
    const dataset& d = input_.table.datasets[datasets_.front()];
    input_.about(d.object, [&] {
      if (!current_) current_ = std::make_unique<open_pair>(*this, d);
      if (write_slab(d, current_->slabs, current_->made)) return;
      check(H5Dflush(current_->made), "write its values");
      output_.stored_bytes[datasets_.front()] = H5Dget_storage_size(current_->made);
      current_.reset();
      datasets_.pop_front();
    });
    return true;
  }

  /// Points the references in `data`, which belongs to `owner`, at the output's objects.
  void redirect(index owner, hdf5::values& data) {
    const index file = input_.objects[owner].file;
    for_each_local_reference(data, input_.files.id(file), [&](reference& each) {
      const index target = each.find_in(input_, file);
      if (target == no_index) {
        each.clear();
        warnings_.add("it has references to objects that no longer exist; they become null",
                      [&] { return input_.path_of(owner); });
      } else {
        each.redirect(output_.file, output_.addresses[target]);
      }
    });
  }

  /// What a dataset on this route counts as in the progress of a repack.
  static std::uint64_t work_in(const dataset& d, const storage& source) {
    if (d.route != route::libhdf5) return 0;
    return is_dense(d, source) ? d.space.elements() * source.element_size
                               : d.chunks.size() * source.chunk_bytes();
  }

  std::uint64_t bytes_done = 0;

 private:
  struct open_pair {
    open_pair(const value_writer& owner, const dataset& d)
        : slabs(owner.open_slabs(d)),
          made(open_cached(owner.output_.file, owner.output_.addresses[d.object],
                           cache_for(owner.input_.table.target(d), 4 * owner.memory_))) {}

    slab_reader slabs;
    handle made;
  };

  /// Without chunks, holes must be filled. libhdf5 always fills variable-length ones itself, and
  /// cannot read their fill value from a file that it may not write.
  slab_reader open_slabs(const dataset& d) const {
    const storage& target = input_.table.target(d);
    return read_slabs(input_, d,
                      !target.is_chunked() && !input_.types[target.type].layout.has_variable_length,
                      memory_);
  }

  bool write_slab(const dataset& d, slab_reader& slabs, hid_t made) {
    std::optional<slab_reader::slab> slab = slabs.next();
    if (!slab) return false;
    const storage& source = input_.table.source(d);
    const type_entry& type = input_.types[input_.table.target(d).type];
    if (type.layout.has_references) redirect(d.object, slab->data);
    const selection spaces(made, slab->area);
    check(H5Dwrite(made, type.id, spaces.in_memory, spaces.in_file, H5P_DEFAULT, slab->data.data()),
          "write its values");
    bytes_done += slab->data.count() * source.element_size;
    return true;
  }

  void write_attribute(index owner, const attribute& source, hid_t made) {
    const type_entry& type = input_.types.target(source.type);
    hdf5::values fresh;
    if (!source.data) {
      fresh = read_values(open_attribute(input_.open(owner), source.name), source, type);
      redirect(owner, fresh);
    }
    const hdf5::values& data = source.data ? *source.data : fresh;
    if (!data.empty()) check(H5Awrite(made, type.id, data.data()), "write an attribute");
  }

  const catalog& input_;
  output_map& output_;
  std::size_t memory_;
  warning_list& warnings_;
  std::deque<std::pair<index, const attribute*>> attributes_;
  std::deque<index> datasets_;
  std::unique_ptr<open_pair> current_;
};

}  // namespace wharf::detail
