#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include <wharf/device/detail/speed_model.hpp>

namespace wharf::pool_detail {

/// How many of `layers` layers, each of weight `weight`, each model of device gets, so that all
/// end together. An untimed device counts as average, and one left out for long gets one layer.
inline std::vector<std::size_t> share_layers(std::size_t layers, double weight,
                                             const family_speeds& speeds,
                                             std::span<const std::size_t> models) {
  std::vector<double> rates;
  double known_sum = 0;
  double known = 0;
  for (const std::size_t model : models) {
    const std::optional<double> seconds = speeds.guess(model, weight);
    known_sum += rates.emplace_back(seconds ? 1 / *seconds : 0);
    known += seconds ? 1 : 0;
  }
  double sum = 0;
  for (double& rate : rates) {
    if (rate == 0) rate = known > 0 ? known_sum / known : 1;
    sum += rate;
  }

  std::vector<std::size_t> shares(models.size());
  std::size_t left = layers;
  for (std::size_t i = 0; i < shares.size() && left > 0; ++i)
    if (!speeds.seconds(models[i], weight)) left -= shares[i] = 1;
  const auto divisible = static_cast<double>(left);
  for (std::size_t i = 0; i < shares.size(); ++i) {
    const auto whole = std::min(left, static_cast<std::size_t>(divisible * rates[i] / sum));
    left -= std::max(whole, shares[i]) - shares[i];
    shares[i] = std::max(whole, shares[i]);
  }
  for (; left > 0; --left) {
    const auto end = [&](std::size_t i) { return static_cast<double>(shares[i] + 1) / rates[i]; };
    std::size_t earliest = 0;
    for (std::size_t i = 1; i < shares.size(); ++i)
      if (end(i) < end(earliest)) earliest = i;
    ++shares[earliest];
  }
  return shares;
}

}  // namespace wharf::pool_detail
