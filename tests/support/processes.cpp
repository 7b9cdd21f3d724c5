#include "support/processes.hpp"

#include <csignal>
#include <cstdlib>
#include <random>

#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "support/folder.hpp"

namespace test {

namespace {

/// Runs `body` in a child, which dies with this process.
class child {
 public:
  explicit child(const std::function<std::string()>& body) : id_(fork()) {
    if (id_ < 0) wharf::fail_errno("cannot fork");
    if (id_ > 0) return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (const int number : {SIGSEGV, SIGABRT, SIGBUS, SIGFPE, SIGILL})
      std::signal(number, SIG_DFL);
    std::string text;
    const std::string problem = error_of([&] { text = body(); });
    said_.write(0, std::as_bytes(std::span(problem == "no error" ? text : problem)));
    _exit(0);
  }

  std::string wait() const {
    int status = 0;
    waitpid(id_, &status, 0);
    if (WIFSIGNALED(status)) return "signal " + std::to_string(WTERMSIG(status));
    std::string text(said_.size(), '\0');
    said_.read(0, std::as_writable_bytes(std::span(text)));
    return status == 0 ? text : "status " + std::to_string(WEXITSTATUS(status));
  }

 private:
  wharf::file said_{memfd_create("result", MFD_CLOEXEC), "a rank's result"};
  pid_t id_;
};

std::vector<std::string> run_ranks(wharf::tcp_bootstrap job, const rank_body& body) {
  std::vector<child> ranks;
  for (; job.rank < job.size; ++job.rank) ranks.emplace_back([&] { return body(job), "no error"; });
  std::vector<std::string> results;
  results.reserve(ranks.size());
  for (const child& each : ranks) results.push_back(each.wait());
  return results;
}

void enter_laboratory() {
  const std::string user = fmt::format("0 {} 1", geteuid());
  const std::string group = fmt::format("0 {} 1", getegid());
  if (unshare(CLONE_NEWUSER | CLONE_NEWNET) != 0) wharf::fail_errno("cannot make namespaces");
  write_file("/proc/self/setgroups", "deny");
  write_file("/proc/self/uid_map", user);
  write_file("/proc/self/gid_map", group);
  shell("ip link add name hub type bridge && ip link set dev hub up");
}

}  // namespace

void shell(const std::string& command) {
  if (std::system(("PATH=$PATH:/usr/sbin:/sbin; " + command).c_str()) != 0)
    wharf::fail("this failed: {}", command);
}

std::uint16_t free_ports(int count) {
  // Below the range that the kernel hands out, so that they stay free.
  for (std::random_device random;;) {
    const int first = 20000 + static_cast<int>(random() % 10000);
    const std::string problem = error_of([&] {
      for (int port = first; port < first + count; ++port)
        wharf::detail::listen_at(
            wharf::detail::socket_address::resolve("127.0.0.1", std::to_string(port)));
    });
    if (problem == "no error") return static_cast<std::uint16_t>(first);
  }
}

std::vector<std::string> on_processes(int size, const rank_body& body) {
  return run_ranks({0, size, fmt::format("127.0.0.1:{}", free_ports())}, body);
}

bool can_make_hosts(boost::unit_test::test_unit_id) {
  return child([] { return enter_laboratory(), "yes"; }).wait() == "yes";
}

std::vector<std::string> on_hosts(int size, const rank_body& body) {
  const auto on_own_host = [&](const wharf::tcp_bootstrap& job) {
    if (unshare(CLONE_NEWNET | CLONE_NEWNS) != 0) wharf::fail_errno("cannot make a host");
    shell(
        fmt::format("mount --make-rprivate / && ip link set dev lo up &&"
                    "ip link add name eth0 type veth peer name host{0} netns {1} &&"
                    "nsenter -t {1} -n ip link set dev host{0} master hub up &&"
                    "ip address add 10.79.10.{0}/24 dev eth0 && ip link set dev eth0 up",
                    job.rank + 1, getppid()));
    body(job);
  };
  const std::string all =
      child([&] {
        enter_laboratory();
        const auto data =
            wharf::to_bytes(run_ranks({0, size, "10.79.10.1", "a test's secret"}, on_own_host));
        return std::string(reinterpret_cast<const char*>(data.data()), data.size());
      }).wait();
  return wharf::from_bytes<std::vector<std::string>>(std::as_bytes(std::span(all)));
}

}  // namespace test
