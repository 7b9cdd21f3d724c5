// A pointer changes and changes back. Only the counted form notices.

#include <fmt/format.h>

#include <wharf/atomic/local_atomic_object.hpp>

int main() {
  int a = 1;
  int b = 2;
  wharf::local_atomic_object<int> plain{&a};
  wharf::local_aba_object<int> counted{&a};
  int* plain_seen = plain.load();
  wharf::counted<int*> counted_seen = counted.load();

  for (int* const next : {&b, &a}) {
    plain.store(next);
    counted.store(next);
  }
  fmt::print("plain: {}\n", plain.compare_exchange_strong(plain_seen, &b));
  fmt::print("counted: {}\n", counted.compare_exchange_strong(counted_seen, &b));
}
