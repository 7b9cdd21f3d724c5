#pragma once

#include <string>
#include <vector>

#include <sys/types.h>

namespace test {

struct outcome {
  int status = 0;  ///< The exit status, or minus the signal.
  std::string out;
  std::string err;
};

/// A shell command in which `$R` is wharf-repack and `$MPI` is `mpiexec -n`.
class process {
 public:
  /// With `terminal`, its stderr is one.
  explicit process(const std::string& command, bool terminal = false);
  process(const process&) = delete;
  process& operator=(const process&) = delete;
  ~process();

  outcome wait();

  pid_t id = 0;

 private:
  int out_ = -1;
  int err_ = -1;
  bool terminal_;
};

inline outcome run(const std::string& command) { return process(command).wait(); }

}  // namespace test
