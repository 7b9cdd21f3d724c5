// Compresses every dataset of a file, on all cores.

#include <wharf/repack.hpp>

int main(int argc, char** argv) try {
  if (argc != 3) wharf::fail("usage: {} IN OUT", argv[0]);
  const wharf::repack_report report =
      wharf::repack(argv[1], argv[2], {.filters = {wharf::shuffle{}, wharf::gzip{6}}});
  fmt::print("{} bytes became {}\n", report.input_bytes, report.output_bytes);
} catch (const std::exception& cause) {
  std::fprintf(stderr, "%s\n", cause.what());
  return 1;
}
