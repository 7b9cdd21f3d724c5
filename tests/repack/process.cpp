#include "repack/process.hpp"

#include <array>
#include <csignal>
#include <cstdlib>
#include <stdexcept>
#include <utility>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

namespace test {
namespace {

std::string read_all(int descriptor) {
  std::string text;
  std::array<char, 4096> block{};
  for (ssize_t count = 0; (count = read(descriptor, block.data(), block.size())) > 0;)
    text.append(block.data(), static_cast<std::size_t>(count));
  return text;
}

}  // namespace

process::process(const std::string& command, bool terminal)
    : out_(memfd_create("out", MFD_CLOEXEC)),
      err_(terminal ? posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC)
                    : memfd_create("err", MFD_CLOEXEC)),
      terminal_(terminal) {
  if (terminal) unlockpt(err_);
  const int child_err = terminal ? open(ptsname(err_), O_WRONLY | O_NOCTTY | O_CLOEXEC) : err_;
  if (out_ < 0 || child_err < 0) throw std::runtime_error("cannot capture a command's output");
  const std::string script = "R='" WHARF_REPACK "' MPI='" MPIEXEC " -n'; " + command;
  id = fork();
  if (id == 0) {
    dup2(out_, STDOUT_FILENO);
    dup2(child_err, STDERR_FILENO);
    for (const int number : {SIGINT, SIGTERM, SIGHUP}) std::signal(number, SIG_DFL);
    execl("/bin/sh", "sh", "-c", script.c_str(), nullptr);
    _exit(127);
  }
  if (terminal) close(child_err);
}

process::~process() {
  if (id > 0) {
    kill(id, SIGTERM);
    waitpid(id, nullptr, 0);
  }
  close(out_);
  close(err_);
}

outcome process::wait() {
  const std::string shown = terminal_ ? read_all(err_) : "";
  int status = 0;
  waitpid(std::exchange(id, 0), &status, 0);
  lseek(out_, 0, SEEK_SET);
  lseek(err_, 0, SEEK_SET);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), read_all(out_),
          terminal_ ? shown : read_all(err_)};
}

}  // namespace test
