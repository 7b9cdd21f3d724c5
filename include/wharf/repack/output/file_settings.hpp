#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <vector>

#include <wharf/core/file.hpp>
#include <wharf/repack/input/catalog.hpp>
#include <wharf/repack/options.hpp>

namespace wharf::detail {

inline bool wants_latest(const file_format& format) {
  return format.latest || format.max_compact_links > 0 || format.min_indexed_links > 0 ||
         !format.shared_messages.empty();
}

inline void check_format(const file_format& format) {
  for (const std::optional<int> bound : {format.low, format.high})
    if (bound && (*bound < 0 || *bound > H5F_LIBVER_LATEST))
      fail("libhdf5 {} takes format bounds from 0 to {}, not {}", H5_PACKAGE_VERSION,
           int{H5F_LIBVER_LATEST}, *bound);
  if (!wants_latest(format) && format.high && *format.high < std::max(1, format.low.value_or(0)))
    fail("the high format bound must be at least 1, and at least the low bound");
  if (format.min_indexed_links > format.max_compact_links || format.max_compact_links > 65535)
    fail("--compact must be at least --indexed, and at most 65535");
  if (format.user_block_size != 0 &&
      (format.user_block_size < 512 || !std::has_single_bit(format.user_block_size)))
    fail("a user block's size is a power of two from 512, not {}", format.user_block_size);
  if (format.alignment_threshold > 0 && format.alignment == 0)
    fail("--threshold needs --alignment");
  if (format.page_size && (*format.page_size < 512 || *format.page_size > 1024 * mib))
    fail("a page's size is from 512 bytes to 1 GiB, not {}", *format.page_size);
  if (format.cloud && (format.strategy.value_or(space_strategy::paged) != space_strategy::paged ||
                       format.high == 1))
    fail("--cloud writes a paged file, which needs the PAGE strategy and the 1.10 format");
}

/// Applies an object's settings to its creation list.
inline void apply_settings(hid_t list, const object_settings& settings, bool is_group,
                           const file_format& format) {
  check(H5Pset_obj_track_times(list, settings.track_times), "apply a setting");
  check(H5Pset_attr_creation_order(list, settings.attribute_order), "apply a setting");
  check(H5Pset_attr_phase_change(list, settings.max_compact_attributes,
                                 settings.min_dense_attributes),
        "apply a setting");
  if (!is_group) return;
  check(H5Pset_link_creation_order(list, settings.link_order), "apply a setting");
  const bool asked = format.max_compact_links > 0;
  check(
      H5Pset_link_phase_change(list, asked ? format.max_compact_links : settings.max_compact_links,
                               asked ? format.min_indexed_links : settings.min_dense_links),
      "apply a setting");
}

/// The output's format: the input's, but for what the options change.
class file_settings {
 public:
  file_settings(const catalog& input, const file_format& format)
      : format_(format), creation(H5Fget_create_plist(input.files.id(0)), "examine the input") {
    choose_bounds(input);
    apply_settings(creation, input.objects[0].settings, true, format);
    check(H5Pset_sizes(creation, 8, 8), "set the address size");  // The output may be larger.
    check(H5Pget_userblock(creation, &input_block_size_), "examine the input");
    user_block_size = input_block_size_;
    if (!format.user_block.empty())
      user_block_size =
          std::max<hsize_t>(1024, std::bit_ceil(file(format.user_block, O_RDONLY).size()));
    if (format.user_block_size > 0) user_block_size = format.user_block_size;
    if (format.user_block.empty() && user_block_size < input_block_size_)
      fail("the input's user block has {} bytes, and would not fit in {}; give a new one with -u",
           input_block_size_, user_block_size);
    check(H5Pset_userblock(creation, user_block_size), "set the user block");
    choose_strategy();
    if (format.page_size) set_page_size(*format.page_size);
    if (!format.shared_messages.empty()) share_messages();
  }

  void set_page_size(std::uint64_t size) const {
    check(H5Pset_file_space_page_size(creation, size), "set the page size");
  }

  handle access() const {
    handle list = hdf5::new_list(H5P_FILE_ACCESS);
    hdf5::limit_metadata_cache(list);
    check(H5Pset_libver_bounds(list, low, high), "set the format bounds");
    check(H5Pset_cache(list, 0, 1, 0, 1.0), "set the chunk cache");
    if (format_.metadata_block_size > 0)
      check(H5Pset_meta_block_size(list, format_.metadata_block_size),
            "set the metadata block size");
    if (format_.alignment > 0)
      check(H5Pset_alignment(list, format_.alignment_threshold, format_.alignment),
            "set the alignment");
    return list;
  }

  /// What is shorter than the block is padded with zeros.
  void write_user_block(const std::string& input_path, const file& output) const {
    if (user_block_size == 0) return;
    const bool is_new = !format_.user_block.empty();
    const file source(is_new ? format_.user_block.string() : input_path, O_RDONLY);
    const std::uint64_t size =
        std::min<std::uint64_t>(is_new ? source.size() : input_block_size_, user_block_size);
    std::vector<std::byte> block;
    for (std::uint64_t done = 0; done < size; done += block.size()) {
      block.resize(std::min<std::uint64_t>(size - done, mib));
      source.read(done, block);
      output.write(done, block);
    }
  }

 private:
  /// Whatever could read the input can read the output, unless the options say otherwise.
  void choose_bounds(const catalog& input) {
    H5F_info2_t info{};
    check(H5Fget_info2(input.files.id(0), &info), "examine the input");
    constexpr std::array by_superblock{H5F_LIBVER_EARLIEST, H5F_LIBVER_EARLIEST, H5F_LIBVER_V18,
                                       H5F_LIBVER_V110};
    const int inherited = by_superblock[format_.cloud ? 3 : std::min(info.super.version, 3U)];
    high = static_cast<H5F_libver_t>(format_.high.value_or(H5F_LIBVER_LATEST));
    low = std::min(high, static_cast<H5F_libver_t>(format_.low.value_or(inherited)));
    const object_settings& root = input.objects[0].settings;
    if (root.needs_new_header && root.attribute_order == 0) low = std::max(low, H5F_LIBVER_V18);
    if (wants_latest(format_)) low = high = H5F_LIBVER_LATEST;
  }

  void choose_strategy() const {
    H5F_fspace_strategy_t strategy{};
    hbool_t persist = false;
    hsize_t threshold = 0;
    check(H5Pget_file_space_strategy(creation, &strategy, &persist, &threshold),
          "examine the input");
    if (format_.strategy) strategy = static_cast<H5F_fspace_strategy_t>(*format_.strategy);
    if (format_.cloud) strategy = H5F_FSPACE_STRATEGY_PAGE;
    // A strategy with no free-space managers ignores the other two, so they are reset first.
    check(H5Pset_file_space_strategy(creation, H5F_FSPACE_STRATEGY_FSM_AGGR, false, 1),
          "set the strategy");
    check(H5Pset_file_space_strategy(creation, strategy,
                                     format_.persist_free_space.value_or(persist && !format_.cloud),
                                     format_.free_space_threshold.value_or(threshold)),
          "set the strategy");
  }

  void share_messages() const {
    constexpr std::array<unsigned, 5> flags{H5O_SHMESG_SDSPACE_FLAG, H5O_SHMESG_DTYPE_FLAG,
                                            H5O_SHMESG_FILL_FLAG, H5O_SHMESG_PLINE_FLAG,
                                            H5O_SHMESG_ATTR_FLAG};
    std::array<std::optional<unsigned>, flags.size()> sizes;
    for (const message_sharing& each : format_.shared_messages)
      for (std::size_t kind = 0; kind < flags.size(); ++kind)
        if (each.kind == shared_message::all || static_cast<std::size_t>(each.kind) == kind + 1)
          sizes[kind] = each.minimum_size;
    const auto count =
        static_cast<unsigned>(std::ranges::count_if(sizes, &std::optional<unsigned>::has_value));
    check(H5Pset_shared_mesg_nindexes(creation, count), "share messages");
    for (unsigned kind = 0, place = 0; kind < flags.size(); ++kind)
      if (sizes[kind])
        check(H5Pset_shared_mesg_index(creation, place++, flags[kind], *sizes[kind]),
              "share messages");
  }

  const file_format& format_;
  hsize_t input_block_size_ = 0;

 public:
  handle creation;
  H5F_libver_t low = H5F_LIBVER_EARLIEST;
  H5F_libver_t high = H5F_LIBVER_LATEST;
  hsize_t user_block_size = 0;
};

}  // namespace wharf::detail
