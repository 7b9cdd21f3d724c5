#include "signals.hpp"

#include <array>
#include <csignal>
#include <string_view>

#include <unistd.h>

#include <wharf/core/pending_file.hpp>

namespace command {
namespace {

void interrupted(int number) {
  wharf::remove_unfinished_files();
  std::signal(number, SIG_DFL);
  std::raise(number);
}

void crashed(int) {
  wharf::remove_unfinished_files();
  constexpr std::string_view message =
      "wharf-repack: crashed, which libhdf5 or a filter plugin can do on a damaged input; no file "
      "was changed\n";
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, message.data(), message.size());
  _exit(1);
}

void handle(int number, void (*handler)(int)) {
  struct sigaction action{};
  sigaction(number, nullptr, &action);
  if (action.sa_handler == SIG_IGN) return;  // As under nohup.
  action = {};
  action.sa_handler = handler;
  action.sa_flags = SA_ONSTACK;
  sigfillset(&action.sa_mask);
  sigaction(number, &action, nullptr);
}

}  // namespace

void clean_up_on_signals() {
  static std::array<char, 64 * wharf::kib> spare_stack;  // For when the thread's own overflows.
  const stack_t stack{.ss_sp = spare_stack.data(), .ss_flags = 0, .ss_size = spare_stack.size()};
  sigaltstack(&stack, nullptr);
  for (const int number :
       {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU})
    handle(number, interrupted);
  for (const int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) handle(number, crashed);
  std::signal(SIGXFSZ, SIG_IGN);  // The write then fails, with a message.
}

}  // namespace command
