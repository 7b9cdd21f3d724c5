#include "support/folder.hpp"

#include <cstdlib>
#include <fstream>
#include <set>
#include <sstream>
#include <stdexcept>

#include <boost/test/unit_test.hpp>

namespace test {

namespace fs = std::filesystem;

in_folder::in_folder() : before_(fs::current_path()) {
  std::string pattern = fs::temp_directory_path() / "wharf-test-XXXXXX";
  if (!mkdtemp(pattern.data())) throw std::runtime_error("cannot make " + pattern);
  folder_ = pattern;
  fs::current_path(folder_);
}

in_folder::~in_folder() {
  std::error_code ignored;
  fs::current_path(before_, ignored);
  fs::remove_all(folder_, ignored);
}

std::string read_file(const fs::path& path) {
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  return content.str();
}

void write_file(const fs::path& path, const std::string& content) {
  std::ofstream(path, std::ios::binary) << content;
}

std::string listing(const fs::path& folder) {
  std::set<std::string> names;
  for (const auto& entry : fs::directory_iterator(folder)) names.insert(entry.path().filename());
  std::string text;
  for (const std::string& name : names) text += (text.empty() ? "" : " ") + name;
  return text;
}

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const std::exception& cause) {
    return cause.what();
  }
  return "no error";
}

void all_succeed(const std::vector<std::string>& errors) {
  for (const std::string& error : errors) BOOST_TEST(error == "no error");
}

std::string lack_of(const std::string& text, const std::string& part) {
  return text.contains(part) ? "" : "'" + text + "' lacks '" + part + "'";
}

}  // namespace test
