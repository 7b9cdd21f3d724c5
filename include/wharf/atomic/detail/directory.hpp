#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <thread>
#include <utility>

#include <wharf/core/error.hpp>

namespace wharf::detail {

/// Lets handlers find this process's objects by a token, without a lock. Unlike a port's bindings
/// it has room for many of one class, and a parcel that comes too late for one finds nothing.
template <class T>
class directory {
  struct entry {
    std::atomic<T*> object;
    std::atomic<std::uint64_t> token;
    std::atomic<std::uint32_t> visitors;
  };

 public:
  class listing {
   public:
    explicit listing(T& object) {
      for (std::uint64_t index = 0; index < entries.size(); ++index) {
        T* vacant = nullptr;
        if (entries[index].object ||
            !entries[index].object.compare_exchange_strong(vacant, &object))
          continue;
        entry_.reset(&entries[index]);
        entry_->token = token_ = ++serial * entries.size() + index;
        return;
      }
      fail("a process can have at most {} heaps", entries.size());
    }

    std::uint64_t token() const { return token_; }
    /// Waits for the visits that have begun.
    void close() { entry_.reset(); }

   private:
    struct unlist {
      void operator()(entry* place) const {
        place->token = 0;
        while (place->visitors != 0) std::this_thread::yield();
        place->object = nullptr;
      }
    };

    std::unique_ptr<entry, unlist> entry_;
    std::uint64_t token_ = 0;
  };

  /// Keeps the object listed, if it still is.
  class visit {
   public:
    explicit visit(std::uint64_t token) : entry_(entries[token % entries.size()]) {
      ++entry_.visitors;
      if (token != 0 && entry_.token == token) object_ = entry_.object;
    }
    visit(const visit&) = delete;
    visit& operator=(const visit&) = delete;
    ~visit() { --entry_.visitors; }

    explicit operator bool() const { return object_ != nullptr; }
    T* operator->() const { return &**this; }
    T& operator*() const {
      if (!object_) fail("the heap has been destroyed");
      return *object_;
    }

   private:
    entry& entry_;
    T* object_ = nullptr;
  };

 private:
  static inline std::array<entry, 65536> entries{};
  static inline std::atomic<std::uint64_t> serial = 0;
};

}  // namespace wharf::detail
