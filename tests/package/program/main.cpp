// Usage: my_program IN COMPRESSED EXPANDED

#include <wharf/repack.hpp>

#include "expand.hpp"

int main(int argc, char** argv) try {
  if (argc != 4) return 2;
  wharf::repack(argv[1], argv[2], {.filters = {wharf::shuffle{}, wharf::gzip{6}}});
  expand(argv[2], argv[3]);
} catch (const std::exception& cause) {
  std::fprintf(stderr, "%s\n", cause.what());
  return 1;
}
