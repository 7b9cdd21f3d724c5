#include <vector>

#include <wharf/gmp.hpp>
#include <wharf/parcel.hpp>

int main() try {
  wharf::parcelport<wharf::inproc_endpoint> port;
  wharf::global_heap heap{port};
  const wharf::exact_sum sum{heap};
  sum.add(std::vector{1e100, 42.0, -1e100});
  fmt::print("the sum is {}\n", sum.value());
} catch (const std::exception&) {
  return 1;
}
