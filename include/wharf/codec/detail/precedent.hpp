#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

#include <wharf/codec/detail/audit.hpp>
#include <wharf/codec/detail/memory.hpp>
#include <wharf/codec/detail/plane_profile.hpp>
#include <wharf/codec/detail/series.hpp>
#include <wharf/codec/detail/size_ledger.hpp>

namespace wharf::codec::detail {

/// An earlier input, and what is known of inputs like it. It has recipes once those inputs have
/// been worth an audit. Losses, drift and noise are shares of zlib's size.
class precedent {
 public:
  /// `turn` numbers the inputs.
  precedent(u32 level, std::span<const plane_profile> planes, std::size_t turn)
      : level_(level), planes_(planes.begin(), planes.end()), turn_(turn) {}

  /// Empty while like inputs are planned afresh.
  const plane_recipes& recipes() const { return recipes_; }

  /// Takes on an input if the recipes leave room for its drift. The other calls are about that one.
  bool admit(u32 level, std::span<const plane_profile> planes, std::size_t turn) {
    if (level != level_ || planes.size() != planes_.size() ||
        std::abs(planes[0].size() - planes_[0].size()) > planes_[0].size() / 16)
      return false;
    const float room = bits_ * (recipes_.empty() ? loss_ceiling : margin());
    float bits = 0;
    for (std::size_t i = 0; i < planes.size(); ++i) {
      const bool finds_all = recipes_.empty() || recipes_[i].key.length == min_match;
      bits += drift(planes[i], planes_[i]) / (finds_all ? 2.0F : 1.0F);
      if (bits > room) return false;
    }
    drift_ = bits / bits_;
    absence_ = turn - turn_ - 1;
    turn_ = turn;
    return true;
  }

  void note_afresh(float bits, float work) {
    bits_ = bits;
    work_afresh_ = work;
    paid_ += work;
  }

  float work_afresh() const { return work_afresh_; }

  /// An audit waits until like inputs have taken about as long as it will, and a repeat for longer.
  bool deserves_audit(float audit_work) const {
    return recipes_.empty() && paid_ > patience_ * audit_work;
  }

  void learn(audit& exact, std::span<const plane_profile> planes) {
    planes_.assign(planes.begin(), planes.end());
    bits_ = exact.zlib_bits();
    noise_ = std::max(noise_, exact.noise() / bits_);
    const float allowed = std::min(loss_tolerance, loss_ceiling - sigmas * noise_ - least_room);
    recipes_ = exact.cheapest(allowed * bits_, 0.8F * work_afresh_);
    record_ = {.risk = exact.risk() / bits_};
    drift_ = 0;
    paid_ = 0;
    patience_ *= 3;
  }

  /// Counts a use of the recipes, which wrote `bits`, and says whether to check it against zlib.
  /// Checks thin out with time, except on an input unlike any checked before.
  bool needs_check(float bits) {
    const u32 use = record_.uses++;
    const u32 checks_per_doubling = bits_ < 8 * 8000 ? 4 : 1;
    const u32 interval = std::clamp(std::bit_floor(use + 1) / checks_per_doubling, 1U, 256U);
    // Data that comes and goes is less alike than its profiles.
    const bool returning = absence_ > (record_.losses.count < 10 ? 1 : 128);
    const float leeway = margin() / 4;
    return use < 3 || use % interval == 0 || returning || drift_ > record_.most_drift + leeway ||
           bits < record_.fewest_bits * (1 - 2 * leeway) || bits > record_.most_bits * (1 + leeway);
  }

  /// Returns whether the output may stand. Drops the recipes if they leave too little room.
  bool check(float bits, float zlib_bits) {
    const float loss = bits / zlib_bits - 1;
    record_.losses.add(loss);
    record_.fewest_bits = std::min(record_.fewest_bits, bits);
    record_.most_bits = std::max(record_.most_bits, bits);
    record_.most_drift = std::max(record_.most_drift, drift_);
    if (loss >= loss_ceiling || margin() < least_room / 2) {
      noise_ = deviation() + least_room / sigmas;
      recipes_.clear();
    }
    return loss < loss_ceiling;
  }

 private:
  static constexpr float sigmas = 3.5F;
  static constexpr float least_room = 0.004F;

  /// Of the present recipes. The extremes are among the uses that were checked.
  struct track_record {
    float risk = 0;
    u32 uses = 0;
    series losses{};
    float fewest_bits = HUGE_VALF;
    float most_bits = 0;
    float most_drift = 0;
  };

  float deviation() const { return std::max(noise_, std::sqrt(record_.losses.variance())); }

  /// The room for drift. A gain on zlib is half trusted.
  float margin() const {
    const float loss = record_.losses.mean() + record_.risk + sigmas * deviation();
    return loss_ceiling - std::max(loss, loss / 2);
  }

  u32 level_;
  std::vector<plane_profile> planes_;
  std::size_t turn_;
  std::size_t absence_ = 0;
  float drift_ = 0;
  float bits_ = 0;
  float noise_ = 0;
  float work_afresh_ = 0;
  float paid_ = 0;
  float patience_ = 0.75F;
  plane_recipes recipes_;
  track_record record_;
};

}  // namespace wharf::codec::detail
