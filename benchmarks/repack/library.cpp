// wharf-repack's options on a plain call of wharf::repack, to time the library as --command.

#include <cstdio>
#include <exception>

#include <wharf/repack.hpp>

#include "repack/command_line.hpp"

int main(int argc, char** argv) try {
  const command::arguments args = command::parse(argc, argv, "");
  wharf::repack(args.input, args.output, args.options);
} catch (const std::exception& cause) {
  std::fprintf(stderr, "%s\n", cause.what());
  return 1;
}
