#pragma once

#include <exception>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include <wharf/core/file.hpp>
#include <wharf/core/hash.hpp>
#include <wharf/core/pending_file.hpp>

namespace wharf::pool_detail {

/// Built programs in a folder. A file is a checksum, the whole key, then the binary: a driver may
/// crash on a binary that is damaged or not its own.
class binary_cache {
 public:
  explicit binary_cache(const std::string& folder) : folder_(folder) {
    if (folder.empty()) return;
    std::error_code problem;
    std::filesystem::create_directories(folder_, problem);
    if (problem) fail("cannot use {} as a program cache: {}", folder, problem.message());
  }

  bool enabled() const { return !folder_.empty(); }

  std::optional<std::string> load(const std::string& key) const try {
    const file stored(path_of(key), O_RDONLY);
    std::string text(stored.size(), '\0');
    stored.read(0, std::as_writable_bytes(std::span(text)));
    const std::string_view content = std::string_view(text).substr(checksum_size);
    if (!text.starts_with(checksum(content)) || !content.starts_with(key + '\0'))
      return std::nullopt;
    return std::string(content.substr(key.size() + 1));
  } catch (const std::exception&) {
    return std::nullopt;
  }

  /// Returns whether it could. Another process may be storing the same, or the disk may be full.
  bool store(const std::string& key, const std::string& binary) const try {
    const std::string content = key + '\0' + binary;
    const std::string text = checksum(content) + content;
    pending_file stored(path_of(key));
    stored.content().write(0, std::as_bytes(std::span(text)));
    stored.commit();
    return true;
  } catch (const std::exception&) {
    return false;
  }

 private:
  static constexpr std::size_t checksum_size = 16;

  static std::string checksum(std::string_view text) {
    return fmt::format("{:016x}", detail::stable_hash(text));
  }
  std::string path_of(const std::string& key) const { return folder_ / (checksum(key) + ".clbin"); }

  std::filesystem::path folder_;
};

}  // namespace wharf::pool_detail
