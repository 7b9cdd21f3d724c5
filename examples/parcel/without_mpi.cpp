// A job with no launcher: example-without_mpi 0 2 & example-without_mpi 1 2
// Across hosts, add rank 0's host as a third argument, and give all the same WHARF_TOKEN.

#include <string>

#include <wharf/fabric.hpp>

namespace {

std::string greet(wharf::basic_port& port) {
  return fmt::format("rank {} greets rank {}", port.rank(), port.source());
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 3) wharf::fail("usage: {} RANK SIZE [HOST[:PORT]]", argv[0]);
  wharf::tcp_bootstrap job{std::stoi(argv[1]), std::stoi(argv[2])};
  if (argc > 3) job.root = argv[3];

  wharf::parcelport<wharf::fabric_msg> port{
      {.progress_thread = true}, job, wharf::fabric_options{"tcp"}};
  if (port.rank() == 0)
    fmt::print("{}", port.with_endpoint([](auto& endpoint) { return endpoint.report().text; }));
  fmt::print("{}\n", port.call<&greet>((port.rank() + 1) % port.size()).get());
  port.quiesce();
} catch (const std::exception& cause) {
  std::fprintf(stderr, "%s\n", cause.what());
  return 1;
}
