#pragma once

#include <stdexcept>
#include <string>

#include "support/folder.hpp"

// Checks for other threads and processes, where Boost.Test's cannot be used. They throw.
#define EXPECT(condition) test::expect(condition, __FILE__, __LINE__, #condition)
#define EXPECT_ERROR(statement, part) \
  test::expect_error(test::error_of([&] { statement; }), part, __FILE__, __LINE__)

namespace test {

inline void expect(bool holds, const char* file, int line, const std::string& condition) {
  if (!holds) throw std::logic_error(file + (":" + std::to_string(line)) + ": " + condition);
}

inline void expect_error(const std::string& text, const std::string& part, const char* file,
                         int line) {
  const std::string complaint = lack_of(text, part);
  expect(complaint.empty(), file, line, complaint);
}

}  // namespace test
