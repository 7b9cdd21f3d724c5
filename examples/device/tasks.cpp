// Counts primes on a pool of host threads.

#include <atomic>

#include <wharf/device.hpp>

int main() try {
  std::atomic<int> primes = 0;
  wharf::device_pool<wharf::greedy, wharf::host_backend> pool;
  for (int first = 2; first < 100'002; first += 1000) {
    pool.submit({[&primes, first] {
      for (int n = first; n < first + 1000; ++n) {
        int divisor = 2;
        while (divisor * divisor <= n && n % divisor != 0) ++divisor;
        if (divisor * divisor > n) ++primes;
      }
    }});
  }
  pool.finish();
  fmt::print("{} primes, on {} threads\n", primes.load(), pool.device_count());
} catch (const std::exception& cause) {
  std::fprintf(stderr, "%s\n", cause.what());
  return 1;
}
