// Shuffles and deflates an array as an HDF5 chunk would be, then restores it.

#include <cmath>
#include <cstdio>
#include <span>
#include <vector>

#include <wharf/codec.hpp>

int main() try {
  namespace codec = wharf::codec;
  std::vector<float> values(250'000);
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = 280 + 15 * std::sin(static_cast<float>(i) / 500);

  std::vector<std::byte> planes(values.size() * sizeof(float));
  codec::shuffle(std::as_bytes(std::span(values)), planes, sizeof(float));
  std::vector<std::byte> stream(codec::deflater::bound(planes.size()));
  stream.resize(codec::deflater().compress(
      planes, stream, {.level = 6, .element_size = sizeof(float), .shuffled = true}));

  std::vector<float> restored(values.size());
  codec::inflater().decompress(stream, planes);
  codec::unshuffle(planes, std::as_writable_bytes(std::span(restored)), sizeof(float));
  fmt::print("{} bytes became {}, and came back {}\n", planes.size(), stream.size(),
             restored == values ? "unchanged" : "changed");
} catch (const std::exception& cause) {
  std::fprintf(stderr, "%s\n", cause.what());
  return 1;
}
