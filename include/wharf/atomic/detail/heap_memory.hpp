#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

#include <sys/mman.h>

#include <wharf/parcel/rendezvous.hpp>
#include <wharf/parcel/shared_segment.hpp>

// Address space for a heap. It never moves, and takes pages as they are touched.
namespace wharf::detail {

inline std::shared_ptr<std::byte> private_memory(std::size_t size) {
  void* const data = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (data == MAP_FAILED) fail_errno("cannot reserve {} bytes for a heap", size);
  return {static_cast<std::byte*>(data), [size](std::byte* start) { munmap(start, size); }};
}

/// Memory for all the ranks of one host. Those in one process share a single mapping of it.
class common_memory {
 public:
  struct handle {
    std::uint64_t key = 0;
    shared_segment::handle segment;  ///< Empty unless other processes need it.
  };

  static std::shared_ptr<std::byte> make(std::size_t size, bool one_process, handle& made) {
    made.key = random_token();
    return find_or_add(made.key, [&] {
      if (one_process) return private_memory(size);
      auto segment = std::make_shared<shared_segment>(size);
      made.segment = segment->origin();
      return std::shared_ptr<std::byte>(segment, segment->data());
    });
  }

  static std::shared_ptr<std::byte> open(const handle& theirs) {
    return find_or_add(theirs.key, [&] {
      auto segment = std::make_shared<shared_segment>(theirs.segment);
      return std::shared_ptr<std::byte>(segment, segment->data());
    });
  }

 private:
  static std::shared_ptr<std::byte> find_or_add(
      std::uint64_t key, const std::function<std::shared_ptr<std::byte>()>& map) {
    static std::mutex mutex;
    static std::map<std::uint64_t, std::weak_ptr<std::byte>> known;
    const std::scoped_lock lock(mutex);
    std::erase_if(known, [](const auto& item) { return item.second.expired(); });
    std::shared_ptr<std::byte> memory = known[key].lock();
    if (!memory) known[key] = memory = map();
    return memory;
  }
};

}  // namespace wharf::detail
