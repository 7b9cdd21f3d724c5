#include "expand.hpp"

#include <wharf/repack.hpp>

void expand(const char* in, const char* out) {
  wharf::parcelport<wharf::inproc_endpoint> port;
  wharf::device_pool<wharf::largest_first, wharf::host_backend> pool;
  wharf::repack_pipeline pipeline{wharf::round_robin{}, port, pool};
  pipeline.run(in, out, {.filters = {wharf::no_filter{}}});
}
