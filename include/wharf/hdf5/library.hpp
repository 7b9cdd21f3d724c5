#pragma once

#include <atomic>
#include <cstdio>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include <hdf5.h>

#include <wharf/core/error.hpp>

namespace wharf::hdf5 {

/// Held around every use of libhdf5, its constants included: most builds are not thread-safe.
/// While it is held, libhdf5 prints no errors. It nests. A program that calls libhdf5 on another
/// thread during a repack takes it too.
class library_lock {
 public:
  library_lock() : lock_(mutex()) {
    if (depth()++ > 0) return;
    unsigned is_v2 = 0;
    H5Eauto_is_v2(H5E_DEFAULT, &is_v2);
    silenced_ = is_v2 != 0 && H5Eget_auto2(H5E_DEFAULT, &printer_, &printer_data_) >= 0;
    if (silenced_) H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  }
  library_lock(const library_lock&) = delete;
  library_lock& operator=(const library_lock&) = delete;
  ~library_lock() {
    if (--depth() > 0) return;
    // If a thread ends with errors on its stack, a thread-safe libhdf5 cannot shut down.
    H5Eclear2(H5E_DEFAULT);
    if (silenced_) H5Eset_auto2(H5E_DEFAULT, printer_, printer_data_);
  }

 private:
  static std::recursive_mutex& mutex() {
    static std::recursive_mutex instance;
    return instance;
  }
  static unsigned& depth() {
    static unsigned count = 0;
    return count;
  }

  std::scoped_lock<std::recursive_mutex> lock_;
  H5E_auto2_t printer_ = nullptr;
  void* printer_data_ = nullptr;
  bool silenced_ = false;
};

/// While above zero, `check` prints libhdf5's whole error stack on stderr.
inline std::atomic<int> stack_printers = 0;

/// The innermost entry of the error stack, which is the one that names the cause.
inline std::string last_error() {
  std::string cause = "libhdf5 gives no reason";
  const auto keep_first = [](unsigned place, const H5E_error2_t* entry, void* text) -> herr_t {
    if (place == 0 && entry->desc) *static_cast<std::string*>(text) = entry->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_first, &cause);
  std::erase(cause, '\n');
  return cause;
}

/// Passes a result of libhdf5 through, or throws "cannot <action>: <cause>".
template <class Result>
Result check(Result result, std::string_view action) {
  if (static_cast<long long>(result) >= 0) return result;
  if (stack_printers > 0) H5Eprint2(H5E_DEFAULT, stderr);
  fail("cannot {}: {}", action, last_error());
}

/// Runs `action` for a callback of libhdf5, through which no exception may pass.
template <class Action>
herr_t status_of(const Action& action) noexcept try {
  action();
  return 0;
} catch (...) {
  return -1;
}

/// Sole owner of an identifier of any kind.
class handle {
 public:
  handle() = default;
  /// Takes over `id`, the result of a call that was made to `action`.
  handle(hid_t id, std::string_view action) : id_(check(id, action)) {}
  handle(handle&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  handle& operator=(handle&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~handle() {
    if (id_ < 0) return;
    const library_lock lock;
    H5Idec_ref(id_);
  }

  /// For a call that may fail: the handle is then empty.
  static handle adopt(hid_t id) { return id < 0 ? handle() : handle(id, ""); }

  operator hid_t() const { return id_; }
  bool valid() const { return id_ >= 0; }

  /// For what is being written: closing flushes it, which can fail.
  void close(std::string_view action) {
    if (valid()) check(H5Idec_ref(std::exchange(id_, H5I_INVALID_HID)), action);
  }

 private:
  hid_t id_ = H5I_INVALID_HID;
};

inline handle new_list(hid_t list_class) { return {H5Pcreate(list_class), "make a property list"}; }

/// Keeps a file's metadata cache small. Entries take ten times the room that libhdf5 counts, and
/// a pass that visits each object once is faster if their memory is reused. One large entry, such
/// as the names in a wide group, still makes the cache grow.
inline void limit_metadata_cache(hid_t access_list) {
  H5AC_cache_config_t config{};
  config.version = H5AC__CURR_CACHE_CONFIG_VERSION;
  check(H5Pget_mdc_config(access_list, &config), "size the metadata cache");
  config.set_initial_size = true;
  config.initial_size = config.min_size = std::size_t{256} << 10;
  config.max_size = std::size_t{128} << 20;
  config.lower_hr_threshold = 0.5;
  check(H5Pset_mdc_config(access_list, &config), "size the metadata cache");
}

/// Calls a getter that takes a buffer and its size, and returns the length of the text.
template <class Getter>
std::string read_text(Getter get, std::string_view action) {
  std::string text(static_cast<std::size_t>(check(get(nullptr, 0), action)), '\0');
  if (!text.empty()) check(get(text.data(), text.size() + 1), action);
  return text;
}

}  // namespace wharf::hdf5
