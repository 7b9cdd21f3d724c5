#pragma once

#include <list>
#include <mutex>

#include <wharf/core/doorbell.hpp>

namespace wharf::pool_detail {

/// A doorbell that may be rung even after this object has gone, as a driver's callback can be late
/// or never come. Bells are reused and never freed, so a late ring wakes the next holder in vain.
class lasting_bell {
 public:
  lasting_bell() {
    const std::scoped_lock lock(spares().mutex);
    if (spares().bells.empty()) spares().bells.emplace_back();
    own_.splice(own_.end(), spares().bells, spares().bells.begin());
  }
  lasting_bell(const lasting_bell&) = delete;
  lasting_bell& operator=(const lasting_bell&) = delete;
  ~lasting_bell() {
    const std::scoped_lock lock(spares().mutex);
    spares().bells.splice(spares().bells.begin(), own_);
  }

  doorbell* get() { return &own_.front(); }
  doorbell* operator->() { return get(); }

 private:
  struct shelf {
    std::mutex mutex;
    std::list<doorbell> bells;
  };
  static shelf& spares() {
    static auto* const instance = new shelf;
    return *instance;
  }

  std::list<doorbell> own_;
};

}  // namespace wharf::pool_detail
