#pragma once

#include <memory>

namespace wharf::detail {

template <auto Close>
struct closer {
  template <class T>
  void operator()(T* object) const noexcept {
    Close(object);
  }
};

/// Sole owner of an object from a C library.
template <class T, auto Close>
using unique_handle = std::unique_ptr<T, closer<Close>>;

}  // namespace wharf::detail
