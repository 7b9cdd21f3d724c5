#pragma once

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <string>
#include <vector>

#include <fcntl.h>
#include <fmt/ranges.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <wharf/core/error.hpp>
#include <wharf/core/file.hpp>
#include <wharf/core/handle.hpp>

namespace bench {

using command = std::vector<std::string>;

inline command operator+(command first, const command& rest) {
  first.insert(first.end(), rest.begin(), rest.end());
  return first;
}

inline volatile std::sig_atomic_t interrupted = 0;

/// Makes SIGINT and SIGTERM an exception from `run`, so that destructors clean up.
inline void defer_interrupts() {
  for (const int number : {SIGINT, SIGTERM}) std::signal(number, [](int) { interrupted = 1; });
}

/// Returns the command's standard output, and throws unless it succeeds. No shell is involved:
/// its start-up would be timed.
inline std::string run(command words) {
  std::vector<char*> argv;
  for (auto& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);

  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) wharf::fail_errno("cannot open a pipe");
  const wharf::detail::unique_handle<std::FILE, std::fclose> reader{fdopen(ends[0], "r")};
  const wharf::file errors(memfd_create("stderr", MFD_CLOEXEC), "a file for its errors");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, errors.descriptor(), STDERR_FILENO);
  pid_t child = 0;
  const int refusal = posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  errno = refusal;
  if (refusal != 0) wharf::fail_errno("cannot start {}", words[0]);

  std::string output;
  for (int c = 0; (c = std::fgetc(reader.get())) != EOF;) output += static_cast<char>(c);
  int status = 0;
  if (waitpid(child, &status, 0) != child) wharf::fail_errno("cannot wait for {}", words[0]);
  if (interrupted != 0) wharf::fail("interrupted");
  if (WIFSIGNALED(status))
    wharf::fail("signal {} ended {}", WTERMSIG(status), fmt::join(words, " "));
  if (status != 0) {
    std::string said(errors.size(), '\0');
    errors.read(0, std::as_writable_bytes(std::span(said)));
    wharf::fail("exit status {} from {}: {}", WEXITSTATUS(status), fmt::join(words, " "), said);
  }
  return output;
}

/// Runs the command and returns its peak resident memory. GNU time starts it, because Linux counts
/// a parent's peak into its child's.
inline double peak_mib(const command& words) {
  const std::string output = run(command{"time", "-f", "\\npeak %M", "-o", "/dev/stdout"} + words);
  return std::stod(output.substr(output.rfind(' '))) / 1024;
}

}  // namespace bench
