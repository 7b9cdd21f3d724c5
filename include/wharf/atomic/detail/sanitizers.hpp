#pragma once

#include <cstddef>

#ifdef __has_feature
#define WHARF_HAS_FEATURE(name) __has_feature(name)
#else
#define WHARF_HAS_FEATURE(name) 0
#endif

#if defined(__SANITIZE_THREAD__) || WHARF_HAS_FEATURE(thread_sanitizer)
#define WHARF_THREAD_SANITIZER
#endif

#if defined(__SANITIZE_ADDRESS__) || WHARF_HAS_FEATURE(address_sanitizer)
#define WHARF_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#endif

namespace wharf::detail {

/// Tells AddressSanitizer, if it is in use, whether these bytes may be touched.
inline void set_poisoned([[maybe_unused]] const void* data, [[maybe_unused]] std::size_t size,
                         [[maybe_unused]] bool poisoned) {
#ifdef WHARF_ADDRESS_SANITIZER
  (poisoned ? __asan_poison_memory_region : __asan_unpoison_memory_region)(data, size);
#endif
}

}  // namespace wharf::detail
