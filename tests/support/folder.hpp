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

}  // namespace test

/// Checks that a text has a part, and shows the text if not.
#define TEST_CONTAINS(text, part)                                  \
  do {                                                             \
    const std::string& whole_text = (text);                        \
    BOOST_TEST(whole_text.find(part) != std::string::npos,         \
               "'" << whole_text << "' lacks '" << (part) << "'"); \
  } while (false)
