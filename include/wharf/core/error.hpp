#pragma once

#include <cerrno>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>

#include <fmt/format.h>

namespace wharf {

/// What wharf throws. `what()` is one line that names the cause.
class error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw error(fmt::format(format, std::forward<Args>(args)...));
}

/// Like `fail`, followed by the text of `errno`.
template <class... Args>
[[noreturn]] void fail_errno(fmt::format_string<Args...> format, Args&&... args) {
  const std::string cause = std::generic_category().message(errno);
  throw error(fmt::format(format, std::forward<Args>(args)...) + ": " + cause);
}

}  // namespace wharf
