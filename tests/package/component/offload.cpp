#include <array>

#include <wharf/offload.hpp>

int main() try {
  wharf::buffer_pool memory(16 * wharf::mib);
  wharf::offload::batch chunks(memory, wharf::mib);
  chunks.add(std::array<std::byte, 100>{}, {.level = 6});
  fmt::print("{} chunk\n", chunks.count());
} catch (const std::exception&) {
  return 1;
}
