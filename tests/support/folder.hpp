#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace test {

/// A fixture that runs a test in an empty folder of its own.
class in_folder {
 public:
  in_folder();
  in_folder(const in_folder&) = delete;
  in_folder& operator=(const in_folder&) = delete;
  ~in_folder();

 private:
  std::filesystem::path before_;
  std::filesystem::path folder_;
};

std::string read_file(const std::filesystem::path& path);
void write_file(const std::filesystem::path& path, const std::string& content);

/// The names in a folder, sorted, with a space between.
std::string listing(const std::filesystem::path& folder = ".");

/// The message of what `action` throws, or "no error".
std::string error_of(const std::function<void()>& action);

/// Checks that each `error_of` is none.
void all_succeed(const std::vector<std::string>& errors);

/// Empty if `text` has `part`, or else a complaint that shows both.
std::string lack_of(const std::string& text, const std::string& part);

}  // namespace test

#define TEST_CONTAINS(text, part) BOOST_TEST(test::lack_of(text, part) == "")
