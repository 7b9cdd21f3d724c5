#pragma once

#include <memory>
#include <utility>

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

/// Runs `action`, which must not throw, when the scope ends.
template <class Action>
class on_exit {
 public:
  explicit on_exit(Action action) : action_(std::move(action)) {}
  on_exit(const on_exit&) = delete;
  on_exit& operator=(const on_exit&) = delete;
  ~on_exit() { action_(); }

 private:
  Action action_;
};

}  // namespace wharf::detail
