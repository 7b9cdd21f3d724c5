#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <random>
#include <string>
#include <vector>

#include "codec/streams.hpp"

// Families of data. The seed draws each family's parameters as well as its values.
namespace codec_test {

struct sample {
  buffer data;
  std::size_t element_size = 1;
};

class sampler {
 public:
  explicit sampler(std::uint64_t seed) : engine_(seed) {}

  std::size_t below(std::size_t end) { return engine_() % end; }

  sample noise(std::size_t size) {
    return array<std::uint8_t>(size, [&](std::size_t) { return engine_(); });
  }

  sample constant(std::size_t size) {
    const double value = below(2) == 0 ? 0 : normal();
    return array<double>(size, [&](std::size_t) { return value; });
  }

  sample ramp(std::size_t size) {
    const double slope = scale(0.01, 1000);
    const auto value = [&](std::size_t i) { return slope * static_cast<double>(i % 1000000); };
    return below(2) == 0 ? array<std::int32_t>(size, value) : array<double>(size, value);
  }

  sample counts(std::size_t size) {
    std::poisson_distribution<int> count(scale(0.01, 100));
    return array<std::uint16_t>(size, [&](std::size_t) { return count(engine_); });
  }

  sample walk(std::size_t size) {
    const double step = scale(0.01, 30);
    double position = 0;
    const auto value = [&](std::size_t) { return position += step * normal(); };
    return below(2) == 0 ? array<std::int32_t>(size, value) : array<float>(size, value);
  }

  /// Rows of a smooth surface, with a little noise.
  sample image(std::size_t size) {
    const std::size_t width = 50 + below(2000);
    const double wavelength = scale(10, 1000);
    const double grain = scale(0.001, 10);
    const auto wave = [&](std::size_t i) { return std::sin(static_cast<double>(i) / wavelength); };
    const auto value = [&](std::size_t i) {
      return 2000 + 1000 * wave(i % width) * wave(i / width + 9) + grain * normal();
    };
    return below(2) == 0 ? array<std::int16_t>(size, value) : array<float>(size, value);
  }

  sample sparse(std::size_t size) {
    const auto gap = static_cast<std::size_t>(scale(2, 5000));
    return array<float>(size, [&](std::size_t) { return below(gap) == 0 ? normal() : 0; });
  }

  sample rounded(std::size_t size) {
    const double spread = scale(1, 5000);
    return array<double>(size, [&](std::size_t) { return std::round(spread * normal()) / 100; });
  }

  sample runs(std::size_t size) {
    const auto length = static_cast<std::size_t>(scale(2, 2000));
    const auto values = static_cast<std::size_t>(scale(2, 256));
    std::size_t value = 0;
    return array<std::uint8_t>(
        size, [&](std::size_t) { return value = below(length) == 0 ? below(values) : value; });
  }

  /// Noise in which some stretches are copies from anywhere in the window.
  sample echoes(std::size_t size) {
    sample made = noise(size);
    const auto length = static_cast<std::size_t>(scale(8, 20000));
    const auto gap = static_cast<std::size_t>(scale(0.1, 30) * static_cast<double>(length)) + 1;
    for (std::size_t at = 1 + below(gap); at < size; at += below(gap)) {
      const std::size_t distance = 1 + below(std::min<std::size_t>(at, 32768));
      for (const std::size_t end = std::min(size, at + 1 + below(length)); at < end; ++at)
        made.data[at] = made.data[at - distance];
    }
    return made;
  }

  /// Words, a few of them common and most rare.
  sample text(std::size_t size) {
    std::vector<std::string> words(static_cast<std::size_t>(scale(20, 5000)));
    for (std::string& word : words) {
      word.resize(2 + below(9), ' ');
      std::generate(word.begin() + 1, word.end(),
                    [&] { return static_cast<char>('a' + below(1 + below(26))); });
    }
    std::string all;
    while (all.size() < size)
      all += words[static_cast<std::size_t>(scale(1, static_cast<double>(words.size())))];
    return array<char>(size, [&](std::size_t i) { return all[i]; });
  }

  /// The longitudes at the four corners of each cell, on a grid that is regular but for a bend.
  sample corners(std::size_t size) {
    const std::size_t width = 100 + below(400);
    const double bend = scale(0.00001, 0.1);
    const double straight = static_cast<double>(below(100)) / 100;
    return array<float>(size, [&](std::size_t i) {
      const std::size_t column = i / 4 % width + (i + 1) % 4 / 2;
      const std::size_t row = i / 4 / width + i % 4 / 2;
      const double x = static_cast<double>(column) / static_cast<double>(width);
      return 360 * x +
             bend * static_cast<double>(row) * std::max(0.0, std::sin(7 * x) + 1 - 2 * straight);
    });
  }

  /// Changes family at random places.
  sample patchwork(std::size_t size);

 private:
  double normal() { return normal_(engine_); }
  /// Evenly spread in its logarithm.
  double scale(double low, double high) {
    return low * std::pow(high / low, static_cast<double>(below(1000)) / 1000);
  }

  template <class T, class Value>
  static sample array(std::size_t size, Value value) {
    buffer data(size + sizeof(T));
    for (std::size_t i = 0; i * sizeof(T) < size; ++i) {
      const auto element = static_cast<T>(value(i));
      std::memcpy(&data[i * sizeof(T)], &element, sizeof(T));
    }
    return {{data.begin(), data.end() - sizeof(T)}, sizeof(T)};
  }

  std::mt19937_64 engine_;
  std::normal_distribution<double> normal_;
};

struct family {
  const char* name;
  sample (sampler::*make)(std::size_t size);
};

inline constexpr std::array<family, 12> families{{{"noise", &sampler::noise},
                                                  {"constant", &sampler::constant},
                                                  {"ramp", &sampler::ramp},
                                                  {"counts", &sampler::counts},
                                                  {"walk", &sampler::walk},
                                                  {"image", &sampler::image},
                                                  {"sparse", &sampler::sparse},
                                                  {"rounded", &sampler::rounded},
                                                  {"runs", &sampler::runs},
                                                  {"echoes", &sampler::echoes},
                                                  {"text", &sampler::text},
                                                  {"patchwork", &sampler::patchwork}}};

inline sample sampler::patchwork(std::size_t size) {
  sample made{{}, 4};
  while (made.data.size() < size) {
    const std::size_t length = std::min(size - made.data.size(), 1 + below(size));
    const sample patch = (this->*families.at(below(families.size())).make)(length);
    made.data.insert(made.data.end(), patch.data.begin(), patch.data.end());
  }
  return made;
}

}  // namespace codec_test
