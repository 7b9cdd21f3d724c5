// Shuffles and deflates a batch of chunks on an OpenCL device.

#include <cmath>
#include <cstddef>
#include <cstdio>
#include <exception>
#include <optional>
#include <span>
#include <vector>

#include <wharf/offload.hpp>
#include <wharf/opencl.hpp>

int main() try {
  wharf::device_pool<wharf::greedy, wharf::opencl_backend> pool;
  wharf::buffer_pool memory(16 * wharf::mib);
  wharf::offload::batch chunks(memory, 4 * wharf::mib);

  std::vector<float> wave(100'000);
  for (const float frequency : {0.0F, 0.001F, 0.1F}) {
    for (std::size_t i = 0; i < wave.size(); ++i)
      wave[i] = std::sin(frequency * static_cast<float>(i));
    chunks.add(std::as_bytes(std::span(wave)), {.level = 6, .element_size = sizeof(float)});
  }
  pool.submit(chunks.kernels()).get();

  wharf::offload::size_guard guard;
  for (std::size_t i = 0; i < chunks.count(); ++i) {
    if (const std::optional<wharf::const_bytes> stream = chunks.stream(i, guard))
      fmt::print("chunk {}: {} bytes from {}\n", i, stream->size(), chunks.chunk(i).size());
    else
      fmt::print("chunk {}: left to the host\n", i);
  }
} catch (const std::exception& cause) {
  std::fprintf(stderr, "%s\n", cause.what());
  return 1;
}
