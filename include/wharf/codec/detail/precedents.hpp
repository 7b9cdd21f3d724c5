#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include <wharf/codec/detail/memory.hpp>
#include <wharf/codec/detail/plane_profile.hpp>
#include <wharf/codec/detail/precedent.hpp>

namespace wharf::codec::detail {

/// What an encoder remembers of earlier inputs, and the work that it may spend on auditing them.
class precedents {
 public:
  /// The latest that admits the input, by preference one with recipes, or else a new one.
  precedent& find(u32 level, std::span<const plane_profile> planes) {
    ++turn_;
    for (const bool learned : {true, false}) {
      const auto found = std::ranges::find_if(known_, [&](precedent& each) {
        return each.recipes().empty() != learned && each.admit(level, planes, turn_);
      });
      if (found == known_.end()) continue;
      std::rotate(known_.begin(), found, found + 1);
      return known_.front();
    }
    if (known_.size() == capacity) known_.pop_back();
    return *known_.emplace(known_.begin(), level, planes, turn_);
  }

  void earn(float work) { savings_ += work; }

  /// Savings are capped, so that easy data cannot fund endless audits of erratic data.
  bool grant_audit(const precedent& of, float audit_work) {
    savings_ = std::min(savings_, 8 * audit_work);
    if (savings_ < 0 || !of.deserves_audit(audit_work)) return false;
    savings_ -= audit_work;
    return true;
  }

 private:
  static constexpr std::size_t capacity = 32;

  std::vector<precedent> known_;  ///< The last used comes first.
  std::size_t turn_ = 0;
  float savings_ = 0;
};

}  // namespace wharf::codec::detail
