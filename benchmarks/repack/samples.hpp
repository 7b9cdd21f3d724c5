#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <random>
#include <vector>

// Synthetic values with the statistics of common scientific arrays.
namespace bench::samples {

class random_source {
 public:
  explicit random_source(std::uint64_t seed) : engine_{seed} {}

  template <class Distribution>
  auto draw(Distribution&& distribution) {
    return distribution(engine_);
  }
  double normal() { return normal_(engine_); }
  double real(double low, double end) { return draw(std::uniform_real_distribution{low, end}); }
  std::size_t integer(std::size_t low, std::size_t end) {
    return draw(std::uniform_int_distribution{low, end - 1});
  }

 private:
  std::mt19937_64 engine_;
  std::normal_distribution<double> normal_;
};

/// White noise on top of the same thing at half the resolution and `gain` times the amplitude.
inline std::vector<double> octave_noise(random_source& random, std::size_t ny, std::size_t nx,
                                        double gain, int octaves) {
  std::vector<double> fine(ny * nx);
  std::ranges::generate(fine, [&] { return random.normal(); });
  if (octaves == 1) return fine;
  const std::size_t width = nx / 2 + 2;
  const auto coarse = octave_noise(random, ny / 2 + 2, width, gain, octaves - 1);
  const auto blend = [](double a, double b, std::size_t position) {
    return a + (b - a) * (position % 2 == 0 ? 0.25 : 0.75);
  };
  for (std::size_t y = 0; y < ny; ++y) {
    for (std::size_t x = 0; x < nx; ++x) {
      const double* above = &coarse[y / 2 * width + x / 2];
      const double* below = above + width;
      fine[y * nx + x] +=
          gain * blend(blend(above[0], above[1], x), blend(below[0], below[1], x), y);
    }
  }
  return fine;
}

/// Temperatures of 280 ± 15 whose Fourier amplitudes fall as the wavenumber to the `-slope`.
inline std::vector<float> field_plane(random_source& random, std::size_t ny, std::size_t nx,
                                      double slope) {
  // The gain would be 2^(slope - 1) if interpolation did not damp the coarser octaves.
  auto noise = octave_noise(random, ny, nx, std::exp2(slope - 0.92), 9);
  const auto count = static_cast<double>(noise.size());
  const double mean = std::reduce(noise.begin(), noise.end()) / count;
  for (double& value : noise) value -= mean;
  const double deviation =
      std::sqrt(std::inner_product(noise.begin(), noise.end(), noise.begin(), 0.0) / count);
  std::vector<float> plane(noise.size());
  std::ranges::transform(noise, plane.begin(),
                         [&](double value) { return 280 + 15 * value / deviation; });
  return plane;
}

/// The photon count of each pixel: a faint background and a bright centre.
inline auto detector_pixels(random_source& random, std::size_t ny, std::size_t nx) {
  const auto from_centre = [](std::size_t i, std::size_t n) {
    return static_cast<double>(i) - static_cast<double>(n) / 2;
  };
  const double background = random.real(0.2, 0.6);
  std::vector<std::poisson_distribution<std::uint16_t>> pixels;
  pixels.reserve(ny * nx);
  for (std::size_t i = 0; i < ny * nx; ++i) {
    const double radius = std::hypot(from_centre(i / nx, ny), from_centre(i % nx, nx));
    pixels.emplace_back(background + 40 * std::exp(-radius / 60));
  }
  return pixels;
}

/// Positions along a random walk.
inline std::vector<std::array<double, 3>> particles(random_source& random, std::size_t count) {
  const double step = random.real(5e-4, 2e-3);
  std::array<double, 3> position{50, 50, 50};
  std::vector<std::array<double, 3>> walk(count);
  for (auto& particle : walk) {
    for (double& coordinate : position) coordinate += step * random.normal();
    particle = position;
  }
  return walk;
}

/// Noisy levels that last eight samples each.
inline std::vector<std::int16_t> signal(random_source& random, std::size_t count) {
  const double noise = random.real(6, 12);
  std::vector<std::int16_t> trace(count);
  double level = 0;
  for (std::size_t i = 0; i < count; ++i) {
    if (i % 8 == 0) level = 500 + 70 * random.normal();
    trace[i] = static_cast<std::int16_t>(level + noise * random.normal());
  }
  return trace;
}

/// Column indices of a matrix that has 30,000 columns and is 7% full.
inline std::vector<std::int32_t> indices(random_source& random, std::size_t count) {
  std::geometric_distribution<std::int32_t> zeros{0.07};
  std::vector<std::int32_t> columns(count);
  std::int32_t column = -1;
  std::ranges::generate(columns,
                        [&] { return column = (column + 1 + random.draw(zeros)) % 30000; });
  return columns;
}

struct [[gnu::packed]] event {
  std::int64_t time;
  float energy;
  std::uint16_t channel;
  std::array<char, 6> kind;
};

inline std::vector<event> events(random_source& random, std::size_t count) {
  constexpr std::array<std::array<char, 6>, 3> kinds{
      {{"muon"}, {'p', 'h', 'o', 't', 'o', 'n'}, {"noise"}}};
  std::geometric_distribution<std::int64_t> pause{0.002};
  std::exponential_distribution<float> energy{1.0F / 30};
  std::vector<event> table(count);
  std::int64_t time = 0;
  for (event& record : table) {
    time += 1 + random.draw(pause);
    record = {time, std::round(100 * random.draw(energy)) / 100,
              static_cast<std::uint16_t>(random.integer(0, 768)),
              kinds.at(random.integer(0, kinds.size()))};
  }
  return table;
}

}  // namespace bench::samples
